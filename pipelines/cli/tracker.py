"""Adds up what the workers report into the state of each stage."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal

from pipelines.cli.display import counted
from transforms.runtime.progress import READING, RECOMMENDING, Stage

_WHOLE = 0.999  # Shares are summed as floats.
_MOST_SPELLED = 10**18  # --count_only can reach numbers that would fill the screen.


@dataclass
class StageState:
    stage: Stage
    done: float = 0
    total: float = 0
    found: int = 0
    started: float = field(default_factory=time.perf_counter)
    ended: float | None = None

    @property
    def share(self) -> float | None:
        """None if unknown. Work is only predicted, so a stage is never shown as whole before it has ended."""
        if self.ended is not None:
            return 1.0
        return min(self.done / self.total, 0.99) if self.total else None

    @property
    def results(self) -> str:
        if self.found > _MOST_SPELLED:
            return f"{Decimal(self.found):.2e} {self.stage.finds}s"
        return counted(self.found, self.stage.finds) if self.found else ""

    @property
    def seconds(self) -> float:
        return (self.ended or time.perf_counter()) - self.started


class Tracker:
    """A `progress.Listener`. `on_stage` is called as each stage starts. `engine` is None for a job in process."""

    def __init__(self, started: float, engine: str | None = None) -> None:
        self._engine, self.engine_progress = engine, ""
        self._launcher = threading.get_ident()
        self.on_stage: Callable[[StageState], None] = lambda state: None
        self._started, self._lock = started, threading.Lock()
        self._states: list[StageState] = []
        self._totals: dict[Stage, float] = {}

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._started

    @property
    def engine_line(self) -> str:
        return ": ".join(filter(None, [f"Running on {self._engine}", self.engine_progress])) if self._engine else ""

    def states(self) -> list[StageState]:
        """The stages so far. The last is under way."""
        with self._lock:
            return [*map(replace, self._states)]

    def __call__(self, stage: Stage, done: float = 0, total: float = 0, found: int = 0) -> None:
        if self._engine and threading.get_ident() == self._launcher:
            # Building the graph gives a stage its total. Show the stage only if its workers turn out to report here.
            self._totals[stage] = total or self._totals.get(stage, 0)
            return
        with self._lock:
            total = total or self._totals.pop(stage, 0)
            state = self._state_of(stage)
            state.done, state.total, state.found = state.done + done, total or state.total, state.found + found
            current = self._states[-1]
            if stage == READING and current.stage == RECOMMENDING:  # Each block is served as it is read.
                current.done, current.total = state.done, state.total

    def _state_of(self, stage: Stage) -> StageState:
        """A job with two searches passes through some stages twice. Later passes over the input are not `READING`."""
        state = next((state for state in reversed(self._states) if state.stage == stage), None)
        if state and (state is self._states[-1] or stage == READING):
            return state
        if self._states:
            self._states[-1].ended = time.perf_counter()
        if state and state.done < _WHOLE * state.total:
            self._states.remove(state)
            state.ended = None
        else:
            self.on_stage(state := StageState(stage))
        self._states.append(state)
        return state
