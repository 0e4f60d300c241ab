"""Reads each table of a result once, and keeps the little that a page can show."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from pipelines.reporting import wording
from pipelines.reporting.changes import TRENDS, with_changes
from pipelines.reporting.tallies import (
    BestRows,
    CommonestItems,
    FirstBaskets,
    RuleDensity,
    commonest,
    support_curve,
    value_counts,
)
from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import Row, RowOrder
from transforms.rules.batches import RULES_BY_LIFT, SIDES

MOST_ITEMS = 15
MOST_ITEMSETS = 6000
MOST_RECOMMENDATIONS = 20_000

# A page that cannot hold every row takes the first in several orders, since the highest lifts belong to rare items.
ORDERS = {
    "rules": {
        "lift": RULES_BY_LIFT,
        "confidence": RowOrder(("confidence", "count", "lift"), SIDES),
        "support": RowOrder(("count", "confidence", "lift"), SIDES),
    },
    "itemsets": {"support": ITEMSETS.order},
}
# The columns of items in each table, each with the column that counts their baskets.
_COUNTS = {"rules": {side: f"{side}_count" for side in SIDES}, "itemsets": {"items": "count"}}

Batches = Iterable[pa.RecordBatch]


@dataclass
class Digest:
    """`rows`, `orders` and `trends` go by table. `items` are the commonest, or the most often recommended."""

    rows: dict[str, list[Row]] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)  # What chose the rows, if some are left out.
    trends: dict[str, dict[str, int]] = field(default_factory=dict)  # How many rows of a scored result have each.
    curve: list[Row] = field(default_factory=list)
    items: dict[str, int] = field(default_factory=dict)
    density: dict[str, Any] | None = None  # Set only if some rules are left out.


def digest_of(summary: dict[str, Any], tables: Mapping[str, Batches], max_rules: int, share: float = 1) -> Digest:
    """`tables` lacks those that were only counted. A segment has only a `share` of the page's rows."""
    digest, rows_by_count = Digest(), {}
    # Itemsets come second, so that their figures for single items replace the rules' rougher ones.
    for name, limit in (("rules", max_rules), ("itemsets", MOST_ITEMSETS)):
        if summary.get(name) and name in tables:
            rows_by_count[name] = _add_table(
                digest, summary, name, tables[name], max(int(limit * share), len(ORDERS[name]))
            )
    if rows_by_count and not summary.get("scored"):
        digest.curve = support_curve(rows_by_count, summary["min_count"])
    if summary.get("recommendations") and "recommendations" in tables:
        _add_recommendations(digest, summary, tables["recommendations"], int(MOST_RECOMMENDATIONS * share))
    return digest


def _add_table(digest: Digest, summary: dict[str, Any], name: str, batches: Batches, limit: int) -> Counter[int]:
    """Adds the rules or the itemsets, and returns the number of rows that have each count."""
    is_cut = summary[name] > limit
    density = _empty_density(summary) if is_cut and name == "rules" else None
    items, by_count, trends = CommonestItems(MOST_ITEMS), Counter[int](), Counter[str]()
    best: dict[str, BestRows] = {}
    for batch in filter(len, batches):
        if "saved_count" in batch.schema.names:
            batch = with_changes(batch, summary)
            trends.update(value_counts(batch["trend"]))
        best = best or _empty_selections(name, batch.schema, limit, is_cut)
        for tally in filter(None, [*best.values(), density]):
            tally.add(batch)
        for lists, counts in _COUNTS[name].items():
            items.add(batch[lists], batch[counts])
        by_count.update(value_counts(batch["count"]))
    digest.rows[name] = _distinct(pa.concat_tables(tally.rows for tally in best.values()), name)
    digest.items = items.counts
    if is_cut:
        digest.orders[name] = list(best)
    if density:
        digest.density = density.described()
    if trends:
        digest.trends[name] = {trend: trends[trend] for trend in TRENDS}
    return by_count


def _empty_density(summary: dict[str, Any]) -> RuleDensity:
    if summary.get("scored"):  # No threshold applies.
        return RuleDensity(1 / max(summary["baskets"], 1), 0)
    return RuleDensity(summary["min_count"] / summary["baskets"], summary["options"].get("min_confidence") or 0)


def _empty_selections(name: str, schema: pa.Schema, limit: int, is_cut: bool) -> dict[str, BestRows]:
    """Shares the limit among the orders."""
    orders, texts = dict(ORDERS[name]), tuple(_COUNTS[name])
    if "value" in schema.names:
        orders["value"] = RowOrder(("value", "count"), texts)
    if "z_score" in schema.names:
        orders |= dict.fromkeys(("rise", "fall"), RowOrder(("z_score", "saved_count"), texts))
    chosen = list(orders)[: limit if is_cut else 1]
    return {
        title: BestRows(schema, orders[title], limit // len(chosen), lowest_first=title == "fall") for title in chosen
    }


def _distinct(table: pa.Table, name: str) -> list[Row]:
    """Each row once, in the table's first order."""
    rows = next(iter(ORDERS[name].values())).sorted(table).to_pylist()
    # The fimi format does not sort an itemset's items.
    rows = [row | {lists: sorted(row[lists]) for lists in _COUNTS[name]} for row in rows]
    texts = [column.name for column in table.schema if column.type == pa.string() or column.name in _COUNTS[name]]
    return list({repr([row[column] for column in texts]): row for row in rows}.values())


def _add_recommendations(digest: Digest, summary: dict[str, Any], batches: Batches, limit: int) -> None:
    first = FirstBaskets(max(limit, summary["options"]["top_n"]))
    by_item = Counter[str]()
    for batch in filter(len, batches):
        first.add(batch)
        by_item.update(value_counts(batch["item"]))
    digest.rows["recommendations"] = wording.without_folders(summary, first.rows())
    digest.items = commonest(by_item, MOST_ITEMS)
