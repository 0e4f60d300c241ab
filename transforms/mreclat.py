"""MREclat (Zhang, Ji and Tang), composed of its steps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.blocks import AsBlocks, BlockSource
from transforms.eclat import EclatPerGroup, GroupReport
from transforms.elements import Gather
from transforms.emit_pairs import EmitPairs
from transforms.generators import KeepGenerators
from transforms.item_counts import CountItems
from transforms.itemsets import ItemsetBatch
from transforms.kernels.arrays import Lists
from transforms.miners import BatchMiner, RowMiner, summary_of, wanted_rows
from transforms.options import MOST_RESULTS, Selection
from transforms.pair_counts import CountPairs
from transforms.partition import PartitionGroups
from transforms.ranking import RankItems
from transforms.required_items import Holding, selected_rows
from transforms.tid_lists import GroupTidLists
from transforms.top import Cut, KeepTop
from transforms.top_bounds import BoundByCommonest, BoundByPairs, BoundByTrials, bounded_by_items
from transforms.vocabulary import Vocabulary


class MineByMREclat(BatchMiner):
    def expand(self, baskets: beam.PCollection) -> Any:
        selection, searched, blocks = self.selection, _searched(self.selection), baskets | AsBlocks()
        if searched.required:
            blocks = blocks | "HoldingRequired" >> beam.Map(Holding, searched.required).with_output_types(BlockSource)

        # A. The initial step.
        vocabulary = blocks | CountItems(**self.threshold.as_dict())
        if not selection.is_plain:
            vocabulary = vocabulary | "Fit" >> beam.Map(_fitted, selection)
        if BoundByCommonest.applies_to(selection):
            vocabulary = blocks | BoundByCommonest(vocabulary, selection)
        batches = [vocabulary | "Shortest" >> beam.FlatMap(_shortest, searched)]
        reports = []
        if selection.longest > 1 or selection.needs_whole_baskets:
            ranked = blocks | RankItems(vocabulary)
            pair_counts, grouping = ranked | CountPairs(vocabulary, **searched.as_dict()), self.grouping
            if selection.top_k:
                pair_counts, vocabulary = pair_counts | BoundByPairs(vocabulary, selection)
                # No cost can be predicted from a threshold that is yet to rise. The paper's weights deal evenly.
                grouping = replace(grouping, balance="paper")

            # B. Balanced groups.
            plan = pair_counts | PartitionGroups(vocabulary, **grouping.as_dict())

            # C. Redistribution, and Eclat in parallel.
            groups = ranked | EmitPairs(plan) | GroupTidLists(plan)
            if searched.top_k:
                groups = groups | BoundByTrials(plan, searched)
            mined, group_reports = groups | EclatPerGroup.selecting(searched).with_reports()
            batches.append(mined | KeepGenerators(vocabulary) if selection.target == "generators" else mined)
            reports.append(group_reports)

        if selection.target == "generators" or selection.top_k:
            return self._finish(batches, vocabulary, reports)
        summarise = Gather(partial(_summarise, selection), dict)
        return tuple(batches), vocabulary, (vocabulary, *reports) | "Summarise" >> summarise

    def _finish(self, batches: Any, vocabulary: beam.PCollection, reports: list[beam.PCollection]) -> Any:
        """For results that no group can settle alone, and that are therefore counted afterwards."""
        selection, facts = self.selection, list(reports)
        batches = tuple(part | f"Select{n}" >> beam.Map(selected_rows, selection) for n, part in enumerate(batches))
        if selection.top_k:
            batches, cut = batches | KeepTop(selection.top_k)
            facts.append(cut)
        facts += [part | f"Tally{n}" >> beam.Map(_by_length) for n, part in enumerate(batches)]
        summarise = Gather(partial(_summarise_finished, selection), dict)
        kept = tuple(part | f"Keep{n}" >> beam.FlatMap(wanted_rows, selection) for n, part in enumerate(batches))
        return kept, vocabulary, (vocabulary, *facts) | "Summarise" >> summarise


class MREclat(RowMiner):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | MREclat(min_support=0.01)

    Give `min_support`, `min_count` or `top_k`. The other options are `target`, `require_item`, `min_length`,
    `max_length`, `max_results`, `groups` and `balance`, which mean what they do for the command.
    """

    miner = MineByMREclat


def _searched(selection: Selection) -> Selection:
    """What the groups must find, which may be more than the result."""
    if selection.target == "generators":
        # A candidate is checked against all its subsets.
        most = max(selection.max_results, MOST_RESULTS) if selection.max_results and not selection.count_only else 0
        return replace(selection, min_length=1, require_item=(), top_k=None, count_only=False, max_results=most)
    return replace(selection, count_only=False, max_results=0) if selection.top_k else selection


def _fitted(vocabulary: Vocabulary, selection: Selection) -> Vocabulary:
    if required := _searched(selection).required:
        vocabulary = vocabulary.without(required)
    return replace(bounded_by_items(vocabulary, selection), keeps_baskets_whole=selection.needs_whole_baskets)


def _shortest(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    if not selection.count_only:
        yield from _found_without_search(vocabulary, selection)


def _found_without_search(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    """The required items alone, and with one more, unless it takes the search to tell whether that is a result."""
    required = len(vocabulary.required)
    is_extended = {"closed": vocabulary.required_count in vocabulary.counts, "maximal": len(vocabulary) > 0}
    if vocabulary.required_count and selection.allows(required) and not is_extended.get(selection.target):
        yield ItemsetBatch.found(vocabulary, Lists.of_matrix(np.empty((1, 0))), np.array([vocabulary.required_count]))
    if len(vocabulary) and selection.allows(required + 1) and not selection.needs_whole_baskets:
        selection.check_size(len(vocabulary))
        yield ItemsetBatch.of_single_items(vocabulary)


def _by_length(batch: ItemsetBatch) -> Any:
    return batch.by_length()


def _summarise(selection: Selection, vocabularies: list[Vocabulary], reports: Sequence[GroupReport] = ()) -> Any:
    tallies = [batch.by_length() for batch in _found_without_search(vocabularies[0], selection)]
    return summary_of("mreclat", vocabularies[0], selection, reports, tallies + [r.itemsets_by_length for r in reports])


def _summarise_finished(selection: Selection, vocabularies: list[Vocabulary], *inputs: Any) -> Any:
    facts = [fact for some in inputs for fact in some]
    reports = [fact for fact in facts if isinstance(fact, GroupReport)]
    tallies = [fact for fact in facts if isinstance(fact, Counter)]
    summary = summary_of("mreclat", vocabularies[0], selection, reports, tallies)
    return summary | {"min_count": max([summary["min_count"], *(fact.bar for fact in facts if isinstance(fact, Cut))])}
