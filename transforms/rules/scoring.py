"""Counts given itemsets and rules on other baskets, and works out their measures there."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import BlockSource
from transforms.counting.itemset_counts import CountInBlocks, ItemsetCounts, ItemsetQuery
from transforms.errors import UserError
from transforms.kernels.arrays import Lists, offsets_of
from transforms.kernels.formatting import sorted_lists
from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import ITEMS, ArrowBatch, Table, coded_lists, list_ranks
from transforms.rules.batches import rules_table
from transforms.rules.measures import Counts, measure
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot

_SAVED_TYPES = {"count": pa.int64(), "support": pa.float64(), "confidence": pa.float64(), "lift": pa.float64()}
_ROWS_PER_BATCH = 1 << 16


def _saved_fields(schema: pa.Schema) -> list[pa.Field]:
    return [pa.field(f"saved_{name}", kind) for name, kind in _SAVED_TYPES.items() if name in schema.names]


def scored_itemsets_table(*, with_saved: bool) -> Table:
    fields = [*ITEMSETS.schema, *(_saved_fields(ITEMSETS.schema) if with_saved else ())]
    return Table(ITEMSETS.name, pa.schema(fields), ITEMSETS.order)


def scored_rules_table(extra_measures: Sequence[str]) -> Table:
    usual = rules_table([name for name in extra_measures if name != "p_value"])
    tests = [pa.field(name, pa.float64()) for name in ("p_value", "adjusted_p_value")]
    return Table(usual.name, pa.schema([*usual.schema, *_saved_fields(usual.schema), *tests]), usual.order)


@batch_element
@dataclass(frozen=True, eq=False)
class GivenRows:
    """Itemsets, which have one of `sides`, or rules, which have two. An item is its position in `names`."""

    names: pa.Array
    sides: tuple[Lists, ...]
    saved: dict[str, np.ndarray]

    @classmethod
    def of_saved(cls, batch: pa.RecordBatch) -> Self:
        """From a table of a saved result."""
        coded = [coded_lists(column) for column in batch.columns if pa.types.is_list(column.type)]
        firsts = offsets_of(np.array([len(names) for _, names in coded]), np.int32)
        sides = [Lists(lists.offsets, lists.values + first) for (lists, _), first in zip(coded, firsts, strict=False)]
        saved = {f"saved_{name}": np.array(batch[name]) for name in _SAVED_TYPES if name in batch.schema.names}
        return cls(pa.concat_arrays([names for _, names in coded]), tuple(sides), saved)

    @classmethod
    def of_baskets(cls, source: BlockSource) -> Self:
        """Each basket that holds an item is an itemset."""
        block = source.load()
        offsets, items = sorted_lists(block.baskets, np.arange(block.names.size, dtype=np.int32))
        rows = np.arange(len(offsets) - 1).repeat(np.diff(offsets))
        is_new = (np.diff(rows, prepend=-1) | np.diff(items, prepend=-1)) != 0
        lengths = np.bincount(rows[is_new])
        return cls(text.to_arrow(block.names), (Lists.of(lengths[lengths > 0], items[is_new]),), {})

    @classmethod
    def joining(cls, parts: Sequence[Self], names: pa.Array) -> Self:
        """With each list sorted, as positions in the sorted `names`."""
        recoded = [
            [sorted_lists(side, codes) for side in part.sides]
            for part in parts
            for codes in [np.array(pc.index_in(part.names, names))]
        ]
        saved = {name: np.concatenate([part.saved[name] for part in parts]) for name in parts[0].saved}
        return cls(names, tuple(map(Lists.joining, zip(*recoded, strict=True))), saved)

    def __len__(self) -> int:
        return self.sides[0].size

    def take(self, rows: np.ndarray) -> Self:
        saved = {name: column[rows] for name, column in self.saved.items()}
        return type(self)(self.names, tuple(side.take(rows) for side in self.sides), saved)

    def to_count(self) -> list[Lists]:
        """The itemsets. For rules, both sides together, then the left, then the right."""
        if len(self.sides) == 1:
            return [*self.sides]
        pairs = Lists.joining(self.sides).take(np.arange(2 * len(self)).reshape(2, -1).T.ravel())
        return [Lists(pairs.offsets[::2].copy(), pairs.values), *self.sides]


@batch_element
@dataclass(frozen=True, eq=False)
class _Given:
    """All that is to be counted, by the number of its table."""

    names: pa.Array
    tables: dict[int, GivenRows]

    @classmethod
    def of(cls, *tables: list[GivenRows]) -> Self:
        names = pc.unique(
            pa.chunked_array([part.names for parts in tables for part in parts], pa.large_string())
        ).sort()
        joined = {number: GivenRows.joining(parts, names) for number, parts in enumerate(tables) if parts}
        return cls(names, {number: _without_repeats(rows) for number, rows in joined.items()})

    def query(self) -> ItemsetQuery:
        itemsets = Lists.joining([lists for rows in self.tables.values() for lists in rows.to_count()])
        return ItemsetQuery.of(itemsets, self.names)


def _without_repeats(rows: GivenRows) -> GivenRows:
    """A file may list an itemset twice, which a saved result never does."""
    return rows if rows.saved else rows.take(np.unique(list_ranks(rows.sides[0]), return_index=True)[1])


@batch_element
@dataclass(frozen=True, eq=False)
class _Counted:
    """Some of a table's `total` rows. `counts` has a line for each of `GivenRows.to_count`."""

    table: int
    rows: GivenRows
    counts: np.ndarray
    baskets: int
    total: int


