"""MREclat (Zhang, Ji and Tang), composed of its steps."""

import dataclasses
from collections import Counter
from collections.abc import Iterator
from typing import Any

import apache_beam as beam

from transforms.blocks import AsBlocks
from transforms.eclat import EclatPerGroup, GroupReport
from transforms.elements import Gather
from transforms.emit_pairs import EmitPairs
from transforms.item_counts import CountItems
from transforms.itemsets import Itemset, ItemsetBatch
from transforms.option_types import split_options
from transforms.options import Grouping, Selection, Threshold
from transforms.pair_counts import CountPairs
from transforms.partition import PartitionGroups
from transforms.ranking import RankItems
from transforms.tid_lists import GroupTidLists
from transforms.vocabulary import Vocabulary


class MREclat(beam.PTransform):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | MREclat(min_support=0.01)

    Give `min_support` or `min_count`. The other options are `min_length`, `max_length`, `max_results`, `groups` and
    `balance`, which mean what they do for the command.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._mine = MineByMREclat(*split_options(options, Threshold, Selection, Grouping))

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Itemset]:
        batches, _ = baskets | "Mine" >> self._mine
        return batches | beam.Flatten() | "ToRows" >> beam.FlatMap(_rows)


class MineByMREclat(beam.PTransform):
    """`MREclat` without the rows. Out: a tuple of PCollections of `ItemsetBatch`, and a PCollection of one summary.

    The batches are not flattened into one PCollection, because some runners would hold them all to do that.
    """

    def __init__(self, threshold: Threshold, selection: Selection, grouping: Grouping) -> None:
        super().__init__()
        self._threshold, self._selection, self._grouping = threshold, selection, grouping

    def expand(self, baskets: beam.PCollection) -> Any:
        selection = self._selection
        blocks = baskets | AsBlocks()

        # A. The initial step.
        vocabulary = blocks | CountItems(**self._threshold.as_dict())
        batches = [vocabulary | "SingleItems" >> beam.FlatMap(_single_items, selection)]
        reports = []
        if selection.longest > 1:
            ranked = blocks | RankItems(vocabulary)
            most_pairs = selection.max_results if selection.allows(2) and not selection.count_only else 0
            pair_counts = ranked | CountPairs(vocabulary, max_results=most_pairs)

            # B. Balanced groups.
            plan = pair_counts | PartitionGroups(vocabulary, **self._grouping.as_dict())

            # C. Redistribution, and Eclat in parallel.
            groups = ranked | EmitPairs(plan) | GroupTidLists(plan)
            mined, group_reports = groups | EclatPerGroup(**selection.as_dict()).with_reports()
            batches.append(mined)
            reports.append(group_reports)

        return tuple(batches), (vocabulary, *reports) | "Summarise" >> Gather(_Summariser(selection), dict)


def _single_items(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    if len(vocabulary) and selection.allows(1) and not selection.count_only:
        selection.check_size(len(vocabulary))
        yield ItemsetBatch.of_single_items(vocabulary)


def _rows(batch: ItemsetBatch) -> Iterator[Itemset]:
    return iter(batch)


@dataclasses.dataclass(frozen=True)
class _Summariser:
    selection: Selection

    def __call__(self, vocabularies: list[Vocabulary], reports: list[GroupReport] | None = None) -> dict[str, Any]:
        (vocabulary,) = vocabularies
        reports = sorted(reports or [], key=lambda report: report.group)
        singles = Counter({1: len(vocabulary) if self.selection.allows(1) else 0})
        by_length = sum((report.itemsets_by_length for report in reports), +singles)
        self.selection.check_size(by_length.total())
        return {
            "algorithm": "mreclat",
            "baskets": vocabulary.baskets,
            "min_count": vocabulary.min_count,
            "frequent_items": len(vocabulary),
            "itemsets": by_length.total(),
            "itemsets_by_length": {str(length): by_length[length] for length in sorted(by_length)},
            "groups": [
                {
                    "group": report.group,
                    "predicted_weight": round(report.weight, 3),
                    "shuffled_bytes": report.shuffled_bytes,
                    "itemsets": report.itemsets_by_length.total(),
                    "seconds": round(report.seconds, 4),
                    "worker": report.worker,
                }
                for report in reports
            ],
        }
