"""`top_k`: trial searches that find how far the threshold must fall.

A search that only raises its threshold first wades through countless rare itemsets, and one that lowers it step by step
repeats itself. So a sample of the classes takes the steps, and its guess is then tried on all of them.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import apache_beam as beam
import numpy as np

from transforms.eclat.eclat_per_group import limits_for
from transforms.eclat.group_tid_lists import TidListGroup
from transforms.eclat.plan import Plan
from transforms.kernels.families import Families
from transforms.kernels.search import Search
from transforms.options import Selection
from transforms.runtime import progress
from transforms.runtime.coding import Run, batch_element
from transforms.selection.top import Pool, Tally

# Results grow at least about as fast as this power of the threshold falls. A step that overshoots is cut short.
_GROWTH = 2.0
_STEPS = 1.15, 2.5
# A guess that finds too many costs less than one that must be tried again.
_MARGIN = 1.25


class BoundByTrials(beam.PTransform):
    """In and out: `TidListGroup`, given a bar that k itemsets reach between all the groups.

    A group whose last trial went as low as the bar keeps what that found in place of its classes.
    """

    def __init__(self, plan: beam.PCollection[Plan], selection: Selection) -> None:
        super().__init__()
        self._plan, self._trials = plan, _Trials(selection, selection.top_k or 0, Run())

    def expand(self, groups: beam.PCollection[TidListGroup]) -> beam.PCollection[TidListGroup]:
        trials, every = self._trials, beam.pvalue.AsList
        estimates = groups | "Sample" >> beam.Map(trials.sample, beam.pvalue.AsSingleton(self._plan))
        tried = groups | "TryGuess" >> beam.Map(trials.try_guess, every(estimates))
        tried = tried | "TryLower" >> beam.Map(trials.try_lower, every(tried | "Tally" >> beam.Map(_tally_of)))
        return tried | "SetBar" >> beam.Map(trials.set_bar, every(tried | "TallyLower" >> beam.Map(_tally_of)))


@batch_element
@dataclass(frozen=True, eq=False)
class _Trial:
    """`found` holds whatever of the group reaches `floor` and could be among the top."""

    group: TidListGroup
    floor: int
    found: list[Families]
    tally: Tally


def _tally_of(trial: _Trial) -> Tally:
    return trial.tally


@dataclass(frozen=True)
class _Trials:
    selection: Selection
    k: int
    run: Run

    def sample(self, group: TidListGroup, plan: Plan) -> Tally:
        """An estimate of the group's tally."""
        progress.BOUNDING.report()
        prefixes = plan.tasks[group.number]["prefix"]
        stride = math.isqrt(len(prefixes))
        wanted = self._share_of(_MARGIN * self.k / stride, len(plan.tasks))
        start = int(group.vocabulary.counts[prefixes.max()])
        tally = self._descend(group.sampled(stride), start, found=0, wanted=wanted, most=wanted).tally
        return Tally(tally.counts, tally.sizes * stride)

    def try_guess(self, group: TidListGroup, estimates: list[Tally]) -> _Trial:
        return self._try(group, Tally.merging(estimates).count_of(_MARGIN * self.k), self.k)

    def try_lower(self, trial: _Trial, tallies: list[Tally]) -> _Trial:
        """Does nothing unless the guess was too high."""
        missing, found = self.k - Tally.merging(tallies).size, trial.tally.size
        if missing <= 0 or trial.floor == trial.group.vocabulary.min_count:
            return trial
        wanted = min(found + self._share_of(missing, len(tallies)), self.k)
        return self._descend(trial.group, trial.floor, found=found, wanted=wanted, most=self.k)

    def set_bar(self, trial: _Trial, tallies: list[Tally]) -> TidListGroup:
        group = replace(trial.group, bar=Tally.merging(tallies).count_of(self.k))
        is_settled = trial.floor <= max(group.bar, group.vocabulary.min_count)
        return replace(group, classes=[], found=trial.found) if is_settled else group

    @staticmethod
    def _share_of(itemsets: float, groups: int) -> int:
        """More than an even share, since groups are uneven, and the more so the more they are."""
        return math.ceil(itemsets * (1 + 0.4 * math.log2(groups)) / groups)

    def _descend(self, group: TidListGroup, bar: int, *, found: int, wanted: int, most: int) -> _Trial:
        """Tries ever lower bars, from one at which the group has `found` itemsets, until it has `wanted`."""
        searches = group.searches_from_commonest(limits_for(group, self.selection))
        growth = _GROWTH
        while True:
            step = np.clip((wanted / max(found, 0.1)) ** (1 / growth), *_STEPS)
            trial = self._try(group, int(bar / step), most, searches)
            if found:
                growth = max(_GROWTH, math.log(max(trial.tally.size / found, 1), step))
            group, bar, found = trial.group, trial.floor, trial.tally.size
            if found >= wanted or bar == group.vocabulary.min_count:
                return trial

    def _try(self, group: TidListGroup, bar: int, most: int, searches: Sequence[Search] = ()) -> _Trial:
        floor, limits = max(bar, group.vocabulary.min_count), limits_for(group, self.selection)
        pool, started = Pool(most, limits.raised_to(floor), group.vocabulary), time.perf_counter()
        pool.fill(searches or group.searches_from_commonest(limits), self.run)
        group = replace(group, trial_seconds=group.trial_seconds + time.perf_counter() - started)
        return _Trial(group, floor, pool.parts, pool.tally)
