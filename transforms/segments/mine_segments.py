"""Mines each segment of the baskets as a data set of its own, whatever the mix of their sizes."""

import math
import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
from apache_beam.transforms.window import FixedWindows, GlobalWindows, TimestampedValue

from transforms import text
from transforms.counting.blocks import Block, BlockSource
from transforms.counting.lookalikes import lookalikes_among, warn_of
from transforms.counting.unknown_items import warn_of_unknown_items
from transforms.counting.vocabulary import ItemNames, Vocabulary
from transforms.errors import TooManyResultsError
from transforms.kernels.arrays import Lists, members_of
from transforms.kernels.dictionary import Coder
from transforms.query import Query
from transforms.results.found import Answer, Parts, Summary
from transforms.results.tables import ArrowBatch, with_segments
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate, note
from transforms.runtime.coding import BatchCoder
from transforms.runtime.elements import Gather, in_each_window
from transforms.runtime.memory import Budget
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count
from transforms.segments import sizes
from transforms.segments.facts import SegmentFacts, segments_table
from transforms.segments.packs import PackMiner, PackPart, too_many_in_all
from transforms.segments.sizes import MeasureSegments, SegmentPlan

_CELLS_PER_KEY = 1 << 27  # In a user's own pipeline, all blocks of a key may travel as one element.
_LEAST_BYTES_PER_CELL = 2


class MineSegments(beam.PTransform):
    """In: blocks that have segments. Out: an `Answer` of `ArrowBatch`es, whose last table is that of the segments.

    Small segments are packed together, and one worker mines each pack with the core. A large one is put in a window of
    its own, in which `whole`, the graph for one data set, spreads it over all workers. So no step needs a key.
    """

    def __init__(self, query: Query, whole: beam.PTransform, most_bytes: float = math.inf) -> None:
        super().__init__()
        self._query, self._whole, self._most_bytes = query, whole, most_bytes

    def expand(self, blocks: beam.PCollection[BlockSource]) -> Any:
        query, workers = self._query, worker_count(blocks.pipeline)
        budget = Budget.of(blocks.pipeline, query.grouping.memory)
        least_large = min(sizes.LEAST_LARGE_CELLS, sizes.most_small_cells(budget))
        may_spread = self._most_bytes > least_large * _LEAST_BYTES_PER_CELL
        plan = blocks | MeasureSegments() | "Plan" >> beam.Map(_plan, workers, budget, may_spread)
        deal = accumulate(_Dealer, tuple[int, PackPart], beam.pvalue.AsSingleton(plan), workers, BatchCoder())
        packed, large = blocks | "Deal" >> deal.with_notes()

        mine = beam.FlatMap(_mine_pack, PackMiner(query), beam.pvalue.AsSingleton(plan))
        small = packed | GroupBySlot() | "MinePacks" >> mine.with_outputs("rules", "facts", main="itemsets")
        small.itemsets.element_type = small.rules.element_type = ArrowBatch
        small.facts.element_type = SegmentFacts
        found = _Mined((small.itemsets,), (small.rules,), (small.facts,))
        if may_spread:
            spread = large | "Large" >> _MineLarge(self._whole, plan)
            found = _Mined(*(own + more for own, more in zip(found, spread, strict=True)))

        facts = (found.facts,) | "JoinFacts" >> Gather(SegmentFacts.joining, SegmentFacts)
        summary = (facts, plan) | "Summarise" >> Gather(partial(_summarise, query), dict)
        table = segments_table(with_rules=query.rules.wanted)
        segments = facts | "Rows" >> beam.Map(SegmentFacts.rows, table).with_output_types(ArrowBatch)
        tables = [found.itemsets, *([found.rules] if query.rules.wanted else []), (segments,)]
        return Answer(tuple(tables), facts | "Items" >> beam.Map(_frequent_items), (summary,))


class _Mined(NamedTuple):
    itemsets: Parts
    rules: Parts
    facts: Parts


def _plan(measured: sizes.SegmentSizes, workers: int, budget: Budget, may_spread: bool) -> SegmentPlan:
    return SegmentPlan.of(measured, workers, budget, may_spread)


@dataclass(frozen=True)
class _Stored(BlockSource):
    """A block that stays in the job's store until it is read, so that a key's blocks are never all in memory."""

    coder: BatchCoder = field(repr=False)
    handle: bytes

    def coded_by(self, coder: Coder) -> Lists:
        return self.coder.decode(self.handle).coded_by(coder)

    def sampled(self, share: float, seed: int) -> BlockSource:
        return self.coder.decode(self.handle).sampled(share, seed)


