"""What MREclat and Apriori share: their options, and all that is wrapped around their searches."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import partial
from typing import Any

import apache_beam as beam

from transforms.counting.blocks import AsBlocks, BlockSource
from transforms.counting.item_counts import CountItems
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import UserError
from transforms.option_types import split_options
from transforms.options import Grouping, Selection, Threshold
from transforms.query import Query
from transforms.results.found import Answer, Found, Mined
from transforms.results.itemsets import Itemset
from transforms.rules.finding import FindRules
from transforms.runtime.accumulating import accumulate
from transforms.runtime.beam_caches import adding_many_steps
from transforms.runtime.elements import each_in, is_windowed, require_batch
from transforms.runtime.memory import Budget
from transforms.sampling.any_size import AtAnySize
from transforms.sampling.sample import most_direct_bytes
from transforms.segments.keys import KeyedBlockBuilder, KeyNames
from transforms.segments.mine_segments import MineSegments
from transforms.segments.windows import MineWindows
from transforms.selection.generators import keep_partners
from transforms.selection.required_items import RequiredItems
from transforms.selection.selecting import Counted, Select, needs_search, within_limit
from transforms.selection.top_bounds import BoundByItems
from transforms.selection.top_merge import keep_top


class Miner(beam.PTransform, ABC):
    """The public form of an algorithm, which takes keywords and gives rows."""

    def __init__(self, **options: Any) -> None:
        super().__init__()
        self._query = _query_of(options)

    @classmethod
    def PerKey(cls, **options: Any) -> beam.PTransform:  # noqa: N802
        """In: `(key, basket)`, rows of a key and a list, or blocks that have segments. Out: `(key, Itemset)`.

            itemsets = carts_by_shop | MREclat.PerKey(min_support=0.01)

        Each key's baskets are a data set of their own, in each window. Only `max_results` is for all keys together.
        """
        return _MinePerKey(cls, _query_of(options))

    @staticmethod
    @abstractmethod
    def search(counted: Counted, selection: Selection, grouping: Grouping) -> Found:
        """The algorithm itself, once the items are counted: a `selecting.Search`."""

    @staticmethod
    def details(selection: Selection) -> dict[str, Any]:
        """Entries of the summary that hold unless the search gives others."""
        return {}

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Itemset]:
        if is_windowed(baskets):
            return baskets | "Mine" >> MineWindows(self._query, keyed=False)
        with adding_many_steps(baskets.pipeline):
            (batches,) = (baskets | "Mine" >> AnswerQuery(type(self), self._query)).tables
        return batches | beam.Flatten() | "ToRows" >> beam.FlatMap(each_in).with_output_types(Itemset)


def _query_of(options: dict[str, Any]) -> Query:
    threshold, selection, grouping = split_options(options, Threshold, Selection, Grouping)
    if selection.count_only:
        raise UserError("--count_only leaves no rows for a transform to give. Use it with the command.")
    return Query(threshold, selection, grouping=grouping)


class _MinePerKey(beam.PTransform):
    def __init__(self, miner: type[Miner], query: Query) -> None:
        super().__init__(f"{miner.__name__}.PerKey")
        self._miner, self._query = miner, query

    def expand(self, baskets: beam.PCollection) -> Any:
        names = KeyNames.of(baskets)
        if is_windowed(baskets):
            rows = baskets | "Mine" >> MineWindows(self._query, keyed=True)
        else:
            require_batch(baskets)
            blocks = baskets | "Batch" >> accumulate(KeyedBlockBuilder, BlockSource, names)
            with adding_many_steps(baskets.pipeline):
                batches, _ = (blocks | MineSegments(self._query, AnswerQuery(self._miner, self._query))).tables
            rows = batches | beam.Flatten() | "ToRows" >> beam.FlatMap(_keyed_rows, names)
        rows.element_type = beam.typehints.KV[names.key_type, Itemset]
        return rows


def _keyed_rows(batch: Any, names: Any) -> Iterator[Any]:
    segments, *columns = batch.columns()
    keys = {name: names.key_of(name) for name in set(segments)}
    yield from zip(map(keys.get, segments), map(Itemset, *columns, strict=True), strict=True)


class AnswerQuery(beam.PTransform):
    """In: the baskets or blocks of one data set. Out: an `Answer`, with itemsets, and rules if they are wanted."""

    def __init__(self, miner: type[Miner], query: Query, most_bytes: float = math.inf) -> None:
        super().__init__()
        self._query = query
        self._mine = partial(MineBatches, miner, query.threshold, grouping=query.grouping, most_bytes=most_bytes)

    def expand(self, baskets: beam.PCollection) -> Any:
        selection, blocks = self._query.selection, baskets | AsBlocks()
        if not self._query.rules.wanted:
            mined = blocks | "Mine" >> self._mine(selection)
            return Answer((mined.batches,), mined.vocabulary, (mined.summary,))
        every = blocks | "MineForRules" >> self._mine(selection.for_rules)
        rules = (every.batches, every.vocabulary) | FindRules(self._query.rules, selection)
        mined = every.with_lengths(selection) if selection.is_plain else blocks | "Mine" >> self._mine(selection)
        return Answer((mined.batches, (rules.batches,)), every.vocabulary, (mined.summary, rules.summary))


class MineBatches(beam.PTransform):
    """In: blocks. Out: `Mined`. Each wrapper adds no step unless the selection asks for it.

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
        self.miner, self.threshold, self.selection, self.grouping = miner, threshold, selection, grouping
        self._most_bytes = most_bytes

    def expand(self, baskets: beam.PCollection) -> Any:
        selection, budget = within_limit(self.selection), Budget.of(baskets.pipeline, self.grouping.memory)
        required = RequiredItems(selection)
        blocks = required.narrow(baskets)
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
