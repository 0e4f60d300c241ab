"""Counts given itemsets and rules on other baskets, and works out their measures there."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms import text
from transforms.counting.blocks import Block, BlockSource
from transforms.counting.itemset_counts import CountInBlocks, ItemsetCounts, ItemsetQuery
from transforms.counting.vocabulary import qualified_lists, unqualified
from transforms.errors import UserError
from transforms.results.found import each
from transforms.results.itemsets import ITEMSETS, itemset_totals, tally_of_lengths
from transforms.results.tables import ITEMS, SEGMENT, ArrowBatch, Table
from transforms.rules.batches import rules_table
from transforms.rules.measures import Counts, measure
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot
from transforms.scoring.given import SAVED_TYPES, Given, GivenRows
from transforms.scoring.itemset_values import ItemsetValues, SumInBlocks
from transforms.segments.facts import SegmentFacts
from transforms.segments.sizes import MeasureSegments, SegmentSizes

_ROWS_PER_BATCH = 1 << 16


def _saved_fields(schema: pa.Schema) -> list[pa.Field]:
    return [pa.field(f"saved_{name}", kind) for name, kind in SAVED_TYPES.items() if name in schema.names]


def scored_itemsets_table(*, with_saved: bool) -> Table:
    fields = [*ITEMSETS.schema, *(_saved_fields(ITEMSETS.schema) if with_saved else ())]
    return Table(ITEMSETS.name, pa.schema(fields), ITEMSETS.order)


def scored_rules_table(extra_measures: Sequence[str]) -> Table:
    usual = rules_table([name for name in extra_measures if name != "p_value"])
    tests = [pa.field(name, pa.float64()) for name in ("p_value", "adjusted_p_value")]
    return Table(usual.name, pa.schema([*usual.schema, *_saved_fields(usual.schema), *tests]), usual.order)


def with_value(table: Table) -> Table:
    return table._replace(schema=table.schema.append(pa.field("value", pa.float64())))


@batch_element
@dataclass(frozen=True, eq=False)
class _Counted:
    """Some of a table's `total` rows. `counts` has a line for each of `GivenRows.to_count`."""

    table: int
    rows: GivenRows
    counts: np.ndarray
    values: np.ndarray | None
    baskets: int
    total: int


class Scores(NamedTuple):
    """For each table a PCollection of `ArrowBatch`, and a PCollection of one part of a summary."""

    batches: tuple[beam.PCollection, ...]
    summary: beam.PCollection


class Score(beam.PTransform):
    """In: blocks. Out: `Scores`. `given` has a PCollection of `GivenRows` for each of `tables`.

    The tables' columns say whether there are segments, whose own table then comes last, and whether values are summed.
    With `in_each_segment`, the given rows belong to no segment, and are counted in all.
    """

    def __init__(self, given: Sequence[beam.PCollection], tables: Sequence[Table], in_each_segment: bool) -> None:
        super().__init__()
        self._given, self._tables, self._in_each_segment = tuple(given), tables, in_each_segment

    def expand(self, blocks: beam.PCollection) -> Any:
        columns, every = self._tables[0].schema.names, beam.pvalue.AsList
        given, sizes = self._given | "Gather" >> Gather(Given.of, Given), []
        if SEGMENT in columns:
            sizes = every(measured := blocks | MeasureSegments())
            blocks = blocks | "Qualify" >> beam.Map(_qualified)
        if self._in_each_segment:
            given = given | "InEachSegment" >> beam.Map(_in_each_segment, sizes)
        query = given | "Query" >> beam.Map(Given.query).with_output_types(ItemsetQuery)
        counts = blocks | CountInBlocks(query)
        values = every(blocks | SumInBlocks(query)) if "value" in columns else []
        shares = counts | "Divide" >> beam.FlatMap(_divided, beam.pvalue.AsSingleton(given), values) | GroupBySlot()
        batches = tuple(
            shares | f"Measure{table.name.title()}" >> beam.FlatMap(_measured, number, table.schema, sizes)
            for number, table in enumerate(self._tables[: len(self._given)])
        )
        if SEGMENT in columns:
            facts = each(batches, "Facts", lambda: beam.Map(SegmentFacts.of_rows).with_output_types(SegmentFacts))
            batches += ((measured, facts) | "Segments" >> Gather(partial(_segments, self._tables[-1]), ArrowBatch),)
        names = [table.name for table in self._tables]
        return Scores(batches, counts | "Summarise" >> beam.Map(_summary_of, beam.pvalue.AsSingleton(given), names))


