"""Itemsets as results: columnar batches inside the pipeline, and rows at its edge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.coding import batch_element
from transforms.kernels.arrays import Lists
from transforms.tables import ITEMS, Order, ResultBatch, Table, list_ranks
from transforms.vocabulary import Vocabulary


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
    def of_single_items(cls, vocabulary: Vocabulary) -> Self:
        return cls(vocabulary, Lists.of_matrix(np.arange(len(vocabulary))[:, None]), vocabulary.counts)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.vocabulary, self.items.take(rows), self.counts[rows])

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
