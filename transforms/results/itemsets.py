"""Itemsets as results: columnar batches inside the pipeline, and rows at its edge."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.counting.vocabulary import ItemNames, Vocabulary
from transforms.kernels.arrays import Lists, narrowed
from transforms.results.tables import ITEMS, ResultBatch, RowOrder, Table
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

    vocabulary: ItemNames
    items: Lists
    counts: np.ndarray
    are_generators: bool = False  # The search has proved it, so they need not meet their subsets.

    @classmethod
    def of_single_items(cls, vocabulary: Vocabulary) -> Self:
        return cls(vocabulary, Lists.of_matrix(np.arange(len(vocabulary))[:, None]), vocabulary.counts)

    @classmethod
    def joining(cls, batches: Sequence[ItemsetBatch]) -> Self:
        """The batches must share their ranks."""
        vocabulary = batches[0].vocabulary
        for other in {batch.vocabulary for batch in batches} - {vocabulary}:
            names = pc.if_else(pc.equal(vocabulary.names, ""), other.names, vocabulary.names)
            vocabulary = ItemNames(names, vocabulary.baskets)
        items, counts = [batch.items for batch in batches], [batch.counts for batch in batches]
        return cls(vocabulary, Lists.joining(items), np.concatenate(counts))

    def __len__(self) -> int:
        return len(self.counts)

    def __reduce__(self) -> tuple[Any, ...]:
        """Only the names that are in use travel."""
        is_used = np.zeros(len(self.vocabulary), bool)
        is_used[self.items.values] = True
        names = np.packbits(is_used), self.vocabulary.names.filter(is_used), len(is_used), self.vocabulary.baskets
        arrays = map(narrowed, (self.items.lengths, self.items.values, self.counts))
        return _unpacked, (*arrays, *names, self.are_generators)

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(self.vocabulary, self.items.take(rows), self.counts[rows])

    def where(self, is_kept: np.ndarray) -> Self:
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def by_length(self) -> Counter[int]:
        return tally_of_lengths(self.items.lengths)

    def numbers(self, name: str) -> np.ndarray:
        return self.items.lengths if name == "items" else self.counts

    def to_arrow(self) -> pa.RecordBatch:
        columns = [
            self.vocabulary.spelled(self.items),
            self.counts,
            self.counts / self.vocabulary.baskets_of(self.items),
        ]
        return pa.record_batch(columns, ITEMSETS.schema.names)

    def __iter__(self) -> Iterator[Itemset]:
        return map(Itemset, *self.columns(), strict=True)


def tally_of_lengths(lengths: np.ndarray) -> Counter[int]:
    return +Counter(dict(enumerate(np.bincount(lengths).tolist())))


def itemset_totals(by_length: Counter[int]) -> dict[str, Any]:
    """A summary's entries for the number of itemsets."""
    return {
        "itemsets": by_length.total(),
        "itemsets_by_length": {str(length): count for length, count in sorted(by_length.items()) if count},
    }


def _unpacked(
    lengths: np.ndarray,
    ranks: np.ndarray,
    counts: np.ndarray,
    used: np.ndarray,
    names: pa.Array,
    size: int,
    baskets: int,
    are_generators: bool,
) -> ItemsetBatch:
    is_used = np.unpackbits(used, count=size).view(bool)
    every_name = names.take(pa.array(np.cumsum(is_used) - 1, mask=~is_used)).fill_null("")
    return ItemsetBatch(
        ItemNames(every_name, baskets), Lists.of(lengths, ranks), counts.astype(np.int64), are_generators
    )


ITEMSETS = Table(
    "itemsets",
    pa.schema({"items": ITEMS, "count": pa.int64(), "support": pa.float64()}),
    RowOrder(("count",), ("items",)),
)
