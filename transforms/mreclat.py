"""MREclat (Zhang, Ji and Tang), composed of its steps."""

from dataclasses import replace
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.counting.blocks import AsBlocks
from transforms.counting.item_counts import CountItems
from transforms.counting.pair_counts import CountPairs
from transforms.counting.ranking import RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import EclatPerGroup
from transforms.eclat.emit_pairs import EmitPairs
from transforms.eclat.group_tid_lists import GroupTidLists
from transforms.eclat.partition_groups import PartitionGroups
from transforms.miners import BatchMiner, RowMiner, shortest_itemsets
from transforms.options import Selection
from transforms.selection.finishing import Finish, searched_for
from transforms.selection.required_items import KeepPartners, holding
from transforms.selection.top_bounds import BoundByItems, BoundByPairs
from transforms.selection.top_trials import BoundByTrials


class MineByMREclat(BatchMiner):
    def expand(self, baskets: beam.PCollection) -> Any:
        selection, searched, blocks = self.selection, searched_for(self.selection), baskets | AsBlocks()
        if searched.required:
            blocks = holding(blocks, searched.required)

        # A. The initial step.
        vocabulary = self._count_items(blocks, searched)
        if selection.required and not searched.required:
            vocabulary = blocks | KeepPartners(vocabulary, self.threshold, selection.required)
        shortest = vocabulary | "Shortest" >> beam.FlatMap(shortest_itemsets, searched)
        if selection.longest == 1 and not selection.needs_whole_baskets:
            return (vocabulary, shortest) | Finish(selection)
        ranked = blocks | RankItems(vocabulary)
        pair_counts = ranked | CountPairs(vocabulary, **searched.as_dict())
        if selection.top_k:
            pair_counts, vocabulary = pair_counts | BoundByPairs(vocabulary, selection)

        # B. Balanced groups. No cost can be predicted from a threshold that is yet to rise.
        grouping = replace(self.grouping, balance="paper") if selection.top_k else self.grouping
        plan = pair_counts | PartitionGroups(vocabulary, **grouping.as_dict())

        # C. Redistribution, and Eclat in parallel.
        groups = ranked | EmitPairs(plan) | GroupTidLists(plan)
        if searched.top_k:
            groups = groups | BoundByTrials(plan, searched)
        mined, reports = groups | EclatPerGroup.selecting(searched).with_reports()
        return (vocabulary, shortest, mined, reports) | Finish(selection)

    def _count_items(self, blocks: beam.PCollection, searched: Selection) -> beam.PCollection[Vocabulary]:
        fit = partial(_fitted, searched)
        if self.selection.top_k:
            return blocks | BoundByItems(self.threshold, self.selection, fit)
        return blocks | CountItems(**self.threshold.as_dict()) | "Fit" >> beam.Map(fit).with_output_types(Vocabulary)


class MREclat(RowMiner):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | MREclat(min_support=0.01)

    Give `min_support`, `min_count` or `top_k`. The other options are `target`, `require_item`, `min_length`,
    `max_length`, `max_results`, `groups` and `balance`, which mean what they do for the command.
    """

    miner = MineByMREclat


def _fitted(searched: Selection, vocabulary: Vocabulary) -> Vocabulary:
    vocabulary = vocabulary.without(searched.required) if searched.required else vocabulary
    return replace(vocabulary, keeps_baskets_whole=searched.needs_whole_baskets)
