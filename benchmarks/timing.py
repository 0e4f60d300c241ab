"""Times whole processes."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_SLOW_SECONDS = 15


class Timing(NamedTuple):
    """`stdout` is None if the process was stopped at the cap."""

    seconds: float
    peak_bytes: int
    stdout: str | None

    def __str__(self) -> str:
        return f"{'' if self.stdout is not None else 'over '}{self.seconds:.2f} s, {self.peak_bytes / 1e9:.2f} GB"


def time_module(module: str, *arguments: object, repeats: int = 1, cap: float = 600, **environment: str) -> Timing:
    """The quickest of `repeats` runs of `python -m module`. A slow process is not run again."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    timings = [_time_once(command, cap, environment)]
    while len(timings) < repeats and timings[0].seconds < _SLOW_SECONDS:
        timings.append(_time_once(command, cap, environment))
    return min(timings, key=lambda timing: timing.seconds)


def _time_once(command: list[str], cap: float, environment: dict[str, str]) -> Timing:
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, stdout=stdout, stderr=stderr)
        stopper = threading.Timer(cap, process.terminate)
        stopper.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            stopper.cancel()
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode and seconds < cap:
            raise RuntimeError(f"{' '.join(command)} failed:\n{stderr.read()[-3000:]}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Timing(seconds, peak_bytes, None if process.returncode else stdout.read())
