"""`top_k`: thresholds that the top is sure to reach, from single items, from the commonest items and from pairs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import BlockSource
from transforms.counting.item_counts import CountCommonestFirst
from transforms.counting.layout import Layout
from transforms.counting.pair_counts import CountPairs, PairCounts
from transforms.counting.ranking import RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.redistribute import redistribute
from transforms.options import Grouping, Selection, Threshold
from transforms.runtime.elements import Gather
from transforms.selection.top_pool import Histogram
from transforms.selection.top_trials import try_thresholds

_COMMONEST = 128


class BoundByItems(beam.PTransform):
    """In: blocks. Out: a `Vocabulary`, passed through `prepare` and cut at a count that k itemsets are sure to reach.

    The commonest items are mined for a better bound, unless their baskets take more than `most_bytes`.
    """

    def __init__(
        self, threshold: Threshold, selection: Selection, prepare: Callable[[Vocabulary], Vocabulary], most_bytes: int
    ) -> None:
        super().__init__()
        self._threshold, self._selection, self._prepare, self._most_bytes = threshold, selection, prepare, most_bytes

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Vocabulary]:
        def cut(vocabulary: beam.PCollection, label: str) -> beam.PCollection[Vocabulary]:
            return (
                vocabulary
                | f"Prepare{label}" >> beam.Map(self._prepare)
                | f"Cut{label}" >> beam.Map(cut_by_items, self._selection)
            )

        def bound(commonest: beam.PCollection[Vocabulary]) -> beam.PCollection[Vocabulary]:
            commonest, stand_in = cut(commonest, "Commonest"), bounding_selection(self._selection)
            if stand_in is None:
                return commonest
            is_only_bound = self._selection.target == "generators"
            few = commonest | "Commonest" >> beam.Map(_commonest, is_only_bound, self._most_bytes)
            return (commonest, blocks | _MineCommonest(few, stand_in)) | "CutByCommonest" >> Gather(
                partial(_cut_at, stand_in), Vocabulary
            )

        return cut(blocks | CountCommonestFirst(self._threshold, bound), "All")


def _kth_highest(counts: np.ndarray, k: int) -> int:
    return int(np.partition(counts, -k)[-k]) if len(counts) >= k else 0


def _sure_item_counts(vocabulary: Vocabulary, selection: Selection) -> np.ndarray:
    """Counts that distinct results are known to have, from the single items."""
    if selection.target == "closed" and selection.min_length == 1 and not selection.max_length:
        return np.unique(vocabulary.counts)  # Items with different counts have different closures.
    has_singles = selection.target == "all" or (selection.target == "generators" and not selection.required)
    return vocabulary.counts if has_singles and selection.allows(1) else vocabulary.counts[:0]


def cut_by_items(vocabulary: Vocabulary, selection: Selection) -> Vocabulary:
    return vocabulary.at_least(_kth_highest(_sure_item_counts(vocabulary, selection), selection.top_k or 1))


def bounding_selection(selection: Selection) -> Selection | None:
    """A search whose k-th count, among any of the items, the top is sure to reach among all of them.

    An itemset that is closed among some items is part of a longer one, with the same count, among all. And each closed
    itemset has a generator of its own, with the same count, whereas no group can tell its generators by itself.
    """
    if selection.target == "generators":
        is_unfiltered = selection.min_length == 1 and not (selection.max_length or selection.required)
        return replace(selection, target="closed") if is_unfiltered else None
    is_bounded = selection.target == "all" or (selection.target == "closed" and not selection.max_length)
    return selection if is_bounded else None


class _MineCommonest(beam.PTransform):
    """In: blocks. Out: `Histogram`s of the top among `few` items. That spares counting the pairs of the rare."""

    def __init__(self, few: beam.PCollection[Vocabulary], selection: Selection) -> None:
        super().__init__()
        self._few, self._selection = few, selection

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Histogram]:
        few, selection = self._few, self._selection
        ranked = blocks | RankItems(few, whole_baskets=selection.needs_whole_baskets)
        pair_counts = ranked | CountPairs(few, **selection.as_dict())
        return try_thresholds(
            redistribute(ranked, pair_counts, few, selection, Grouping(balance="paper")), selection
        ).histograms


def _commonest(vocabulary: Vocabulary, is_only_bound: bool, most_bytes: int) -> Vocabulary:
    few = vocabulary.commonest(_COMMONEST if Layout(vocabulary).first_tabled else len(vocabulary) * is_only_bound)
    return few if Layout(few).ranked_bytes <= most_bytes else few.commonest(0)


def _cut_at(selection: Selection, vocabularies: list[Vocabulary], histograms: list[Histogram]) -> Vocabulary:
    return vocabularies[0].at_least(Histogram.merging(histograms).count_of(selection.top_k or 1))


class BoundByPairs(beam.PTransform):
    """In: `PairCounts`. Out: those that reach the k-th count of items and pairs, and a vocabulary that has it."""

    def __init__(self, vocabulary: beam.PCollection[Vocabulary], selection: Selection) -> None:
        super().__init__()
        self._vocabulary, self._selection = vocabulary, selection

    def expand(self, pair_counts: beam.PCollection[PairCounts]) -> Any:
        sure = beam.Map(_sure_pair_counts, beam.pvalue.AsSingleton(self._vocabulary), self._selection)
        raised = (self._vocabulary, pair_counts | sure) | Gather(partial(_raised, self._selection), Vocabulary)
        return pair_counts | beam.FlatMap(_reaching, beam.pvalue.AsSingleton(raised)), raised


def _sure_pair_counts(pairs: PairCounts, vocabulary: Vocabulary, selection: Selection) -> Any:
    counts = pairs.counts if selection.allows(2) else pairs.counts[:0]
    if selection.target == "generators" and len(counts) and not selection.required:
        counts = counts[counts < vocabulary.counts[pairs.prefixes]]
    elif selection.target != "all":
        counts = counts[:0]
    return np.sort(counts)[::-1][: selection.top_k].copy()


def _raised(selection: Selection, vocabularies: list[Vocabulary], sure: list[np.ndarray]) -> Vocabulary:
    (vocabulary,) = vocabularies
    bound = _kth_highest(np.concatenate([_sure_item_counts(vocabulary, selection), *sure]), selection.top_k or 1)
    return replace(vocabulary, min_count=max(bound, vocabulary.min_count))


def _reaching(pairs: PairCounts, vocabulary: Vocabulary) -> Iterator[PairCounts]:
    if (kept := pairs.counts >= vocabulary.min_count).any():
        yield PairCounts(*(column[kept] for column in vars(pairs).values()))