def _qualified(block: BlockSource) -> BlockSource:
    assert isinstance(block, Block)
    baskets, names = qualified_lists(block.baskets, text.to_arrow(block.names), block.segments)
    return Block(baskets, text.from_arrow(names), amounts=block.amounts)


def _in_each_segment(given: Given, sizes: list[SegmentSizes]) -> Given:
    return given.in_each_of(sizes[0].names)


def _segments(table: Table, sizes: list[SegmentSizes], facts: list[SegmentFacts]) -> ArrowBatch:
    return SegmentFacts.joining([SegmentFacts(sizes[0].names, {"baskets": sizes[0].baskets}), *facts]).rows(table)


def _divided(counted: ItemsetCounts, given: Given, summed: list[ItemsetValues]) -> Iterator[tuple[int, _Counted]]:
    if not counted.baskets:
        raise UserError("The input holds no basket to count in. Check --input and the input options.")
    first, share = 0, 0
    for number, rows in given.tables.items():
        lines = first + len(rows) * np.arange(1 if len(rows.sides) == 1 else 3)[:, None]
        for start in range(0, len(rows), _ROWS_PER_BATCH):
            part = np.arange(start, min(start + _ROWS_PER_BATCH, len(rows)))
            values = summed[0].values[first + part] if summed else None
            counts = counted.counts[lines + part]
            yield (share := share + 1), _Counted(number, rows.take(part), counts, values, counted.baskets, len(rows))
        first += len(rows) * len(lines)


def _measured(share: tuple[int, Iterable[_Counted]], table: int, schema: Any, sizes: Any) -> Iterator[ArrowBatch]:
    for part in share[1]:
        if part.table == table:
            columns = _columns_of(part, schema, sizes)
            yield ArrowBatch(pa.record_batch([columns[name] for name in schema.names], schema.names))


def _columns_of(part: _Counted, schema: pa.Schema, sizes: list[SegmentSizes]) -> dict[str, Any]:
    columns: dict[str, Any] = {"value": part.values, **part.rows.saved}
    baskets: int | np.ndarray = part.baskets
    sides = []
    for offsets, codes in part.rows.sides:
        used, codes = np.unique(codes, return_inverse=True)
        names = part.rows.names.take(used)
        if sizes:
            segments, names = unqualified(names)
            columns[SEGMENT] = segments.take(codes[offsets[:-1]])
            baskets = sizes[0].baskets_of(columns[SEGMENT])
        sides.append(pa.ListArray.from_arrays(offsets, names.cast(pa.string()).dictionary_encode().take(codes)))
    known = [field.name for field in schema if field.type == ITEMS or field.name.endswith("count")]
    columns |= dict(zip(known, [*sides, *part.counts], strict=False))
    both, left, right = np.broadcast_to(part.counts, (3, len(part.rows)))
    counts = Counts(both, left, right, baskets)
    columns |= {name: measure(name, counts) for name in {*schema.names} - {*columns, "adjusted_p_value"}}
    if "p_value" in columns:
        columns["adjusted_p_value"] = np.minimum(columns["p_value"] * part.total, 1)
    return columns


def _summary_of(counted: ItemsetCounts, given: Given, tables: list[str]) -> dict[str, Any]:
    summary = {"baskets": counted.baskets, "knows_an_item": bool(counted.item_counts.any())}
    if ITEMSETS.name not in tables:
        return summary
    itemsets = given.tables.get(tables.index(ITEMSETS.name))
    return summary | itemset_totals(tally_of_lengths(itemsets.sides[0].lengths) if itemsets else Counter())
