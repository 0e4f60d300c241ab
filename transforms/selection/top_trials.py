"""`top_k`: trial searches that find how far the threshold must fall.

A search that only raises its threshold first wades through countless rare itemsets, and one that lowers it step by step
repeats itself. So a sample of the classes takes the steps, and its guess is then tried on all of them.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np

from transforms.eclat.eclat_per_group import GroupReport, limits_for, with_reports
from transforms.eclat.group_tid_lists import TidListGroup
from transforms.eclat.plan import Plan
from transforms.eclat.redistribute import Redistributed
from transforms.kernels.families import Families
from transforms.kernels.search import Search
from transforms.options import Selection
from transforms.results.found import Found
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import progress
from transforms.runtime.coding import batch_element
from transforms.runtime.scope import Cancellation
from transforms.selection.top_pool import Histogram, Pool

# Results grow at least about as fast as this power of the threshold falls. A step that overshoots is cut short.
_GROWTH = 2.0
_STEPS = 1.15, 2.5
# A guess that finds too many costs less than one that must be tried again.
_MARGIN = 1.25


class Tried(NamedTuple):
    """PCollections of each group's last `Trial`, and of its `Histogram`."""

    trials: beam.PCollection
    histograms: beam.PCollection


def try_thresholds(redistributed: Redistributed, selection: Selection) -> Tried:
    """Goes on until the groups have found k itemsets between them, or all that there are."""
    search, groups, every = TopSearch(selection), redistributed.groups, beam.pvalue.AsList
    estimates = groups | "Sample" >> beam.Map(search.sample, beam.pvalue.AsSingleton(redistributed.plan))
    trials = groups | "TryGuess" >> beam.Map(search.try_guess, every(estimates))
    trials = trials | "TryLower" >> beam.Map(search.try_lower, every(trials | "Guessed" >> beam.Map(_histogram_of)))
    return Tried(trials, trials | "Lowered" >> beam.Map(_histogram_of))


def top_per_group(redistributed: Redistributed, selection: Selection) -> Found:
    """In place of `EclatPerGroup`: the itemsets of each group that could be among the top."""
    trials, histograms = try_thresholds(redistributed, selection)
    return with_reports(
        trials, "TopPerGroup", beam.FlatMap(TopSearch(selection).finish, beam.pvalue.AsList(histograms))
    )


@batch_element
@dataclass(frozen=True, eq=False)
class Trial:
    """`found` holds whatever of the group reaches `threshold` and could be among the top."""

    group: TidListGroup
    threshold: int
    found: list[Families]
    histogram: Histogram
    seconds: float


def _histogram_of(trial: Trial) -> Histogram:
    return trial.histogram


def _with_tasks(group: TidListGroup, kept: slice) -> TidListGroup:
    classes = [some._replace(tasks=some.tasks[kept].copy()) for some in group.classes if len(some.tasks[kept])]
    return replace(group, classes=classes)


def _share_of(itemsets: float, groups: int) -> int:
    """More than an even share, since groups are uneven, and the more so the more they are."""
    return math.ceil(itemsets * (1 + 0.4 * math.log2(groups)) / groups)


@dataclass(frozen=True)
class TopSearch:
    """The steps that one group takes. Its classes must be whole."""

    selection: Selection
    cancellation: Cancellation = field(default_factory=Cancellation)

    @property
    def k(self) -> int:
        return self.selection.top_k or 0

    def sample(self, group: TidListGroup, plan: Plan) -> Histogram:
        """An estimate of the group's histogram."""
        progress.BOUNDING.report()
        prefixes = group.assignment.prefixes
        stride = math.isqrt(len(prefixes))
        wanted = _share_of(_MARGIN * self.k / stride, len(plan.tasks))
        some = _with_tasks(group, slice(stride // 2, None, stride))
        found = self.descend(some, int(plan.vocabulary.counts[prefixes.max()]), wanted=wanted, most=wanted).histogram
        return Histogram(found.counts, found.sizes * stride)

    def try_guess(self, group: TidListGroup, estimates: list[Histogram]) -> Trial:
        return self._try(group, Histogram.merging(estimates).count_of(_MARGIN * self.k), self.k, self._searches(group))

    def try_lower(self, trial: Trial, histograms: list[Histogram]) -> Trial:
        """Does nothing unless the guess was too high."""
        missing, found = self.k - Histogram.merging(histograms).size, trial.histogram.size
        if missing <= 0 or trial.threshold == trial.group.min_count:
            return trial
        wanted = min(found + _share_of(missing, len(histograms)), self.k)
        lower = self.descend(trial.group, trial.threshold, found=found, wanted=wanted, most=self.k)
        return replace(lower, seconds=trial.seconds + lower.seconds)

    def finish(self, trial: Trial, histograms: list[Histogram]) -> Iterator[Any]:
        report = GroupReport(trial.group, started=time.perf_counter() - trial.seconds)
        return report.after(self.best(trial, Histogram.merging(histograms).count_of(self.k), report.tally))

    def best(self, trial: Trial, threshold: int, tally: Counter[int]) -> Iterator[ItemsetBatch]:
        """Given a `threshold` that k itemsets reach. It searches again only if the trial did not go that low."""
        progress.MINING.report()
        group = trial.group
        pool = Pool(self.k, limits_for(group, self.selection).raised_to(threshold), group.vocabulary)
        if trial.threshold <= max(threshold, group.min_count):
            for families in trial.found:
                pool.add(families)
        else:
            pool.fill(self._searches(group), self.cancellation)
        for batch in self.cancellation.while_wanted(pool.best()):
            tally.update(batch.by_length())
            yield batch

    def descend(self, group: TidListGroup, threshold: int, *, found: int = 0, wanted: int, most: int) -> Trial:
        """Tries ever lower thresholds, from one at which the group has `found` itemsets, until it has `wanted`."""
        searches, growth, started = self._searches(group), _GROWTH, time.perf_counter()
        while True:
            step = np.clip((wanted / max(found, 0.1)) ** (1 / growth), *_STEPS)
            trial = self._try(group, int(threshold / step), most, searches)
            if found:
                growth = max(_GROWTH, math.log(max(trial.histogram.size / found, 1), step))
            threshold, found = trial.threshold, trial.histogram.size
            if found >= wanted or threshold == group.min_count:
                return replace(trial, seconds=time.perf_counter() - started)

    def _searches(self, group: TidListGroup) -> list[Search]:
        """From the commonest items on, whose classes are the smallest and raise the threshold the most."""
        limits = limits_for(group, self.selection)
        return [classes.search(limits) for classes in reversed(_with_tasks(group, slice(None, None, -1)).classes)]

    def _try(self, group: TidListGroup, threshold: int, most: int, searches: Sequence[Search]) -> Trial:
        threshold, started = max(threshold, group.min_count), time.perf_counter()
        pool = Pool(most, limits_for(group, self.selection).raised_to(threshold), group.vocabulary)
        pool.fill(searches, self.cancellation)
        return Trial(group, threshold, pool.parts, pool.histogram, time.perf_counter() - started)
