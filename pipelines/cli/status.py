"""What a command shows while it runs and when it has finished: a display in a terminal, or else plain lines."""

import contextlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, TextIO

from pipelines.cli.display import describe, duration
from pipelines.cli.tracker import StageState, Tracker
from transforms.runtime import progress

_LEAST_SECONDS_BETWEEN_HEARTBEATS = 10.0


@contextlib.contextmanager
def progress_shown(started: float, engine: str | None) -> Iterator[None]:
    """On standard error. The stages of a job on another `engine` cannot be seen from here, so it has only one."""
    tracker = Tracker(started)
    if _is_terminal(sys.stderr):
        from pipelines.cli.terminal import live_display as shown  # Rich is slow to import.
    else:
        shown = _plain_lines
    with shown(tracker), contextlib.nullcontext() if engine else progress.listening(tracker):
        if engine:
            tracker(progress.Stage(f"Running on {engine}"))
        yield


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
        with contextlib.suppress(OSError):  # A log that nobody reads must not fail the job.
            sys.stderr.write(f"[{duration(tracker.seconds):>7}] {state.stage.name}{facts and ': '}{facts}\n")

    def beat() -> None:
        while not has_ended.wait(max(_LEAST_SECONDS_BETWEEN_HEARTBEATS, tracker.seconds / 5)):
            for state in tracker.states()[-1:]:
                if state.seconds > _LEAST_SECONDS_BETWEEN_HEARTBEATS / 2:
                    say(state)

    tracker.on_stage = say
    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        has_ended.set()
        heart.join()
