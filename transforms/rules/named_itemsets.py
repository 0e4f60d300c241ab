"""Brings itemsets that come from outside, as rows or from a saved result, into the form that mining gives them."""

from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Lists
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import coded_lists
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import BatchRows, Gather, require_batch

_COLUMNS = pa.schema({"items": pa.list_(pa.string()), "count": pa.int64(), "support": pa.float64()})


@batch_element
@dataclass(frozen=True, eq=False)
class NamedItemsets:
    """Itemsets as lists of codes into their own `names`, among `baskets` baskets."""

    items: Lists
    names: pa.Array
    counts: np.ndarray
    baskets: int

    @classmethod
    def of(cls, items: pa.ListArray, counts: pa.Array, baskets: int) -> "NamedItemsets":
        lists, names = coded_lists(items)
        return cls(lists, names, np.array(counts, np.int64), baskets)


def lacking_subset(items: list[str]) -> UserError:
    return UserError(
        f"Rules need the count of every subset of an itemset, but that of {{{', '.join(map(quoted, sorted(items)))}}} "
        "is missing. Give all frequent itemsets: mined with no --min_length, and not filtered since."
    )


class RankItemsets(beam.PTransform):
    """In: rows with `items`, `count` and `support`, or `NamedItemsets`. Out: `ItemsetBatch`, and their vocabulary."""

    def expand(self, itemsets: beam.PCollection) -> Any:
        require_batch(itemsets)
        if itemsets.element_type is not NamedItemsets:
            itemsets = itemsets | BatchRows(_COLUMNS) | "Code" >> beam.Map(_from_columns)
        singles = itemsets | "SingleItems" >> beam.Map(_single_items)
        vocabulary = (singles,) | "Vocabulary" >> Gather(_vocabulary_of, Vocabulary)
        return itemsets | "Rank" >> beam.Map(_rank, beam.pvalue.AsSingleton(vocabulary)), vocabulary


def _from_columns(columns: pa.RecordBatch) -> NamedItemsets:
    counts, supports = columns["count"].to_numpy(), columns["support"].to_numpy()
    if counts.min() < 1 or not supports.min() > 0 or pc.min(columns["items"].value_lengths()).as_py() < 1:
        raise UserError("Each itemset needs at least one item, and a count and a support above 0.")
    return NamedItemsets.of(columns["items"], columns["count"], round(counts[0] / supports[0]))


def _single_items(itemsets: NamedItemsets) -> NamedItemsets:
    rows = np.flatnonzero(itemsets.items.lengths == 1)
    names = itemsets.names.take(itemsets.items.take(rows).values)
    return NamedItemsets(Lists.of_matrix(np.arange(len(rows))[:, None]), names, itemsets.counts[rows], itemsets.baskets)


def _vocabulary_of(singles: list[NamedItemsets]) -> Vocabulary:
    names = pa.concat_arrays([text.strings([]), *(part.names for part in singles)])
    counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in singles)])
    if len(baskets := {part.baskets for part in singles}) > 1 or len(pc.unique(names)) < len(names):
        raise UserError("These itemsets come from more than one result. Find the rules of each result by itself.")
    return Vocabulary.ranking(names, counts, max(baskets, default=0), min_count=1)


def _rank(itemsets: NamedItemsets, vocabulary: Vocabulary) -> ItemsetBatch:
    ranks = vocabulary.dictionary.find(*text.from_arrow(itemsets.names).spans)[itemsets.items.values]
    if ranks.min(initial=0) < 0:
        raise lacking_subset([itemsets.names[itemsets.items.values[ranks.argmin()]].as_py()])
    return ItemsetBatch(vocabulary, Lists(itemsets.items.offsets, ranks), itemsets.counts)
