"""The second pass: drop the infrequent items, and write the rest as ranks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import AsBlocks, BlockSource
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.baskets import sorted_rows
from transforms.kernels.bitmaps import columns_of
from transforms.kernels.rows import widened
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import at_bundle_end

# Small blocks are joined, since each costs a few calls for every group and dense item.
_ENOUGH_BASKETS = 1 << 16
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
    def of(cls, baskets: Lists, vocabulary: Vocabulary) -> "RankedBlock":
        rows = sorted_rows(baskets, len(vocabulary), vocabulary.first_dense)
        return cls(narrowed(rows), columns_of(baskets, vocabulary.first_dense, len(vocabulary)), baskets.size)

    @property
    def rows(self) -> np.ndarray:
        return widened(self.packed_rows)


class RankItems(beam.PTransform):
    """In: baskets, blocks, or ranked blocks, which pass through. Out: `RankedBlock`."""

    def __init__(self, vocabulary: beam.PCollection[Vocabulary]) -> None:
        super().__init__()
        self._vocabulary = vocabulary

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[RankedBlock]:
        if baskets.element_type is RankedBlock:
            return baskets
        return baskets | AsBlocks() | "Rank" >> beam.ParDo(_Rank(), beam.pvalue.AsSingleton(self._vocabulary))


class _Rank(beam.DoFn):
    def start_bundle(self) -> None:
        self._held: list[Lists] = []
        self._baskets = self._cells = 0

    def process(self, source: BlockSource, vocabulary: Vocabulary) -> Iterator[RankedBlock]:
        baskets, self._vocabulary = source.coded_by(vocabulary.dictionary.find), vocabulary
        self._held.append(Lists(baskets.offsets, baskets.values.copy()))  # Frees the room of the infrequent.
        self._baskets += baskets.size
        self._cells += len(baskets.values)
        if self._baskets >= _ENOUGH_BASKETS or self._cells >= _ENOUGH_CELLS:
            yield self._flush()

    def finish_bundle(self) -> Iterator[Any]:
        if self._baskets:
            yield at_bundle_end(self._flush())

    def _flush(self) -> RankedBlock:
        baskets = Lists.joining(self._held)
        self.start_bundle()
        return RankedBlock.of(baskets, self._vocabulary)