class Scores(NamedTuple):
    """For each table a PCollection of `ArrowBatch`, and a PCollection of one part of a summary."""

    batches: tuple[beam.PCollection, ...]
    summary: beam.PCollection


class Score(beam.PTransform):
    """In: baskets or blocks. Out: `Scores`. `given` has a PCollection of `GivenRows` for each of `tables`."""

    def __init__(self, given: Sequence[beam.PCollection], tables: Sequence[Table]) -> None:
        super().__init__()
        self._given, self._tables = tuple(given), tables

    def expand(self, baskets: beam.PCollection) -> Any:
        given = self._given | "Gather" >> Gather(_Given.of, _Given)
        counts = baskets | CountInBlocks(given | "Query" >> beam.Map(_Given.query).with_output_types(ItemsetQuery))
        shares = counts | "Divide" >> beam.FlatMap(_divided, beam.pvalue.AsSingleton(given)) | GroupBySlot()
        batches = tuple(
            shares | f"Measure{table.name.title()}" >> beam.FlatMap(_measured, number, table.schema)
            for number, table in enumerate(self._tables)
        )
        names = [table.name for table in self._tables]
        return Scores(batches, counts | "Summarise" >> beam.Map(_summary_of, beam.pvalue.AsSingleton(given), names))


def _divided(counted: ItemsetCounts, given: _Given) -> Iterator[tuple[int, _Counted]]:
    if not counted.baskets:
        raise UserError("The input holds no basket to count in. Check --input and the input options.")
    counts, share = counted.counts, 0
    for number, rows in given.tables.items():
        lines = 1 if len(rows.sides) == 1 else 3
        own, counts = counts[: lines * len(rows)].reshape(lines, -1), counts[lines * len(rows) :]
        for start in range(0, len(rows), _ROWS_PER_BATCH):
            part = np.arange(start, min(start + _ROWS_PER_BATCH, len(rows)))
            yield (share := share + 1), _Counted(number, rows.take(part), own[:, part], counted.baskets, len(rows))


def _measured(share: tuple[int, Iterable[_Counted]], table: int, schema: Any) -> Iterator[ArrowBatch]:
    for part in share[1]:
        if part.table == table:
            yield ArrowBatch(pa.record_batch(_columns_of(part, schema), schema.names))


def _columns_of(part: _Counted, schema: pa.Schema) -> list[Any]:
    names = part.rows.names.cast(pa.string())
    sides = [
        pa.ListArray.from_arrays(side.offsets, pa.DictionaryArray.from_arrays(side.values, names, safe=False))
        for side in part.rows.sides
    ]
    known = [field.name for field in schema if field.type == ITEMS or field.name.endswith("count")]
    columns: dict[str, Any] = dict(zip(known, [*sides, *part.counts], strict=False)) | part.rows.saved
    if len(sides) == 1:
        columns["support"] = columns["count"] / part.baskets
    else:
        counts = Counts(part.counts[0], part.counts[1], part.counts[2], part.baskets)
        columns |= {name: measure(name, counts) for name in set(schema.names[:-1]) - set(columns)}
        columns["adjusted_p_value"] = np.minimum(columns["p_value"] * part.total, 1)
    return [columns[name] for name in schema.names]


def _summary_of(counted: ItemsetCounts, given: _Given, tables: list[str]) -> dict[str, Any]:
    summary = {"baskets": counted.baskets, "knows_an_item": bool(counted.item_counts.any())}
    if ITEMSETS.name not in tables:
        return summary
    itemsets = given.tables.get(tables.index(ITEMSETS.name))
    by_length = +Counter(dict(enumerate(np.bincount(itemsets.sides[0].lengths).tolist() if itemsets else ())))
    by_text = {str(length): count for length, count in by_length.items()}
    return summary | {"itemsets": by_length.total(), "itemsets_by_length": by_text}
