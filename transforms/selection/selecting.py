"""Wraps a plain search, so that it finds a target or the top k."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.counting.pair_counts import CountPairs
from transforms.counting.ranking import RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import EclatPerGroup
from transforms.eclat.redistribute import redistribute
from transforms.options import Grouping, Selection
from transforms.results.found import Found, selected_rows
from transforms.results.itemsets import ItemsetBatch
from transforms.selection.generators import keep_generators, searched_for
from transforms.selection.top_bounds import BoundByPairs
from transforms.selection.top_trials import top_per_group


class Counted(NamedTuple):
    """What a search starts from: PCollections of blocks, and of their one `Vocabulary`."""

    blocks: beam.PCollection
    vocabulary: beam.PCollection


# Finds the itemsets of two items or more, and for closed and maximal ones the single items too.
Search = Callable[[Counted, Selection, Grouping], Found]


def within_limit(selection: Selection) -> Selection:
    """A top k that may pass `max_results` is either every itemset or refused, and a plain search tells which sooner."""
    if selection.top_k and 0 < selection.max_results < selection.top_k:
        return replace(selection, top_k=None, count_only=False)
    return replace(selection, count_only=False) if selection.top_k else selection


def single_items(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    """Unless it takes the search to tell which of them are results."""
    if not selection.needs_whole_baskets:
        for batch in selected_rows(ItemsetBatch.of_single_items(vocabulary), selection):
            if not selection.top_k:
                selection.check_size(len(batch))
            yield batch


def needs_search(selection: Selection) -> bool:
    return selection.longest > 1 or selection.needs_whole_baskets


class Select(beam.PTransform):
    """In: `Counted`. Out: `Found`, with the selection's itemsets. Under `top_k`, those that could be among the top."""

    def __init__(self, search: Search, selection: Selection, grouping: Grouping) -> None:
        super().__init__()
        self._search, self._selection, self._grouping = search, selection, grouping

    def expand(self, counted: Any) -> Any:
        selection = self._selection
        singles = Found.listing(
            (counted.vocabulary | "SingleItems" >> beam.FlatMap(single_items, selection),), "Singles"
        )
        if not needs_search(selection):
            return singles
        found = (
            self._search_top(counted)
            if selection.top_k
            else self._search(counted, searched_for(selection), self._grouping)
        )
        return singles.joined(keep_generators(found, counted.vocabulary, selection))

    def _search_top(self, counted: Counted) -> Found:
        """MREclat's steps, with the threshold raised after the pairs are counted, and again in the groups."""
        searched = searched_for(self._selection)
        ranked = counted.blocks | RankItems(counted.vocabulary, whole_baskets=searched.needs_whole_baskets)
        pair_counts = ranked | CountPairs(counted.vocabulary, **searched.as_dict())
        pair_counts, vocabulary = pair_counts | BoundByPairs(counted.vocabulary, self._selection)
        # Top-k ignores --balance: costs depend on the threshold, which is not known yet.
        redistributed = redistribute(
            ranked, pair_counts, vocabulary, searched, replace(self._grouping, balance="paper")
        )
        if searched.top_k:
            return top_per_group(redistributed, searched)
        return redistributed.groups | EclatPerGroup(searched).with_reports()
