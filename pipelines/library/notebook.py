"""What the Python calls show in a notebook: a report, and the progress of a long job."""

import contextlib
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pipelines.cli.display import duration
from pipelines.cli.status import progress_shown
from pipelines.cli.tracker import Tracker
from transforms.runtime import progress

_QUIET_SECONDS, _SECONDS_BETWEEN_UPDATES = 2.0, 0.5
_BAR_WIDTH = 20


@dataclass(frozen=True)
class InlineReport:
    """A report, which a notebook shows if it is the value of a cell."""

    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return self.html

    def __repr__(self) -> str:
        return "A report, which only a notebook can show. Give report() a path to write it to a file."


def showing_progress(wanted: bool | None) -> contextlib.AbstractContextManager[None]:
    """With None, only a notebook shows it. Elsewhere it goes to standard error, as a command's does."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel") and wanted is not False:
        return _in_the_cell()
    return progress_shown(time.perf_counter(), None) if wanted else contextlib.nullcontext()


@contextlib.contextmanager
def _in_the_cell() -> Iterator[None]:
    """A line for each stage, in one output that is updated in place. A quick job shows nothing."""
    from IPython.display import display

    tracker, has_ended = Tracker(time.perf_counter()), threading.Event()
    outputs: list[Any] = []

    def update() -> None:
        while not has_ended.wait(_SECONDS_BETWEEN_UPDATES if outputs else _QUIET_SECONDS):
            lines = {"text/plain": _lines_of(tracker)}
            if outputs:
                outputs[0].update(lines, raw=True)
            else:
                outputs.append(display(lines, raw=True, display_id=True))

    updater = threading.Thread(target=update, daemon=True)
    updater.start()
    try:
        with progress.listening(tracker):
            yield
    finally:
        has_ended.set()
        updater.join()
        for output in outputs:
            output.update({"text/plain": f"Ran for {duration(tracker.seconds)}."}, raw=True)


def _lines_of(tracker: Tracker) -> str:
    lines = []
    for state in tracker.states():
        bar = "█" * round((state.share or 0) * _BAR_WIDTH)
        share = "" if state.share is None else f"{state.share:.0%}"
        lines.append(
            f"{state.stage.name:18} {bar:·<{_BAR_WIDTH}} {share:>4} {duration(state.seconds):>8}  {state.results}"
        )
    return "\n".join([*lines, f"Elapsed {duration(tracker.seconds)}"])
