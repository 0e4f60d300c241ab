"""MREclat (Zhang, Ji and Tang), composed of its steps."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.blocks import AsBlocks
from transforms.eclat import EclatPerGroup, GroupReport
from transforms.elements import Gather
from transforms.emit_pairs import EmitPairs
from transforms.item_counts import CountItems
from transforms.miners import BatchMiner, RowMiner, single_items, summary_of
from transforms.options import Selection
from transforms.pair_counts import CountPairs
from transforms.partition import PartitionGroups
from transforms.ranking import RankItems
from transforms.tid_lists import GroupTidLists
from transforms.vocabulary import Vocabulary


class MineByMREclat(BatchMiner):
    def expand(self, baskets: beam.PCollection) -> Any:
        selection, blocks = self.selection, baskets | AsBlocks()

        # A. The initial step.
        vocabulary = blocks | CountItems(**self.threshold.as_dict())
        batches = [vocabulary | "SingleItems" >> beam.FlatMap(single_items, selection)]
        reports = []
        if selection.longest > 1:
            ranked = blocks | RankItems(vocabulary)
            pair_counts = ranked | CountPairs(vocabulary, **selection.as_dict())

            # B. Balanced groups.
            plan = pair_counts | PartitionGroups(vocabulary, **self.grouping.as_dict())

            # C. Redistribution, and Eclat in parallel.
            groups = ranked | EmitPairs(plan) | GroupTidLists(plan)
            mined, group_reports = groups | EclatPerGroup(**selection.as_dict()).with_reports()
            batches.append(mined)
            reports.append(group_reports)

        summarise = Gather(partial(_summarise, selection), dict)
        return tuple(batches), vocabulary, (vocabulary, *reports) | "Summarise" >> summarise


class MREclat(RowMiner):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | MREclat(min_support=0.01)

    Give `min_support` or `min_count`. The other options are `min_length`, `max_length`, `max_results`, `groups` and
    `balance`, which mean what they do for the command.
    """

    miner = MineByMREclat


def _summarise(selection: Selection, vocabularies: list[Vocabulary], reports: Sequence[GroupReport] = ()) -> Any:
    return summary_of("mreclat", vocabularies[0], selection, reports)
