"""The tables that a result may hold, and the orders in which people see their rows."""

from typing import Any

from transforms.io.as_mined import SEGMENT_OPTIONS
from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import Table
from transforms.rules.batches import rules_table
from transforms.rules.options import RuleOptions
from transforms.rules.recommending import RECOMMENDATIONS
from transforms.scoring.score import scored_itemsets_table, scored_rules_table, with_value
from transforms.segments.facts import segments_table


def tables_of(summary: dict[str, Any]) -> dict[str, Table]:
    measures = RuleOptions.among(summary["options"]).extra_measures
    kinds = [ITEMSETS, rules_table(measures)]
    if summary.get("scored"):
        kinds = [scored_itemsets_table(with_saved="saved_baskets" in summary), scored_rules_table(measures)]
    if summary["options"].get("value_column"):
        kinds = [*map(with_value, kinds)]
    kinds.append(RECOMMENDATIONS)
    if is_segmented(summary):
        kinds = [*map(Table.segmented, kinds), segments_table(with_rules="rules" in summary)]
    return {kind.name: kind for kind in kinds}


def is_segmented(summary: dict[str, Any]) -> bool:
    return "segments" in summary or any(map(summary["options"].get, SEGMENT_OPTIONS))


ROW_ORDERS = {
    table.name: table.order._replace(numerals=(), by_segment=True)
    for table in (ITEMSETS, rules_table(), RECOMMENDATIONS, segments_table(with_rules=True))
}
