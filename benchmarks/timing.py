"""Times whole processes."""

import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
_SLOW_SECONDS = 15
_COMPILING_NOTICE = "Compiling kernels"


class ProcessError(RuntimeError):
    pass


class Timing(NamedTuple):
    """`stdout` is None if the process was stopped at the cap."""

    seconds: float
    peak_bytes: int
    stdout: str | None
    compiled: bool = False

    @property
    def over(self) -> str:
        """What goes before a figure that is only a lower bound."""
        return "over " if self.stdout is None else ""

    def __str__(self) -> str:
        return f"{self.over}{self.seconds:.2f} s, {self.peak_bytes / 1e9:.2f} GB"


class Conditions(NamedTuple):
    """`cap` is in seconds. `memory_bytes` limits the address space, as `ulimit -v` does. `root` is a checkout."""

    cap: float = 600
    memory_bytes: int | None = None
    environment: Mapping[str, str] = {}
    root: Path = ROOT


USUAL = Conditions()


def module_command(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", module, *map(str, arguments)]


def time_module(module: str, *arguments: object, repeats: int = 1, conditions: Conditions = USUAL) -> Timing:
    """The quickest of `repeats` runs. A slow process is not run again, and a run that compiled does not count."""
    run = partial(time_once, module_command(module, *arguments), conditions)
    first = run()
    timings = [run() if first.compiled else first]
    while len(timings) < repeats and timings[0].seconds < _SLOW_SECONDS:
        timings.append(run())
    return min(timings, key=lambda timing: timing.seconds)


def time_once(command: Sequence[str], conditions: Conditions = USUAL) -> Timing:
    cap, memory_bytes, environment, root = conditions
    # Installed peers have their bytecode, so a checkout must be free to keep its own.
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **environment}
    limit = partial(resource.setrlimit, resource.RLIMIT_AS, (memory_bytes, memory_bytes)) if memory_bytes else None
    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=root, env=environment, stdout=stdout, stderr=stderr, preexec_fn=limit)
        stopper = threading.Timer(cap, process.terminate)
        stopper.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
        finally:
            stopper.cancel()
            stopper.join()
        seconds, process.returncode = time.perf_counter() - started, os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        messages = stderr.read()
        if process.returncode and seconds < cap:
            raise ProcessError(f"{' '.join(command)} ended with status {process.returncode}:\n{messages[-3000:]}")
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Timing(seconds, peak_bytes, None if process.returncode else stdout.read(), _COMPILING_NOTICE in messages)