class _Dealer(Accumulator):
    """From blocks to `(pack, PackPart)`, and to notes `(segment, key, handle)` for the large segments."""

    def __init__(self, plan: SegmentPlan, workers: int, coder: BatchCoder) -> None:
        self._plan, self._workers, self._coder, self._dealt = plan, workers, coder, Counter[int]()
        self._destinations = np.unique(plan.places, return_inverse=True)

    def add(self, block: Block) -> Iterator[Any]:
        measured, whole = self._plan.sizes, replace(block, keys=None, segments=None)
        numbers = measured.numbers_of(block.segments)
        progress.SEGMENTING.report(len(numbers), total=measured.baskets.sum())
        places, destinations = self._destinations
        for place, rows in zip(places.tolist(), members_of(destinations[numbers], len(places)), strict=True):
            if not len(rows):
                continue
            if place >= 0:
                yield place, PackPart(whole.take(rows), numbers[rows])
                continue
            keys = self._workers * math.ceil(measured.cells[~place] / _CELLS_PER_KEY / self._workers)
            # Bundles start at different keys, so that few blocks in each still reach all workers.
            self._dealt[place] = self._dealt.get(place, secrets.randbelow(keys)) + 1
            yield note((~place, self._dealt[place] % keys, self._coder.encode(whole.take(rows))))

    def flush(self) -> tuple[()]:
        return ()


def _mine_pack(keyed: tuple[int, Iterable[PackPart]], miner: Any, plan: SegmentPlan) -> Iterator[Any]:
    for result in miner.mine(*keyed, plan.sizes):
        yield from map(ArrowBatch, result.itemsets)
        yield from (beam.pvalue.TaggedOutput("rules", ArrowBatch(rows)) for rows in result.rules)
        yield beam.pvalue.TaggedOutput("facts", result.facts)


class _MineLarge(beam.PTransform):
    """In: the notes of `_Dealer`. Out: `_Mined`. Segment `n` has the window that starts at second `n`."""

    def __init__(self, whole: beam.PTransform, plan: beam.PCollection[SegmentPlan]) -> None:
        super().__init__()
        self._whole, self._plan = whole, plan

    def expand(self, stored: beam.PCollection) -> Any:
        # The shuffle brings each window's blocks together, so that a step holds the state of one window at a time.
        blocks = (
            stored
            | "Stamp" >> beam.Map(_stamped).with_output_types(tuple[int, bytes])
            | beam.WindowInto(FixedWindows(1))
            | GroupBySlot()
            | "Ungroup" >> beam.FlatMap(_ungrouped, BatchCoder())
        )
        with in_each_window(
            self._plan | "Starts" >> beam.FlatMap(_starts) | "InWindows" >> beam.WindowInto(FixedWindows(1))
        ):
            answer = blocks | "Whole" >> self._whole
            whole = (answer.summaries, answer.items) | "Describe" >> Gather(_described, SegmentFacts)

        def named(pcoll: beam.PCollection, label: str, step: Callable[..., Any], kind: type) -> beam.PCollection:
            own = pcoll | label >> beam.Map(step, plan=beam.pvalue.AsSingleton(self._plan)).with_output_types(kind)
            return own | f"Join{label}" >> beam.WindowInto(GlobalWindows())

        itemsets, rules = (
            tuple(named(part, f"Name{table}Part{number}", _named_rows, ArrowBatch) for number, part in enumerate(parts))
            for table, parts in enumerate([*answer.tables, ()][:2])
        )
        return _Mined(itemsets, rules, (named(whole, "NameFacts", _named_facts, SegmentFacts),))


def _starts(plan: SegmentPlan) -> Iterator[Any]:
    yield from (TimestampedValue(0, segment) for segment in np.flatnonzero(plan.places < 0).tolist())


def _stamped(stored: Any) -> Any:
    segment, key, handle = stored
    return TimestampedValue((key, handle), segment)


def _ungrouped(keyed: tuple[int, Iterable[bytes]], coder: Any) -> Iterator[BlockSource]:
    yield from (_Stored(coder, handle) for handle in keyed[1])


def _segment_of(window: Any, plan: SegmentPlan) -> str:
    return plan.sizes.names[int(window.start)].as_py()


def _named_rows(batch: Any, window: Any = beam.DoFn.WindowParam, plan: Any = None) -> Any:
    return ArrowBatch(with_segments(batch.to_arrow(), _segment_of(window, plan)))


def _described(summaries: list[Summary], vocabularies: list[Vocabulary]) -> SegmentFacts:
    summary = {key: value for part in summaries for key, value in part.items()}
    return SegmentFacts.of_one("", summary, vocabularies[0].names)


def _named_facts(facts: Any, window: Any = beam.DoFn.WindowParam, plan: Any = None) -> Any:
    return replace(facts, segments=text.strings([_segment_of(window, plan)]))


def _frequent_items(facts: SegmentFacts) -> ItemNames:
    return ItemNames(facts.items, int(facts.columns["baskets"].sum()))


def _summarise(query: Query, joined: list[SegmentFacts], plans: list[SegmentPlan]) -> Summary:
    """Also gives the warnings that each small segment has held back."""
    summary, selection = joined[0].totals(with_rules=query.rules.wanted), query.selection
    for table in query.tables:
        if 0 < selection.max_results < summary[table.name] and not selection.count_only:
            raise TooManyResultsError(too_many_in_all(table.name, selection.max_results))
    items = _frequent_items(joined[0])
    warn_of([*lookalikes_among(text.from_arrow(items.names), np.ones(len(items), bool))])
    warn_of_unknown_items(query.rules.named_items, items)
    return summary | {"route": "segments", "large_segments": int((plans[0].places < 0).sum()), "groups": []}
