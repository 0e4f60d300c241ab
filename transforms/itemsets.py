"""Results: columnar batches inside the pipeline, and rows at its edge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.coding import batch_element
from transforms.kernels.arrays import Lists
from transforms.kernels.formatting import sorted_lists
from transforms.vocabulary import Vocabulary


class Itemset(NamedTuple):
    """A row with a Beam schema. Its items are sorted by text."""

    items: Sequence[str]
    count: int  # type: ignore[assignment]
    support: float


beam.coders.registry.register_coder(Itemset, beam.coders.RowCoder)


@batch_element
@dataclass(frozen=True, eq=False)
class ItemsetBatch:
    """Itemsets as lists of ranks in no fixed order, with their counts. Iterating gives `Itemset` rows."""

    vocabulary: Vocabulary
    items: Lists
    counts: np.ndarray

    @classmethod
    def of_single_items(cls, vocabulary: Vocabulary) -> Self:
        return cls(vocabulary, Lists.of(np.ones(len(vocabulary), int), np.arange(len(vocabulary))), vocabulary.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> "ItemsetBatch":
        return ItemsetBatch(self.vocabulary, self.items.take(rows), self.counts[rows])

    def items_by_text(self) -> Lists:
        """The itemsets as sorted positions in the vocabulary's `names_by_text`."""
        return sorted_lists(self.items, self.vocabulary.text_positions)

    def to_arrow(self) -> pa.RecordBatch:
        """Items are dictionary-encoded."""
        offsets, positions = self.items_by_text()
        names = pa.DictionaryArray.from_arrays(positions, self.vocabulary.names_by_text.cast(pa.string()), safe=False)
        columns = [pa.ListArray.from_arrays(offsets, names), self.counts, self.counts / self.vocabulary.baskets]
        return pa.record_batch(columns, names=Itemset._fields)

    def __iter__(self) -> Iterator[Itemset]:
        items, counts, supports = self.to_arrow().columns
        return map(Itemset, items.cast(pa.list_(pa.string())).to_pylist(), counts.to_pylist(), supports.to_pylist())
