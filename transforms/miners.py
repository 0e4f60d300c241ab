"""What MREclat and Apriori share: their options, their two forms, and their summary."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import GroupReport
from transforms.errors import UserError
from transforms.kernels.arrays import Lists
from transforms.option_types import split_options
from transforms.options import Grouping, Selection, Threshold
from transforms.results.itemsets import Itemset, ItemsetBatch
from transforms.selection.required_items import selected_rows


class BatchMiner(beam.PTransform):
    """In: baskets or blocks. Out: a tuple of PCollections of `ItemsetBatch`, their vocabulary, and one summary.

    The batches are not flattened into one PCollection, because some runners would hold them all to do that.
    """

    def __init__(self, threshold: Threshold, selection: Selection, grouping: Grouping) -> None:
        super().__init__()
        if selection.top_k and selection.target == "maximal":
            threshold.require("--target maximal")
        elif not selection.top_k:
            threshold.require(alternative=", or else --top_k")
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


def shortest_itemsets(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    if not selection.count_only:
        yield from found_without_search(vocabulary, selection)


def found_without_search(vocabulary: Vocabulary, selection: Selection) -> Iterator[ItemsetBatch]:
    """The required items alone, and with one more, unless it takes the search to tell whether that is a result."""
    required = len(vocabulary.required)
    is_extended = {"closed": vocabulary.required_count in vocabulary.counts, "maximal": len(vocabulary) > 0}
    if vocabulary.required_count and selection.allows(required) and not is_extended.get(selection.target):
        yield ItemsetBatch.found(vocabulary, Lists.of_matrix(np.empty((1, 0))), np.array([vocabulary.required_count]))
    if len(vocabulary) and selection.allows(required + 1) and not selection.needs_whole_baskets:
        selection.check_size(len(vocabulary))
        yield ItemsetBatch.of_single_items(vocabulary)


def wanted_rows(batch: ItemsetBatch, selection: Selection) -> Iterator[ItemsetBatch]:
    """What is to be written of a batch from a search that was wider than the selection."""
    if not selection.count_only and len(batch := selected_rows(batch, selection)):
        yield batch


def summary_of(
    algorithm: str,
    vocabulary: Vocabulary,
    selection: Selection,
    reports: Sequence[GroupReport],
    tallies: Sequence[Counter[int]],
) -> dict[str, Any]:
    """`tallies` count the result's itemsets by length between them."""
    by_length: Counter[int] = sum(tallies, Counter())
    summary = {
        "algorithm": algorithm,
        "baskets": vocabulary.baskets,
        "min_count": vocabulary.min_count,
        "frequent_items": len(vocabulary.with_required),
        "highest_count": vocabulary.highest_count,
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
