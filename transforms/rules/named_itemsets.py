"""Brings itemsets that come from outside, as rows or from a saved result, into the form that mining gives them."""

from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.vocabulary import (
    SegmentedVocabulary,
    Vocabulary,
    qualified_lists,
    segment_and_item,
    unqualified,
)
from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Lists
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import SEGMENT, coded_lists
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import BatchRows, Gather, as_columns, require_batch

_COLUMNS = pa.schema({"items": pa.list_(pa.string()), "count": pa.int64(), "support": pa.float64()})


@batch_element
@dataclass(frozen=True, eq=False)
class NamedItemsets:
    """Itemsets as lists of codes into their own `names`, among `baskets` baskets.

    With segments, the names are `qualified`, and `baskets` has the N of each name.
    """

    items: Lists
    names: pa.Array
    counts: np.ndarray
    baskets: int | np.ndarray

    @classmethod
    def of(cls, items: pa.ListArray, counts: pa.Array, baskets: int) -> NamedItemsets:
        lists, names = coded_lists(items)
        return cls(lists, names, np.array(counts, np.int64), baskets)

    @classmethod
    def of_segments(cls, rows: pa.RecordBatch, baskets: np.ndarray) -> NamedItemsets:
        """`baskets` has the N of each row."""
        lists, names = qualified_lists(*coded_lists(rows["items"]), rows[SEGMENT])
        by_name = np.empty(len(names), np.int64)
        by_name[lists.values] = baskets.repeat(lists.lengths)
        return cls(lists, names, np.array(rows["count"], np.int64), by_name)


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


def ranked_here(rows: list[Any]) -> tuple[ItemsetBatch, Vocabulary]:
    """`RankItemsets` for rows that one worker holds."""
    itemsets = _from_columns(as_columns(rows, _COLUMNS))
    return _rank(itemsets, vocabulary := _vocabulary_of([_single_items(itemsets)])), vocabulary


def _from_columns(columns: pa.RecordBatch) -> NamedItemsets:
    counts, supports = columns["count"].to_numpy(), columns["support"].to_numpy()
    if counts.min() < 1 or not supports.min() > 0 or pc.min(columns["items"].value_lengths()).as_py() < 1:
        raise UserError("Each itemset needs at least one item, and a count and a support above 0.")
    return NamedItemsets.of(columns["items"], columns["count"], round(counts[0] / supports[0]))


def _single_items(itemsets: NamedItemsets) -> NamedItemsets:
    rows = np.flatnonzero(itemsets.items.lengths == 1)
    codes = itemsets.items.take(rows).values
    baskets = itemsets.baskets[codes] if isinstance(itemsets.baskets, np.ndarray) else itemsets.baskets
    singles = Lists.of_matrix(np.arange(len(rows))[:, None])
    return NamedItemsets(singles, itemsets.names.take(codes), itemsets.counts[rows], baskets)


def _vocabulary_of(singles: list[NamedItemsets]) -> Vocabulary:
    names = pa.concat_arrays([text.strings([]), *(part.names for part in singles)])
    counts = np.concatenate([np.empty(0, np.int64), *(part.counts for part in singles)])
    if singles and isinstance(singles[0].baskets, np.ndarray):
        segments, items = unqualified(names)
        sizes = np.concatenate([part.baskets for part in singles])
        return SegmentedVocabulary(items, 0, counts, 1, segments=segments, segment_baskets=sizes)
    if len(baskets := {part.baskets for part in singles}) > 1 or len(pc.unique(names)) < len(names):
        raise UserError(
            "These itemsets come from more than one result. Find the rules of each by itself, or with PerKey."
        )
    return Vocabulary.ranking(names, counts, int(max(baskets, default=0)), min_count=1)


def _rank(itemsets: NamedItemsets, vocabulary: Vocabulary) -> ItemsetBatch:
    ranks = vocabulary.dictionary.find(*text.from_arrow(itemsets.names).spans)[itemsets.items.values]
    if ranks.min(initial=0) < 0:
        _, item = segment_and_item(itemsets.names[itemsets.items.values[ranks.argmin()]].as_py())
        raise lacking_subset([item])
    return ItemsetBatch(vocabulary, Lists(itemsets.items.offsets, ranks), itemsets.counts)
