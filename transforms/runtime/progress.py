"""Tells how far a job has come: to a listener in this process, and to the engine as Beam metrics."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

from apache_beam.metrics import Metrics

_MOST_METRIC_STEP = 1 << 40  # Metrics have 64 bits, and itemsets that are only counted may need more.

Listener = Callable[["Stage", float, float, int], None]

_listeners: list[Listener] = []
_is_muted = ContextVar("is_muted", default=False)


class Stage(NamedTuple):
    """A part of a job in users' words, and the noun for what it finds."""

    name: str
    finds: str = ""

    def report(self, done: float = 0, *, total: float = 0, found: int = 0) -> None:
        """`done` and `found` add to what all workers have reported. `total` is the stage's whole work, if known."""
        if _is_muted.get():
            return
        if found and self.finds:
            Metrics.counter("mreclat", f"{self.finds}s").inc(min(found, _MOST_METRIC_STEP))
        for listener in _listeners:
            listener(self, done, total, found)


READING = Stage("Reading", "basket")
GROUPING = Stage("Grouping rows")
COUNTING_ITEMS = Stage("Counting items")
COUNTING_PAIRS = Stage("Counting pairs")
PLANNING = Stage("Planning")
SEGMENTING = Stage("Sorting into segments")
SAMPLING = Stage("Sampling")
PROPOSING = Stage("Mining the sample", "proposal")
VERIFYING = Stage("Verifying")
COUNTING_ITEMSETS = Stage("Counting itemsets")
BOUNDING = Stage("Trying thresholds")
MINING = Stage("Mining", "itemset")
RULES = Stage("Finding rules", "rule")
RECOMMENDING = Stage("Recommending", "recommendation")
WRITING = Stage("Writing")


def level(length: int) -> Stage:
    return Stage(f"Level {length}", "itemset")


class Meter:
    """For a worker that knows how far it has come, as a share of the whole stage."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._share = stage, 0.0
        stage.report()

    def reach(self, share: float) -> None:
        self._stage.report(share - self._share, total=1)
        self._share = share


@contextlib.contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Workers call `listener` from their own threads."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def is_reported() -> bool:
    return not _is_muted.get()


@contextlib.contextmanager
def unreported() -> Iterator[None]:
    """For a search inside a step, whose stages and warnings are not the job's."""
    token = _is_muted.set(True)
    try:
        yield
    finally:
        _is_muted.reset(token)
