"""What a command shows while it runs and when it has finished: a display in a terminal, or else plain lines."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

from pipelines.cli.display import describe, duration
from pipelines.cli.tracker import StageState, Tracker
from pipelines.engines.watching import Observer, observed_by
from transforms.runtime import progress

_LEAST_SECONDS_BETWEEN_HEARTBEATS = 10.0


@contextlib.contextmanager
def progress_shown(started: float, engine: str | None) -> Iterator[None]:
    """On standard error. Stages are seen only if the workers are threads of this process, as a local engine's are."""
    tracker = Tracker(started, engine)
    if _is_terminal(sys.stderr):
        from pipelines.cli.terminal import live_display as shown  # Rich is slow to import.
    else:
        shown = _plain_lines
    with shown(tracker), progress.listening(tracker), observed_by(_Display(tracker)):
        yield


class _Display(Observer):
    def __init__(self, tracker: Tracker) -> None:
        self._tracker = tracker

    def announce(self, line: str) -> None:
        _write(self._tracker, line)

    def update(self, words: str) -> None:
        self._tracker.engine_progress = words


def _write(tracker: Tracker, line: str) -> None:
    with contextlib.suppress(OSError):  # A log that nobody reads must not fail the job.
        sys.stderr.write(f"[{duration(tracker.seconds):>7}] {line}\n")


def print_summary(summary: dict[str, Any]) -> None:
    with contextlib.suppress(BrokenPipeError):  # As under `head`. The result is finished all the same.
        if _is_terminal(sys.stdout):
            from pipelines.cli.terminal import print_tables

            print_tables(summary)
        else:
            print(describe(summary), flush=True)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM", "").lower() not in ("dumb", "unknown")


@contextlib.contextmanager
def _plain_lines(tracker: Tracker) -> Iterator[None]:
    """A line as each stage starts, and a heartbeat in a long one, which grows rarer as the job goes on."""
    has_ended = threading.Event()

    def say(state: StageState) -> None:
        facts = ", ".join(filter(None, [f"{state.share:.0%}" if state.share else "", state.results]))
        _write(tracker, f"{state.stage.name}{facts and ': '}{facts}")

    def beat() -> None:
        while not has_ended.wait(max(_LEAST_SECONDS_BETWEEN_HEARTBEATS, tracker.seconds / 5)):
            if tracker.engine_line:
                _write(tracker, tracker.engine_line)
            for state in tracker.states()[-1:]:
                if state.seconds > _LEAST_SECONDS_BETWEEN_HEARTBEATS / 2:
                    say(state)

    if tracker.engine_line:
        _write(tracker, tracker.engine_line)
    tracker.on_stage = say
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        has_ended.set()
        heart.join()
