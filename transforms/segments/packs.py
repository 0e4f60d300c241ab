"""Mines a pack of small segments with the core. Those that have one threshold are mined together, in one search."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from transforms import core, text
from transforms.counting.blocks import Block, compact
from transforms.counting.vocabulary import SegmentedVocabulary
from transforms.errors import TooManyResultsError, quoted
from transforms.kernels.arrays import Lists, Texts, narrowed, offsets_of, run_starts
from transforms.kernels.baskets import numbered_by_segment, recode, without_absent
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.grouping import dealt
from transforms.options import Selection, Threshold
from transforms.query import Query
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import ArrowBatch, with_segments
from transforms.rules.batches import RuleBatch
from transforms.runtime import progress
from transforms.runtime.coding import shuffled_element
from transforms.runtime.scope import Cancellation
from transforms.runtime.totals import SharedTotal
from transforms.segments.facts import SegmentFacts
from transforms.segments.sizes import CELLS_PER_RUN, SegmentSizes

MOST_RESULTS_UNCOUNTED = 1 << 22  # The core holds its results, so more than these are first counted, which is cheap.
_ROWS_PER_BATCH = 1 << 16


@shuffled_element
@dataclass(frozen=True, eq=False)
class PackPart:
    """Baskets, and the number of each one's segment."""

    block: Block
    segments: np.ndarray


class PackResult(NamedTuple):
    """Rows that have the column of segments."""

    itemsets: list[pa.RecordBatch]
    rules: list[pa.RecordBatch]
    facts: SegmentFacts


@dataclass(frozen=True)
class _Pack:
    """Segment `numbers[i]` has the baskets from `bounds[i]` to `bounds[i + 1]`."""

    baskets: Lists
    names: Texts
    numbers: np.ndarray
    bounds: np.ndarray
    sizes: SegmentSizes

    @classmethod
    def of(cls, parts: list[PackPart], sizes: SegmentSizes) -> _Pack:
        names, segments = Dictionary(), np.concatenate([part.segments for part in parts])
        baskets = Lists.joining([part.block.coded_by(names.add) for part in parts])
        offsets, (order,) = dealt(segments, len(sizes), np.arange(len(segments), dtype=np.int32))
        numbers = np.flatnonzero(np.diff(offsets))
        return cls(baskets.take(order), names.texts, numbers, np.append(offsets[numbers], len(order)), sizes)

    def part(self, first: int, stop: int) -> _Pack:
        bounds = self.bounds[first : stop + 1]
        offsets = self.baskets.offsets[bounds[0] : bounds[-1] + 1]
        baskets = Lists(offsets - offsets[0], self.baskets.values[offsets[0] : offsets[-1]])
        return replace(self, baskets=baskets, numbers=self.numbers[first:stop], bounds=bounds - bounds[0])

    @property
    def segments(self) -> pa.Array:
        return self.sizes.names.take(self.numbers)


