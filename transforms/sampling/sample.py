"""Decides whether to sample and how much, draws the sample, and lowers the threshold for it."""

import math
import secrets
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from transforms import core, text
from transforms.counting.blocks import Block, BlockSource
from transforms.counting.layout import Layout
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import TooManyResultsError
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.baskets import TALLY, count_baskets
from transforms.options import Selection, Threshold
from transforms.query import Query
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, note
from transforms.runtime.coding import batch_element
from transforms.runtime.memory import Budget
from transforms.runtime.spilling import pickled

# The chance that the sample misses one itemset that is just frequent. A miss costs time, and never changes the result.
MISS_CHANCE = 1e-8
# How often the sample should hold such an itemset. The fewer, the more it must propose in vain.
WANTED_COUNT, LEAST_COUNT = 400, 100
_USUAL_SHARE, _MOST_SHARE = 1 / 16, 1 / 3
_MOST_DIRECT_BYTES = 600 << 20
_SAMPLE_CELLS = 1 << 20, 1 << 27  # The least and the most that any budget allows.
_CELLS_PER_BLOCK = 1 << 20


def most_direct_bytes(budget: Budget) -> int:
    """Past this size of the ranked baskets, mining all of them at once would spill, and a sample is quicker."""
    return min(budget.for_data // 12, _MOST_DIRECT_BYTES)


def lowered(expected: float) -> int:
    """A count that an itemset with this expected count all but surely reaches in the sample, by Chernoff's bound."""
    return max(1, math.ceil(expected - math.sqrt(-2 * expected * math.log(MISS_CHANCE))))


@batch_element
@dataclass(frozen=True, eq=False)
class SamplePlan:
    """Each basket is drawn with probability `share`, and cut to the items of `vocabulary`."""

    vocabulary: Vocabulary
    share: float


@batch_element
@dataclass(frozen=True, eq=False)
class SampleCounts:
    """Some `baskets` of the sample hold the item of each of `ranks` so many times."""

    ranks: np.ndarray
    counts: np.ndarray
    baskets: int


@dataclass(frozen=True)
class Sampling:
    selection: Selection
    budget: Budget
    salt: int = field(default_factory=lambda: secrets.randbits(32))  # So that running a job again draws anew.

    @property
    def finds_threshold(self) -> bool:
        """What is maximal depends on the user's threshold, so there the top k cannot raise it."""
        return bool(self.selection.top_k) and self.selection.target != "maximal"

    def plan(self, vocabulary: Vocabulary) -> Iterator[SamplePlan]:
        """Gives nothing if all baskets can be mined at once, or if the threshold is too low for a sample that fits."""
        if Layout(vocabulary, self.selection.needs_whole_baskets).ranked_bytes <= most_direct_bytes(self.budget):
            return
        most_cells = np.clip(self.budget.for_data // 32, *_SAMPLE_CELLS)
        fitting = most_cells / (vocabulary.counts.sum() + vocabulary.baskets)
        share = float(min(max(_USUAL_SHARE, WANTED_COUNT / vocabulary.min_count), fitting, _MOST_SHARE))
        if self.finds_threshold or share * vocabulary.min_count >= LEAST_COUNT:
            yield SamplePlan(vocabulary, share)

    def vocabulary_of(
        self, vocabulary: Vocabulary, plans: list[SamplePlan], parts: list[SampleCounts], blocks: list[Block]
    ) -> Vocabulary:
        """The sample's own, at its lowered threshold. It is empty if there is no sample, or if that cannot serve."""
        expected = plans[0].share * vocabulary.min_count if plans else 0
        if plans and self.finds_threshold:
            expected = max(expected, self._kth_count(blocks, lowered(expected)))
        if expected < LEAST_COUNT:
            return vocabulary.commonest(0)
        counts = np.zeros(len(vocabulary), np.int64)
        for part in parts:
            counts[part.ranks] += part.counts
        return Vocabulary.ranking(vocabulary.names, counts, sum(part.baskets for part in parts), lowered(expected))

    def _kth_count(self, blocks: list[Block], least: int) -> int:
        threshold = Threshold(min_count=max(least, LEAST_COUNT - 1))
        try:
            with progress.unreported():
                return core.mine(blocks, Query(threshold, replace(self.selection, count_only=True))).summary[
                    "min_count"
                ]
        except TooManyResultsError:
            return 0


class Sampler(Accumulator):
    """From blocks to those of the sample, and to notes of their `SampleCounts`. With no plan, it reads nothing."""

    def __init__(self, plans: list[SamplePlan], salt: int) -> None:
        self._plans, self._salt = plans, salt
        self._held: list[Lists] = []

    def add(self, source: BlockSource) -> None:
        for plan in self._plans:
            # A step that is tried again must draw the same baskets, since their counts may already be in use.
            seed = self._salt << 32 | zlib.crc32(pickled(source))
            baskets = source.sampled(plan.share, seed).coded_by(plan.vocabulary.dictionary.find)
            progress.SAMPLING.report(baskets.size, total=plan.share * plan.vocabulary.baskets)
            self._held.append(Lists(baskets.offsets, baskets.values.copy()))
            self.is_full = sum(held.size + len(held.values) for held in self._held) >= _CELLS_PER_BLOCK

    def flush(self) -> Iterator[Any]:
        if not self._held:
            return
        baskets, names = Lists.joining(self._held), self._plans[0].vocabulary.names
        tallies = np.zeros(len(names), TALLY)
        count_baskets(baskets, 0, tallies)
        is_used = tallies["count"] > 0
        codes = narrowed(np.cumsum(is_used) - 1)[baskets.values]
        yield Block(Lists(baskets.offsets, codes), text.from_arrow(names.filter(is_used)))
        yield note(SampleCounts(np.flatnonzero(is_used), tallies["count"][is_used], baskets.size))
