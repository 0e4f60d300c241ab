"""Itemsets as results: columnar batches inside the pipeline, and rows at its edge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists
from transforms.results.tables import ITEMS, Order, ResultBatch, Table, list_ranks
from transforms.runtime.coding import batch_element


class Itemset(NamedTuple):
    """A row with a Beam schema. Its items are sorted by text."""

    items: Sequence[str]
    count: int  # type: ignore[assignment]
    support: float


beam.coders.registry.register_coder(Itemset, beam.coders.RowCoder)


@batch_element
@dataclass(frozen=True, eq=False)
class ItemsetBatch(ResultBatch):
    """Itemsets as lists of ranks in no fixed order, with their counts. Iterating gives `Itemset` rows."""

    vocabulary: Vocabulary
    items: Lists
    counts: np.ndarray

    @classmethod
    def found(cls, vocabulary: Vocabulary, items: Lists, counts: np.ndarray) -> Self:
        """Adds the required items, which the search leaves out."""
        if extra := len(vocabulary.required):
            ranks = np.tile(np.arange(len(vocabulary), len(vocabulary) + extra), items.size)
            items = Lists.of(items.lengths + extra, np.insert(items.values, items.offsets[1:].repeat(extra), ranks))
        return cls(vocabulary.with_required, items, counts)

    @classmethod
    def of_single_items(cls, vocabulary: Vocabulary) -> Self:
        return cls.found(vocabulary, Lists.of_matrix(np.arange(len(vocabulary))[:, None]), vocabulary.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.vocabulary, self.items.take(rows), self.counts[rows])

    def by_length(self) -> Counter[int]:
        return +Counter(dict(enumerate(np.bincount(self.items.lengths).tolist())))

    def to_arrow(self) -> pa.RecordBatch:
        columns = [self.vocabulary.spelled(self.items), self.counts, self.counts / self.vocabulary.baskets]
        return pa.record_batch(columns, ITEMSETS.schema.names)

    def __iter__(self) -> Iterator[Itemset]:
        return map(Itemset, *self.columns())


ITEMSETS = Table(
    "itemsets",
    pa.schema({"items": ITEMS, "count": pa.int64(), "support": pa.float64()}),
    Order(
        (
            lambda batch: -batch.counts,
            lambda batch: batch.items.lengths,
            lambda batch: list_ranks(batch.vocabulary.by_text(batch.items)),
        ),
        lambda row: (-row["count"], len(row["items"]), row["items"]),
    ),
)
