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

from transforms.itemsets import ItemsetBatch
from transforms.kernels.families import count_by_length, expand
from transforms.kernels.search import Limits
from transforms.option_types import split_options
from transforms.options import Selection
from transforms.tid_lists import TidListGroup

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

    def with_reports(self) -> Self:
        """Makes the output a pair: the batches, and a `GroupReport` for each group."""
        self._with_reports = True
        return self

    def expand(self, groups: beam.PCollection[TidListGroup]) -> Any:
        mined = groups | "BottomUp" >> beam.FlatMap(_bottom_up, self._selection).with_outputs(_REPORTS, main="found")
        mined.found.element_type, mined.reports.element_type = ItemsetBatch, Any
        return (mined.found, mined.reports) if self._with_reports else mined.found


def _bottom_up(group: TidListGroup, selection: Selection) -> Iterator[Any]:
    started = time.perf_counter()
    limits = Limits(group.vocabulary.min_count, max(selection.min_length, group.min_length), selection.longest)
    tally: Counter[int] = Counter()
    for classes in group.classes if limits.min_length <= limits.max_length else ():
        for families in classes.search(limits):
            selection.check_subsets(int(families.items.lengths.max(initial=0)))
            tally += count_by_length(families, limits.min_length, limits.max_length)
            selection.check_size(tally.total())
            if not selection.count_only:
                for items, counts in expand(families, limits.min_length, limits.max_length):
                    yield ItemsetBatch(group.vocabulary, items, counts)
    worker = f"{socket.gethostname()}/{os.getpid()}/{threading.get_native_id()}"
    report = GroupReport(group.number, group.weight, group.shuffled_bytes, time.perf_counter() - started, worker, tally)
    yield beam.pvalue.TaggedOutput(_REPORTS, report)
