"""The reduce side of the paper's last step: Bottom-Up on each class of a group."""

import os
import socket
import threading
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import apache_beam as beam

from transforms.eclat.group_tid_lists import TidListGroup
from transforms.errors import UserError
from transforms.kernels.families import count_by_length, expand
from transforms.kernels.targets import TARGETS, Limits
from transforms.option_types import split_options
from transforms.options import Selection
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import progress
from transforms.runtime.coding import Run
from transforms.selection.top import Pool

_REPORTS = "reports"


@dataclass(frozen=True)
class GroupReport:
    """What mining one group found and took. `seconds` includes the steps fused behind it, such as writing."""

    group: int
    weight: float
    shuffled_bytes: int
    seconds: float
    worker: str
    itemsets_by_length: Counter[int]

    def described(self) -> dict[str, Any]:
        return {
            "group": self.group,
            "predicted_weight": round(self.weight, 3),
            "shuffled_bytes": self.shuffled_bytes,
            "itemsets": self.itemsets_by_length.total(),
            "seconds": round(self.seconds, 4),
            "worker": self.worker,
        }


class EclatPerGroup(beam.PTransform):
    """In: `TidListGroup`. Out: `ItemsetBatch`, of every frequent itemset of two items or more.

    Takes `min_length`, `max_length`, `count_only` and `max_results`. A group stops as soon as it alone is known to
    pass `max_results`.
    """

    def __init__(self, **selection: Any) -> None:
        super().__init__()
        self._selection, self._with_reports = *split_options(selection, Selection), False
        if not self._selection.is_plain:
            raise UserError(
                "target, top_k and require_item need steps before and after this one. Give them to MREclat."
            )

    @classmethod
    def selecting(cls, selection: Selection) -> Self:
        """With any selection, for a composite that has prepared the groups for it and will finish the result."""
        transform = cls()
        transform._selection = selection
        return transform

    def with_reports(self) -> Self:
        """Makes the output a pair: the batches, and a `GroupReport` for each group."""
        self._with_reports = True
        return self

    def expand(self, groups: beam.PCollection[TidListGroup]) -> Any:
        mined = groups | "BottomUp" >> beam.FlatMap(_bottom_up, self._selection, Run()).with_outputs(
            _REPORTS, main="found"
        )
        mined.found.element_type, mined.reports.element_type = ItemsetBatch, Any
        return (mined.found, mined.reports) if self._with_reports else mined.found


def limits_for(group: TidListGroup, selection: Selection) -> Limits:
    """In the search's terms, which leave out the required items."""
    required = len(group.vocabulary.required)
    shortest = 1 if selection.needs_whole_baskets else group.min_length
    lengths = max(selection.min_length - required, shortest), selection.longest - required
    return Limits(group.vocabulary.min_count, *lengths, TARGETS.index(selection.target)).raised_to(group.bar)


def _every_itemset(
    group: TidListGroup, selection: Selection, limits: Limits, tally: Counter[int], run: Run
) -> Iterator[ItemsetBatch]:
    required, meter = len(group.vocabulary.required), progress.Meter(progress.MINING)
    for classes in group.classes:
        for families in run.while_wanted(classes.search(limits)):
            selection.check_subsets(int(families.items.lengths.max(initial=0)), required)
            for length, count in count_by_length(families, limits.min_length, limits.max_length).items():
                tally[length + required] += count
                progress.MINING.report(found=count)
            selection.check_size(tally.total())
            if len(families.counts):
                # A family starts with the prefix of its class.
                meter.reach(group.share_before(families.items.values[families.items.offsets[len(families.counts) - 1]]))
            if not selection.count_only:
                for items, counts in expand(families, limits.min_length, limits.max_length):
                    yield ItemsetBatch.found(group.vocabulary, items, counts)
    meter.reach(group.share_before(len(group.vocabulary)))


def _top_itemsets(
    group: TidListGroup, selection: Selection, limits: Limits, tally: Counter[int], run: Run
) -> Iterator[ItemsetBatch]:
    progress.MINING.report()
    pool = Pool(selection.top_k or 0, limits, group.vocabulary)
    for families in group.found:
        pool.add(families)
    pool.fill(group.searches_from_commonest(limits), run)
    for batch in pool.best():
        tally += batch.by_length()
        yield batch


def _bottom_up(group: TidListGroup, selection: Selection, run: Run) -> Iterator[Any]:
    started, limits = time.perf_counter() - group.trial_seconds, limits_for(group, selection)
    tally: Counter[int] = Counter()
    if limits.min_length <= limits.max_length:
        find = _top_itemsets if selection.top_k else _every_itemset
        yield from run.while_wanted(find(group, selection, limits, tally, run))
    worker = f"{socket.gethostname()}/{os.getpid()}/{threading.get_native_id()}"
    report = GroupReport(group.number, group.weight, group.shuffled_bytes, time.perf_counter() - started, worker, tally)
    yield beam.pvalue.TaggedOutput(_REPORTS, report)
