"""How large each segment is, and from that, which worker mines it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import Block, BlockSource
from transforms.eclat.partition_groups import divide
from transforms.errors import UserError
from transforms.kernels.dictionary import Dictionary
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather
from transforms.runtime.memory import Budget

MOST_SEGMENTS = 10_000_000  # Every worker holds their names.
CELLS_PER_RUN = 1 << 19  # Segments of like size are mined together, up to about so many items.
LEAST_LARGE_CELLS = 1 << 21  # A smaller segment is mined sooner than the steps for a large one start.
_CELLS_PER_PACK = 1 << 23
_BYTES_PER_CELL = 32  # In the core: as it is shuffled, joined, ranked and indexed.


@batch_element
@dataclass(frozen=True, eq=False)
class SegmentSizes:
    """A segment's number is its place here: by rising baskets, then by name. `cells` counts baskets and their items."""

    names: pa.Array
    baskets: np.ndarray
    cells: np.ndarray

    @classmethod
    def of(cls, block: Block) -> Self:
        assert block.segments is not None
        codes, names = np.asarray(block.segments.indices), block.segments.dictionary.cast(pa.large_string())
        baskets = np.bincount(codes, minlength=len(names))
        return cls(names, baskets, baskets + np.bincount(codes, block.baskets.lengths, len(names)).astype(np.int64))

    @classmethod
    def joining(cls, parts: Sequence[Self]) -> Self:
        coded = pa.concat_arrays([text.strings([]), *(part.names for part in parts)]).dictionary_encode()
        baskets, cells = np.zeros((2, len(coded.dictionary)), np.int64)
        if parts:
            np.add.at(baskets, np.asarray(coded.indices), np.concatenate([part.baskets for part in parts]))
            np.add.at(cells, np.asarray(coded.indices), np.concatenate([part.cells for part in parts]))
        keys = pa.table({"baskets": baskets, "name": coded.dictionary})
        order = pc.sort_indices(keys, [("baskets", "ascending"), ("name", "ascending")]).to_numpy()
        if len(order := order[baskets[order] > 0]) > MOST_SEGMENTS:
            raise UserError(f"There are over {MOST_SEGMENTS:,} segments, which is too many. Choose coarser ones.")
        return cls(coded.dictionary.take(order), baskets[order], cells[order])

    def __len__(self) -> int:
        return len(self.names)

    def __reduce__(self) -> tuple[Any, ...]:
        return SegmentSizes, (self.names, self.baskets, self.cells)

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary.of(text.from_arrow(self.names))

    def numbers_of(self, segments: pa.DictionaryArray) -> np.ndarray:
        """-1 for a segment that has no basket."""
        return self._dictionary.find(*text.from_arrow(segments.dictionary).spans)[np.asarray(segments.indices)]

    def baskets_of(self, segments: pa.DictionaryArray) -> np.ndarray:
        return np.append(self.baskets, 0)[self.numbers_of(segments)]


class MeasureSegments(beam.PTransform):
    """In: blocks that have segments. Out: one `SegmentSizes`."""

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[SegmentSizes]:
        parts = blocks | "Measure" >> accumulate(_Measurer, SegmentSizes)
        return (parts,) | "Join" >> Gather(SegmentSizes.joining, SegmentSizes)


class _Measurer(Accumulator):
    def __init__(self) -> None:
        self._held: list[SegmentSizes] = []

    def add(self, block: Block) -> None:
        self._held.append(SegmentSizes.of(block))
        if sum(map(len, self._held[1:])) > max(len(self._held[0]), CELLS_PER_RUN):
            self._held = [*self.flush()]

    def flush(self) -> Iterator[SegmentSizes]:
        yield SegmentSizes.joining(self._held)


def most_small_cells(budget: Budget) -> int:
    """One worker could not hold a larger segment."""
    return budget.for_each_worker // _BYTES_PER_CELL


@batch_element
@dataclass(frozen=True, eq=False)
class SegmentPlan:
    """Segment `i` goes to the pack `places[i]`, which one worker mines. If that is `~i`, all workers share it."""

    sizes: SegmentSizes
    places: np.ndarray

    @classmethod
    def of(cls, sizes: SegmentSizes, workers: int, budget: Budget, may_spread: bool) -> Self:
        fair_share = sizes.cells.sum() / workers / 1.5 if workers > 1 else math.inf
        is_large = may_spread & (sizes.cells > min(max(fair_share, LEAST_LARGE_CELLS), most_small_cells(budget)))
        places, cells = ~np.arange(len(sizes)), sizes.cells[~is_large]
        if len(cells):
            pack_cells = min(_CELLS_PER_PACK, most_small_cells(budget))
            run_cells = max(1, min(CELLS_PER_RUN, pack_cells, cells.sum() // (4 * workers)))
            runs = np.unique((np.cumsum(cells) - cells) // run_cells, return_inverse=True)[1]
            packs = workers * math.ceil(cells.sum() / pack_cells / workers)
            places[~is_large] = divide(np.bincount(runs, cells), packs)[runs]
        return cls(sizes, places)
