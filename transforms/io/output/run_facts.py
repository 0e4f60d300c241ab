"""What a summary says about the run itself: the version, the times, the peak memory and the warnings."""

import contextlib
import logging
import resource
import sys
import time
from collections import deque
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self

from transforms.version import VERSION

# The keys that differ between two runs of one job.
VARYING_KEYS = ("started", "finished", "seconds", "peak_memory_bytes")

_MOST_WARNINGS = 100


class _WarningLog(logging.Handler):
    """Always listens, since a worker is not told when a job starts."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.recent: deque[tuple[float, str]] = deque(maxlen=_MOST_WARNINGS)

    def emit(self, record: logging.LogRecord) -> None:
        self.recent.append((record.created, record.getMessage()))
        # Python prints a warning that no handler takes. Listening must not stop that.
        logger: logging.Logger | None = logging.getLogger(record.name)
        while logger and all(handler is self for handler in logger.handlers):
            logger = logger.parent if logger.propagate else None
        if logger is None and logging.lastResort:
            logging.lastResort.handle(record)


_log = _WarningLog()
for _package in ("transforms", "pipelines"):
    logging.getLogger(_package).addHandler(_log)


class ProcessFacts(NamedTuple):
    """What one process of a job has seen so far."""

    peak_memory_bytes: int
    warnings: list[tuple[float, str]]

    @classmethod
    def since(cls, started: float) -> Self:
        return cls(_peak_memory_bytes(), [warning for warning in _log.recent.copy() if warning[0] >= started])


def run_facts(started: float, processes: Iterable[ProcessFacts]) -> dict[str, Any]:
    """The summary's keys for a run that ends now, in this process."""
    finished, processes = time.time(), [*processes, ProcessFacts.since(started)]
    warnings = sorted(warning for process in processes for warning in process.warnings)
    return {
        "version": VERSION,
        "started": _timestamp(started),
        "finished": _timestamp(finished),
        "seconds": round(max(finished - started, 0.0), 3),
        "peak_memory_bytes": max(process.peak_memory_bytes for process in processes),
        "warnings": list(dict.fromkeys(message for _, message in warnings)),
    }


def _timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def _peak_memory_bytes() -> int:
    # On Linux, `getrusage` would start from the size of the program that launched this one.
    with contextlib.suppress(OSError, IndexError):
        return int(Path("/proc/self/status").read_bytes().split(b"VmHWM:")[1].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
