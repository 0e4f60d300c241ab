"""The reduce side of the paper's last step: Bottom-Up on each class of a group."""

import math
import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import apache_beam as beam

from transforms.eclat.group_tid_lists import TidListGroup
from transforms.errors import UserError
from transforms.kernels.families import count_by_length, expand
from transforms.kernels.targets import TARGETS, Limits
from transforms.option_types import split_options
from transforms.options import Selection
from transforms.results.found import Found, Summary
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import progress
from transforms.runtime.scope import Cancellation
from transforms.runtime.totals import SharedTotal


class EclatPerGroup(beam.PTransform):
    """In: `TidListGroup`. Out: `ItemsetBatch`, of every frequent itemset of two items or more.

    Takes `min_length`, `max_length`, `count_only` and `max_results`. It stops as soon as the groups of one process are
    known to pass `max_results` between them. A miner that has prepared the groups for a target gives its `Selection`.
    """

    def __init__(self, prepared: Selection | None = None, /, **options: Any) -> None:
        super().__init__()
        (selection,) = split_options(options, Selection)
        if not selection.is_plain:
            raise UserError(
                "target, top_k and require_item need steps before and after this one. Give them to MREclat."
            )
        self._selection, self._with_reports = prepared or selection, False

    def with_reports(self) -> Self:
        """Makes the output a `Found`, which also says what each group found and took."""
        self._with_reports = True
        return self

    def expand(self, groups: beam.PCollection[TidListGroup]) -> Any:
        found = with_reports(groups, "BottomUp", beam.FlatMap(BottomUp(self._selection).with_report))
        return found if self._with_reports else found.batches[0]


@dataclass
class GroupReport:
    """What mining one group has found so far. Its time includes the steps fused behind it, such as writing."""

    group: TidListGroup
    tally: Counter[int] = field(default_factory=Counter)
    started: float = field(default_factory=time.perf_counter)

    def described(self) -> Summary:
        return {
            "group": self.group.number,
            "predicted_weight": round(self.group.assignment.weight, 3),
            "shuffled_bytes": self.group.shuffled_bytes,
            "itemsets": self.tally.total(),
            "seconds": round(time.perf_counter() - self.started, 4),
            "worker": f"{socket.gethostname()}/{os.getpid()}/{threading.get_native_id()}",
        }

    def after(self, batches: Iterable[ItemsetBatch]) -> Iterator[Any]:
        """The outputs that `with_reports` expects."""
        yield from batches
        yield beam.pvalue.TaggedOutput("reports", (self.tally, self.described()))


def with_reports(source: beam.PCollection, label: str, step: beam.ParDo) -> Found:
    """Applies a step that gives `GroupReport.after` its batches."""
    outputs = source | label >> step.with_outputs("reports", main="batches")
    outputs.batches.element_type, outputs.reports.element_type = ItemsetBatch, Any
    return Found((outputs.batches,), (outputs.reports | beam.Keys(),), (outputs.reports | beam.Values(),))


def limits_for(group: TidListGroup, selection: Selection) -> Limits:
    """Single items are known without a search, unless it takes one to tell whether they are closed or maximal."""
    shortest = max(selection.min_length, 1 if selection.needs_whole_baskets else 2)
    return Limits(group.min_count, shortest, selection.longest, TARGETS.index(selection.target))


@dataclass(frozen=True)
class BottomUp:
    """The paper's Bottom-Up over all classes of a group."""

    selection: Selection
    cancellation: Cancellation = field(default_factory=Cancellation)
    total: SharedTotal = field(default_factory=SharedTotal)
    stage: progress.Stage = progress.MINING

    def with_report(self, group: TidListGroup) -> Iterator[Any]:
        report = GroupReport(group)
        return report.after(self.mine(group, report.tally))

    def mine(self, group: TidListGroup, tally: Counter[int]) -> Iterator[ItemsetBatch]:
        """Adds the itemsets to `tally`, also if they are only counted."""
        selection, limits, meter = self.selection, limits_for(group, self.selection), progress.Meter(self.stage)
        limits = limits._replace(count_only=selection.count_only)
        # A candidate from rows is checked against subsets that any class may hold.
        are_decided = selection.target == "generators" and group.has_only_bitmaps
        for classes in group.classes if limits.min_length <= limits.max_length else ():
            for families in self.cancellation.while_wanted(search := classes.search(limits)):
                selection.check_subsets(int(families.items.lengths.max(initial=0)))
                tally.update(found := count_by_length(families, *limits.lengths) + search.unlisted())
                self.stage.report(found=found.total())
                selection.check_size(self.total.including(group.number, tally.total()))
                meter.reach(group.assignment.share_before(search.prefix))
                listed = () if selection.count_only else expand(families, *limits.lengths)
                for items, counts in self.cancellation.while_wanted(listed):
                    yield ItemsetBatch(group.vocabulary, items, counts, are_decided)
        meter.reach(group.assignment.share_before(math.inf))
