"""The second pass: drop the infrequent items, and write the rest as ranks."""

from collections.abc import Iterator
from dataclasses import dataclass

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import AsBlocks, BlockSource
from transforms.counting.layout import Layout
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.baskets import sorted_rows
from transforms.kernels.bitmaps import columns_of
from transforms.kernels.rows import widened
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element

# Small blocks are joined, since each costs a few calls for every group and dense item.
_ENOUGH_BASKETS = 1 << 15
_ENOUGH_CELLS = 1 << 22


@batch_element
@dataclass(frozen=True, eq=False)
class RankedBlock:
    """Baskets in the two layouts that classes are mined from.

    `rows` serves the sparse prefixes, and leaves out baskets that pair none of them. `columns` has a bitmap of all
    `baskets` for each dense item.
    """

    packed_rows: np.ndarray
    columns: np.ndarray
    baskets: int

    @classmethod
    def of(cls, baskets: Lists, layout: Layout) -> RankedBlock:
        item_count, first_dense = len(layout.vocabulary), layout.first_dense
        rows = sorted_rows(baskets, item_count, first_dense)
        return cls(narrowed(rows), columns_of(baskets, first_dense, item_count), baskets.size)

    @property
    def rows(self) -> np.ndarray:
        return widened(self.packed_rows)


class RankItems(beam.PTransform):
    """In: baskets, blocks, or ranked blocks, which pass through. Out: `RankedBlock`."""

    def __init__(self, vocabulary: beam.PCollection[Vocabulary], *, whole_baskets: bool = False) -> None:
        super().__init__()
        self._vocabulary, self._whole_baskets = vocabulary, whole_baskets

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[RankedBlock]:
        if baskets.element_type is RankedBlock:
            return baskets
        rank = accumulate(Ranker, RankedBlock, beam.pvalue.AsSingleton(self._vocabulary), self._whole_baskets)
        return baskets | AsBlocks() | "Rank" >> rank


class Ranker(Accumulator):
    """From blocks, or lists of ranks, to `RankedBlock`s. With no frequent item, it reads nothing."""

    def __init__(self, vocabulary: Vocabulary, whole_baskets: bool) -> None:
        self._layout = Layout(vocabulary, whole_baskets)
        self._held: list[Lists] = []
        self._baskets = self._cells = 0

    def add(self, source: BlockSource | Lists) -> None:
        if not len(self._layout.vocabulary):
            return
        vocabulary = self._layout.vocabulary
        baskets = source if isinstance(source, Lists) else source.coded_by(vocabulary.dictionary.find)
        self._baskets += baskets.size
        self._cells += len(baskets.values)
        self.is_full = self._baskets >= _ENOUGH_BASKETS or self._cells >= _ENOUGH_CELLS
        # A copy frees the room of the infrequent.
        self._held.append(baskets if self.is_full else Lists(baskets.offsets, baskets.values.copy()))

    def flush(self) -> Iterator[RankedBlock]:
        if self._baskets:
            yield RankedBlock.of(Lists.joining(self._held), self._layout)
