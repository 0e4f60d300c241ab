"""The tables that a result may hold, and the orders in which people see their rows."""

from typing import Any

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


ROW_ORDERS = {table.name: table.order._replace(numerals=()) for table in (ITEMSETS, rules_table(), RECOMMENDATIONS)}
