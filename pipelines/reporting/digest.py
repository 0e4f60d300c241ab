"""Reads each table of a result once, and keeps the little that a page can show."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pipelines.jobs.result_tables import ITEMSETS_BY_COUNT, RULES_BY_LIFT, SIDES, RowOrder, tables_of
from pipelines.reporting.tallies import BestRows, CommonestItems, RuleDensity, commonest, support_curve, value_counts
from transforms.results.tables import Row

MOST_ITEMS = 15
MOST_ROWS = 2000

RULE_ORDERS = (
    RULES_BY_LIFT,
    RowOrder(("confidence", "count", "lift"), SIDES),
    RowOrder(("count", "confidence", "lift"), SIDES),
)
_BY_CONFIDENCE = RowOrder(("confidence", "lift"), ("basket", "item"))

Batches = Iterable[pa.RecordBatch]


@dataclass
class Digest:
    """`rows` and `curves` go by table. `items` are the commonest, or the most often recommended."""

    rows: dict[str, list[Row]] = field(default_factory=dict)
    curves: dict[str, list[tuple[int, int]]] = field(default_factory=dict)
    items: dict[str, int] = field(default_factory=dict)
    rules_per_order: int | None = None  # This and `density` are set only if some rules are left out.
    density: dict[str, Any] | None = None


def digest_of(summary: dict[str, Any], tables: Mapping[str, Batches], max_rules: int) -> Digest:
    """`tables` lacks those that were only counted."""
    digest = Digest()
    if summary.get("rules") and "rules" in tables:
        _add_rules(digest, summary, tables["rules"], max_rules)
    # After the rules, since itemsets know more about single items.
    if summary["itemsets"] and "itemsets" in tables:
        _add_itemsets(digest, summary, tables["itemsets"])
    if summary.get("recommendations"):
        _add_recommendations(digest, summary, tables["recommendations"])
    return digest


def _add_itemsets(digest: Digest, summary: dict[str, Any], batches: Batches) -> None:
    best = BestRows(tables_of(summary)["itemsets"].schema, ITEMSETS_BY_COUNT, MOST_ROWS)
    items, by_count = CommonestItems(MOST_ITEMS), Counter[int]()
    for batch in batches:
        best.add(batch)
        items.add(batch["items"], batch["count"])
        by_count.update(value_counts(batch["count"]))
    # The fimi format does not sort an itemset's items.
    digest.rows["itemsets"] = [row | {"items": sorted(row["items"])} for row in best.rows.to_pylist()]
    digest.curves["itemsets"] = support_curve(by_count, summary["min_count"])
    digest.items = items.counts


def _add_rules(digest: Digest, summary: dict[str, Any], batches: Batches, max_rules: int) -> None:
    """The highest lifts belong to rare items, so a page that cannot hold every rule takes the best in three orders."""
    is_cut = summary["rules"] > max_rules
    orders = RULE_ORDERS if is_cut else RULE_ORDERS[:1]
    best = [BestRows(tables_of(summary)["rules"].schema, order, max_rules // len(orders)) for order in orders]
    density = RuleDensity(summary["min_count"] / summary["baskets"], summary["options"]["min_confidence"])
    items, by_count = CommonestItems(MOST_ITEMS), Counter[int]()
    for batch in batches:
        density.add(batch)
        for tally in best:
            tally.add(batch)
        for side in SIDES:
            items.add(batch[side], batch[f"{side}_count"])
        by_count.update(value_counts(batch["count"]))
    rows = RULES_BY_LIFT.sorted(pa.concat_tables(tally.rows for tally in best)).to_pylist()
    digest.rows["rules"] = list({tuple(tuple(row[side]) for side in SIDES): row for row in rows}.values())
    digest.curves["rules"] = support_curve(by_count, summary["min_count"])
    digest.items = items.counts
    if is_cut:
        digest.rules_per_order, digest.density = max_rules // len(orders), density.described()


def _add_recommendations(digest: Digest, summary: dict[str, Any], batches: Batches) -> None:
    best = BestRows(tables_of(summary)["recommendations"].schema, _BY_CONFIDENCE, MOST_ROWS)
    by_item = Counter[str]()
    for batch in batches:
        best.add(batch)
        by_item.update(value_counts(batch["item"]))
    digest.rows["recommendations"] = best.rows.to_pylist()
    digest.items = commonest(by_item, MOST_ITEMS)
