"""What MREclat and Apriori share: their options, and all that is wrapped around their searches."""

import math
from abc import ABC, abstractmethod
from typing import Any

import apache_beam as beam

from transforms.counting.blocks import AsBlocks
from transforms.counting.item_counts import CountItems
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import UserError
from transforms.option_types import split_options
from transforms.options import Grouping, Selection, Threshold
from transforms.results.found import Found, Mined
from transforms.results.itemsets import Itemset
from transforms.runtime.elements import each_in
from transforms.runtime.memory import Budget
from transforms.sampling.any_size import AtAnySize
from transforms.sampling.sample import most_direct_bytes
from transforms.selection.generators import keep_partners
from transforms.selection.required_items import RequiredItems
from transforms.selection.selecting import Counted, Select, needs_search, within_limit
from transforms.selection.top_bounds import BoundByItems
from transforms.selection.top_merge import keep_top


class Miner(beam.PTransform, ABC):
    """The public form of an algorithm, which takes keywords and gives rows."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._mine = MineBatches(type(self), *split_options(options, Threshold, Selection, Grouping))
        if self._mine.selection.count_only:
            raise UserError("--count_only leaves no rows for a transform to give. Use it with the command.")

    @staticmethod
    @abstractmethod
    def search(counted: Counted, selection: Selection, grouping: Grouping) -> Found:
        """The algorithm itself, once the items are counted: a `selecting.Search`."""

    @staticmethod
    def details(selection: Selection) -> dict[str, Any]:
        """Entries of the summary that hold unless the search gives others."""
        return {}

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Itemset]:
        batches = (baskets | "Mine" >> self._mine).batches
        return batches | beam.Flatten() | "ToRows" >> beam.FlatMap(each_in).with_output_types(Itemset)


class MineBatches(beam.PTransform):
    """In: baskets or blocks. Out: `Mined`. Each wrapper adds no step unless the selection asks for it.

    `most_bytes` bounds the size of the baskets as text, if known. A small job is then spared the sample's steps.
    """

    def __init__(
        self,
        miner: type[Miner],
        threshold: Threshold,
        selection: Selection,
        grouping: Grouping,
        most_bytes: float = math.inf,
    ) -> None:
        super().__init__()
        selection.check_threshold(threshold)
        self.miner, self.threshold, self.selection, self.grouping = miner, threshold, selection, grouping
        self._most_bytes = most_bytes

    def expand(self, baskets: beam.PCollection) -> Any:
        selection, budget = within_limit(self.selection), Budget.of(baskets.pipeline, self.grouping.memory)
        required = RequiredItems(selection)
        blocks = required.narrow(baskets | AsBlocks())
        counted = Counted(blocks, self._count_items(blocks, required, budget))
        search = Select(self.miner.search, required.remaining, self.grouping)
        if self._most_bytes > most_direct_bytes(budget) and needs_search(required.remaining):
            search = AtAnySize(search, required.remaining, self.grouping, budget)
        found, vocabulary = required.add(counted | search, counted.vocabulary)
        details = vocabulary | "Details" >> beam.Map(_constant, self.miner.details(selection))
        return Mined.of(Found(details=(details,)).joined(keep_top(found, selection.top_k)), vocabulary, self.selection)

    def _count_items(
        self, blocks: beam.PCollection, required: RequiredItems, budget: Budget
    ) -> beam.PCollection[Vocabulary]:
        selection = required.remaining
        if selection.top_k:
            vocabulary = blocks | BoundByItems(
                self.threshold, selection, required.left_out_of, most_direct_bytes(budget)
            )
        else:
            vocabulary = blocks | CountItems(**self.threshold.as_dict()) | beam.Map(required.left_out_of)
        return keep_partners(blocks, vocabulary, self.threshold, selection)


def _constant(_: Any, value: Any) -> Any:
    return value
