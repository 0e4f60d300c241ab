"""One segment of a result, as a result of its own."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.jobs.result_tables import ROW_ORDERS
from pipelines.jobs.saved import POPULAR
from transforms.counting.nearest import nearest_advice
from transforms.counting.vocabulary import segment_and_item
from transforms.errors import UserError, quoted
from transforms.io.as_mined import SEGMENT_OPTIONS
from transforms.results.itemsets import itemset_totals, tally_of_lengths
from transforms.results.tables import FIRST_ROWS, SEGMENT, Row, plain, summary_rows

_OF_ALL_SEGMENTS = ("segments", "first_segments", "large_segments", "frequent_items", "input_baskets", "shards")


def segments_of(tables: Mapping[str, pa.Table]) -> list[Row]:
    """The rows of the table `segments`, largest first. Recommendations have no such table, so they give only names."""
    if "segments" in tables:
        rows = tables["segments"].cast(plain(tables["segments"].schema))
        return ROW_ORDERS["segments"]._replace(by_segment=False).sorted(rows).to_pylist()
    found = pc.value_counts(tables["recommendations"][SEGMENT].cast(pa.string())).to_pylist()
    return [{SEGMENT: row["values"]} for row in sorted(found, key=lambda row: (-row["counts"], row["values"]))]


def segment_named(name: str, segments: list[Row]) -> Row:
    if found := [row for row in segments if row[SEGMENT] == name]:
        return found[0]
    names = pa.array([row[SEGMENT] for row in segments], pa.large_string())
    raise UserError(f"The result has no segment {quoted(name)}. {nearest_advice(name, names, 'segment')}")


def one_segment(
    summary: dict[str, Any], tables: Mapping[str, pa.Table], segment: Row
) -> tuple[dict[str, Any], dict[str, pa.Table]]:
    """The summary and the tables. `segment` is one of `segments_of`."""
    name, own = segment[SEGMENT], {}
    summary = {key: value for key, value in summary.items() if key not in _OF_ALL_SEGMENTS and "rows_" not in key}
    summary |= {key: segment[key] for key in ("baskets", "min_count") if key in segment}
    summary["options"] = summary["options"] | dict.fromkeys(SEGMENT_OPTIONS)
    summary["of_segment"] = name
    for table in tables.keys() - {"segments"}:
        rows = own[table] = tables[table].filter(pc.equal(tables[table][SEGMENT], name)).drop_columns(SEGMENT)
        first = ROW_ORDERS[table].sorted(rows.cast(plain(rows.schema)), FIRST_ROWS)
        summary |= {table: len(rows), f"first_{table}": summary_rows(first)}
        if "saved_count" in rows.column_names and len(rows) and first["saved_count"][0].as_py():
            summary["saved_baskets"] = round(first["saved_count"][0].as_py() / first["saved_support"][0].as_py())
    unlisted = {"itemsets": segment.get("itemsets", 0), "itemsets_by_length": {}}
    summary |= totals_of(own["itemsets"]) if "itemsets" in own else unlisted
    if "itemsets" in own and not summary.get("scored"):
        summary["frequent_items"] = len(pc.unique(pc.list_flatten(own["itemsets"]["items"]).cast(pa.string())))
    if POPULAR in summary:
        parts = ((*segment_and_item(item), support) for item, support in summary[POPULAR].items())
        summary[POPULAR] = {item: support for owner, item, support in parts if owner in (name, None)}
    return summary, own


def totals_of(itemsets: pa.Table) -> dict[str, Any]:
    return itemset_totals(tally_of_lengths(pc.list_value_length(itemsets["items"]).to_numpy()))
