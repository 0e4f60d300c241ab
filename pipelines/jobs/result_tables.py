"""The tables that a result may hold, and the orders in which people see their rows."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import Table
from transforms.rules.batches import rules_table
from transforms.rules.options import RuleOptions
from transforms.rules.recommending import RECOMMENDATIONS
from transforms.rules.scoring import scored_itemsets_table, scored_rules_table


def tables_of(summary: dict[str, Any]) -> dict[str, Table]:
    measures = RuleOptions.among(summary["options"]).extra_measures
    kinds = [ITEMSETS, rules_table(measures)]
    if summary.get("scored"):
        kinds = [scored_itemsets_table(with_saved="saved_baskets" in summary), scored_rules_table(measures)]
    return {kind.name: kind for kind in (*kinds, RECOMMENDATIONS)}


class RowOrder(NamedTuple):
    """By each of the `falling` numbers, then by each of the `rising` texts or lists. A shorter list comes first."""

    falling: tuple[str, ...]
    rising: tuple[str, ...]

    def sorted(self, table: pa.Table, limit: int | None = None) -> pa.Table:
        return table.take(self.rows_of(table)[:limit])

    def rows_of(self, table: pa.Table) -> np.ndarray:
        keys = [(table[name], "descending") for name in self.falling]
        for column in map(table.column, self.rising):
            is_list = pa.types.is_list(column.type)
            parts = (pc.list_value_length(column), pc.binary_join(column, "\0")) if is_list else (column,)
            keys += [(part, "ascending") for part in parts]
        columns = pa.table({str(place): key for place, (key, _) in enumerate(keys)})
        return pc.sort_indices(columns, [(str(place), way) for place, (_, way) in enumerate(keys)]).to_numpy()


SIDES = ("antecedent", "consequent")
ITEMSETS_BY_COUNT = RowOrder(("count",), ("items",))
RULES_BY_LIFT = RowOrder(("lift", "confidence", "count"), SIDES)
ROW_ORDERS = {
    "itemsets": ITEMSETS_BY_COUNT,
    "rules": RULES_BY_LIFT,
    "recommendations": RowOrder((), ("basket", "rank")),
}
