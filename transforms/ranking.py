"""The second pass: drop the infrequent items, and write the rest as ranks."""

from dataclasses import dataclass

import apache_beam as beam
import numpy as np

from transforms.blocks import AsBlocks, BlockSource
from transforms.elements import batch_element
from transforms.kernels.arrays import narrowed
from transforms.kernels.baskets import sorted_rows
from transforms.kernels.bitmaps import columns_of
from transforms.vocabulary import Vocabulary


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
    def of(cls, source: BlockSource, vocabulary: Vocabulary) -> "RankedBlock":
        baskets = source.coded_by(vocabulary.dictionary)
        rows = sorted_rows(baskets, len(vocabulary), vocabulary.first_dense)
        return cls(narrowed(rows), columns_of(baskets, vocabulary.first_dense, len(vocabulary)), baskets.size)

    @property
    def rows(self) -> np.ndarray:
        return self.packed_rows.astype(np.int32)


class RankItems(beam.PTransform):
    """In: baskets, blocks, or ranked blocks, which pass through. Out: `RankedBlock`."""

    def __init__(self, vocabulary: beam.PCollection[Vocabulary]) -> None:
        super().__init__()
        self._vocabulary = vocabulary

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[RankedBlock]:
        if baskets.element_type is RankedBlock:
            return baskets
        return baskets | AsBlocks() | "Rank" >> beam.Map(_rank, beam.pvalue.AsSingleton(self._vocabulary))


def _rank(source: BlockSource, vocabulary: Vocabulary) -> RankedBlock:
    return RankedBlock.of(source, vocabulary)
