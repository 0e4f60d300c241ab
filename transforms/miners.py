"""What MREclat and Apriori share: their options, their two forms, and their summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import apache_beam as beam

from transforms.eclat import GroupReport
from transforms.errors import UserError
from transforms.itemsets import Itemset, ItemsetBatch
from transforms.option_types import split_options
from transforms.options import Grouping, Selection, Threshold
from transforms.vocabulary import Vocabulary


class BatchMiner(beam.PTransform):
    """In: baskets or blocks. Out: a tuple of PCollections of `ItemsetBatch`, their vocabulary, and one summary.

    The batches are not flattened into one PCollection, because some runners would hold them all to do that.
    """

    def __init__(self, threshold: Threshold, selection: Selection, grouping: Grouping) -> None:
        super().__init__()
        self.threshold, self.selection, self.grouping = threshold, selection, grouping


class RowMiner(beam.PTransform):
    """The public form of a `BatchMiner`, which takes keywords and gives rows."""

    miner: type[BatchMiner]

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._mine = self.miner(*split_options(options, Threshold, Selection, Grouping))
        if self._mine.selection.count_only:
            raise UserError("--count_only leaves no rows for a transform to give. Use it with the command.")

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Itemset]:
        batches, _, _ = baskets | "Mine" >> self._mine
        return batches | beam.Flatten() | "ToRows" >> beam.FlatMap(iter).with_output_types(Itemset)


def single_items(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    if len(vocabulary) and selection.allows(1) and not selection.count_only:
        selection.check_size(len(vocabulary))
        yield ItemsetBatch.of_single_items(vocabulary)


def summary_of(
    algorithm: str,
    vocabulary: Vocabulary,
    selection: Selection,
    reports: Sequence[GroupReport],
    counted: Counter[int] | None = None,
) -> dict[str, Any]:
    """`counted` is the itemsets of each length that were found outside the groups, single items aside."""
    by_length = sum(
        (report.itemsets_by_length for report in reports), Counter({1: len(vocabulary)}) + (counted or Counter())
    )
    summary = {
        "algorithm": algorithm,
        "baskets": vocabulary.baskets,
        "min_count": vocabulary.min_count,
        "frequent_items": len(vocabulary),
        "itemsets": by_length.total(),
        "itemsets_by_length": {str(length): by_length[length] for length in sorted(by_length)},
        "groups": [report.described() for report in sorted(reports, key=lambda report: report.group)],
    }
    return with_lengths(summary, selection)


def with_lengths(summary: dict[str, Any], selection: Selection) -> dict[str, Any]:
    """Counts only the itemsets of the selected lengths, and refuses too many."""
    by_length = {key: count for key, count in summary["itemsets_by_length"].items() if selection.allows(int(key))}
    selection.check_size(sum(by_length.values()))
    return summary | {"itemsets": sum(by_length.values()), "itemsets_by_length": by_length}
