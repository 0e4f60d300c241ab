"""The itemsets and rules that are to be counted. With segments, their items have `qualified` names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import BlockSource
from transforms.counting.itemset_counts import ItemsetQuery
from transforms.counting.vocabulary import qualified, qualified_lists
from transforms.errors import UserError
from transforms.kernels.arrays import Lists, offsets_of
from transforms.kernels.formatting import sorted_lists
from transforms.results.tables import SEGMENT, coded_lists, list_ranks
from transforms.runtime.coding import batch_element

SAVED_TYPES = {"count": pa.int64(), "support": pa.float64(), "confidence": pa.float64(), "lift": pa.float64()}
MOST_ROWS_IN_SEGMENTS = 20_000_000  # Every worker holds them.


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
        if SEGMENT in batch.schema.names:
            coded = [qualified_lists(lists, names, batch[SEGMENT]) for lists, names in coded]
        firsts = offsets_of(np.array([len(names) for _, names in coded]), np.int32)
        sides = [Lists(lists.offsets, lists.values + first) for (lists, _), first in zip(coded, firsts, strict=False)]
        saved = {f"saved_{name}": np.array(batch[name]) for name in SAVED_TYPES if name in batch.schema.names}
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
class Given:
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

    def in_each_of(self, segments: pa.Array) -> Self:
        """Every row once for each segment."""
        if (total := len(segments) * sum(map(len, self.tables.values()))) > MOST_ROWS_IN_SEGMENTS:
            raise UserError(
                f"Counting every row in each of {len(segments):,} segments would make {total:,} rows, and the limit is "
                f"{MOST_ROWS_IN_SEGMENTS:,}. Choose coarser segments, or score fewer rows."
            )
        times, size = len(segments), len(self.names)
        names = qualified(
            segments.sort().take(np.arange(times).repeat(size)), self.names.take(np.tile(np.arange(size), times))
        )
        firsts = size * np.arange(times, dtype=np.int32)[:, None]

        def repeated(rows: GivenRows) -> GivenRows:
            sides = (Lists.of(np.tile(side.lengths, times), (side.values + firsts).ravel()) for side in rows.sides)
            return GivenRows(names, tuple(sides), {name: np.tile(column, times) for name, column in rows.saved.items()})

        return type(self)(names, {number: repeated(rows) for number, rows in self.tables.items()})

    def query(self) -> ItemsetQuery:
        itemsets = Lists.joining([lists for rows in self.tables.values() for lists in rows.to_count()])
        return ItemsetQuery.of(itemsets, self.names)


def _without_repeats(rows: GivenRows) -> GivenRows:
    """A file may list an itemset twice, which a saved result never does."""
    return rows if rows.saved else rows.take(np.unique(list_ranks(rows.sides[0]), return_index=True)[1])