@dataclass(frozen=True)
class PackMiner:
    query: Query
    cancellation: Cancellation = field(default_factory=Cancellation)
    totals: tuple[SharedTotal, SharedTotal] = field(default_factory=lambda: (SharedTotal(), SharedTotal()))

    def mine(self, number: int, parts: Iterable[PackPart], sizes: SegmentSizes) -> Iterator[PackResult]:
        """Small results are joined, since each batch has a cost of its own when it is written."""
        held: list[PackResult] = []
        found, all_cells = np.zeros(2, object), sizes.cells.sum()
        for run, result in self.cancellation.while_wanted(self._results(_Pack.of(list(parts), sizes))):
            own = [sum(result.facts.columns[name].tolist()) for name in ("itemsets", "rules")]
            progress.MINING.report(sizes.cells[run.numbers].sum(), total=all_cells, found=own[0])
            found += own
            self._check_total(number, found, run)
            held.append(result)
            if len(held) > 256 or sum(len(rows) for one in held for rows in one.itemsets + one.rules) > _ROWS_PER_BATCH:
                yield _joined(held)
                held = []
        if held:
            yield _joined(held)

    def _results(self, pack: _Pack) -> Iterator[tuple[_Pack, PackResult]]:
        selection = self.query.selection
        min_counts = self.query.threshold.counts_among(np.diff(pack.bounds))
        cells = offsets_of(pack.sizes.cells[pack.numbers])[:-1]
        starts = np.union1d(run_starts(min_counts), run_starts(cells // CELLS_PER_RUN))
        for first, stop in pairwise([*starts, len(min_counts)]):
            run, result = pack.part(first, stop), None
            # The top k has a threshold for each segment, and required items leave each with baskets of its own.
            if stop - first > 1 and not selection.top_k and not selection.required:
                with contextlib.suppress(TooManyResultsError), progress.unreported():
                    result = self._together(run, int(min_counts[first]))
            if result:
                yield run, result
            else:
                for at in range(stop - first):
                    one = run.part(at, at + 1)
                    yield one, self._alone(one)

    def _capped(self) -> Query:
        most = min(self.query.selection.max_results or MOST_RESULTS_UNCOUNTED, MOST_RESULTS_UNCOUNTED)
        return replace(self.query, selection=replace(self.query.selection, max_results=most, count_only=False))

    def _alone(self, one: _Pack) -> PackResult:
        codes, names = compact(one.baskets.values, one.names)
        blocks, segment = [Block(Lists(one.baskets.offsets, codes), names)], one.segments[0].as_py()
        try:
            with progress.unreported():
                found = self._mined(blocks)
        except TooManyResultsError as error:
            raise self._refusal(one, str(error)) from None
        itemsets, rules = ([with_segments(batch.to_arrow(), segment) for batch in batches] for batches in found[:2])
        return PackResult(itemsets, rules, SegmentFacts.of_one(segment, found.summary, found.vocabulary.names))

    def _mined(self, blocks: list[Block]) -> core.CoreResult:
        query = self.query
        if not query.selection.count_only and not query.selection.top_k:
            with contextlib.suppress(TooManyResultsError):
                return core.mine(blocks, self._capped(), self.cancellation)
            listed = query.selection.for_rules if query.rules.wanted else query.selection
            if listed.lists_every_subset:
                counting = _Counting.among(listed.as_dict() | {"count_only": True})
                core.mine(blocks, Query(query.threshold, counting), self.cancellation)
        return core.mine(blocks, query, self.cancellation)

    def _together(self, run: _Pack, min_count: int) -> PackResult:
        """An item has a rank in each segment, so that the search sees nothing in common between segments."""
        baskets = np.diff(run.bounds)
        numbers, items, segments, counts = numbered_by_segment(run.baskets, run.bounds, run.names.size)
        frequent = np.flatnonzero(counts >= min_count)
        order = frequent[np.argsort(narrowed(counts[frequent]), kind="stable")]
        ranks = np.full(len(counts), -1, np.int32)
        ranks[order] = np.arange(len(order))
        recode(numbers, ranks, numbers)
        vocabulary = SegmentedVocabulary(
            text.to_arrow(run.names).take(items[order]),
            run.baskets.size,
            counts[order].astype(np.int64),
            min_count,
            int(counts.max(initial=0)),
            segments=pa.DictionaryArray.from_arrays(segments[order], run.segments.cast(pa.string())),
            segment_baskets=baskets[segments[order]].astype(np.int64),
        )
        ranked = core.RankedBaskets(without_absent(Lists(run.baskets.offsets, numbers)), vocabulary)
        found = core.mine(ranked, replace(self._capped(), threshold=Threshold(min_count=min_count)), self.cancellation)
        tables = [[segmented(replace(batch, vocabulary=vocabulary)).rows for batch in batches] for batches in found[:2]]
        columns = {"baskets": baskets, "min_count": np.full(len(baskets), min_count)}
        for name, batches in zip(("itemsets", "rules"), tables, strict=True):
            places = np.concatenate([np.empty(0, np.int32), *(rows[0].indices for rows in batches)])
            columns[name] = np.bincount(places, minlength=len(baskets))
        facts = replace(
            SegmentFacts.of_one("", found.summary, vocabulary.names), segments=run.segments, columns=columns
        )
        return PackResult([], [], facts) if self.query.selection.count_only else PackResult(tables[0], tables[1], facts)

    def _check_total(self, pack: int, found: np.ndarray, run: _Pack) -> None:
        selection = self.query.selection
        for name, total, own in zip(("itemsets", "rules"), self.totals, found, strict=True):
            if 0 < selection.max_results < total.including(pack, own) and not selection.count_only:
                raise self._refusal(run, too_many_in_all(name, selection.max_results))

    def _refusal(self, run: _Pack, message: str) -> TooManyResultsError:
        baskets, name = int(run.bounds[1]), run.segments[0].as_py().partition("\0")[0]
        return TooManyResultsError(
            f"In the segment {quoted(name)}, the threshold is a count of {self.query.threshold.count_among(baskets):,} "
            f"among {baskets:,} baskets. --min_count sets a floor under that for every segment. {message}"
        )


class _Counting(Selection):
    """Counts without listing, and still refuses too many."""

    def check_size(self, itemsets: int) -> None:
        Selection(max_results=self.max_results).check_size(itemsets)

    def check_subsets(self, length: int) -> None:
        Selection.among(self.as_dict() | {"count_only": False}).check_subsets(length)


def too_many_in_all(table: str, limit: int) -> str:
    return (
        f"The segments have more than {limit:,} {table} between them, the limit that --max_results sets. Raise "
        "--min_count or --min_support, or lift the limit with --max_results 0."
    )


def segmented(batch: ItemsetBatch | RuleBatch) -> ArrowBatch:
    """For a batch that has a `SegmentedVocabulary`."""
    assert isinstance(batch.vocabulary, SegmentedVocabulary)
    lists = batch.items if isinstance(batch, ItemsetBatch) else batch.rules.consequents
    return ArrowBatch(with_segments(batch.to_arrow(), batch.vocabulary.segments_of(lists)))


def _joined(results: list[PackResult]) -> PackResult:
    def joined(batches: list[pa.RecordBatch]) -> list[pa.RecordBatch]:
        small = [rows for rows in batches if 0 < len(rows) < _ROWS_PER_BATCH]
        return [rows for rows in batches if len(rows) >= _ROWS_PER_BATCH] + (
            [pa.concat_batches(small)] if small else []
        )

    itemsets, rules, facts = zip(*results, strict=True)
    return PackResult(joined([*chain(*itemsets)]), joined([*chain(*rules)]), SegmentFacts.joining(facts))
