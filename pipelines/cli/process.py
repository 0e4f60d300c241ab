"""Settings for a process that runs one command and exits. A library call never makes them."""

import contextlib
import ctypes
import importlib
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from pipelines.cli.lean_imports import import_transforms

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


@dataclass
class _Process:
    typed_name: str | None = None
    stopped_by: int = signal.SIGINT


_process = _Process()


def runner_of(module: str, command: str) -> Callable[[Sequence[str]], int]:
    """A function that runs a `Command` and returns its exit status. It imports late, once the process is set up."""
    return lambda argv: getattr(importlib.import_module(module), command).run(argv)


def run_as_process(
    run: Callable[[Sequence[str]], int], argv: Sequence[str] | None = None, typed_name: str | None = None
) -> NoReturn:
    """`typed_name` is what the user typed to start the command, unless that was `python -m` and its module."""
    argv, _process.typed_name = sys.argv[1:] if argv is None else argv, typed_name
    try:
        # An extension module that is being imported may swallow a `KeyboardInterrupt`, or turn it into another error.
        _on_stop_signals(lambda: os._exit(interrupted()))
        _set_up(argv)
        _on_stop_signals(_interrupt)
        status = run(argv)
    except KeyboardInterrupt:
        status = interrupted()
    except Exception:
        traceback.print_exc()
        status = 1
    # After a fault another worker may still be inside a kernel, and would crash if the interpreter shut down under it.
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(BrokenPipeError):
            stream.flush()
    os._exit(status)


def program_name(module: str) -> str:
    """How help and usage name the command in `module`."""
    return _process.typed_name or f"python -m {module}"


def interrupted() -> int:
    """Says so, and returns the exit status."""
    print("Interrupted.", file=sys.stderr, flush=True)
    return 128 + _process.stopped_by


def _on_stop_signals(stop: Callable[[], None]) -> None:
    """SIGTERM, which schedulers send, is treated as Ctrl-C is. A signal that the parent process ignores stays so."""

    def handle(number: int, _: Any) -> None:
        _process.stopped_by = number
        stop()

    for number in (signal.SIGINT, signal.SIGTERM):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, handle)


def _interrupt() -> NoReturn:
    raise KeyboardInterrupt


def _set_up(argv: Sequence[str]) -> None:
    # Nothing here multiplies matrices, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _keep_freed_memory()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(levelname)s: %(message)s")
    import_transforms(argv)


def _keep_freed_memory() -> None:
    """glibc would hand each block's buffers back to the system, which must then clear them for the next block."""
    if sys.platform == "linux" and (set_option := getattr(ctypes.CDLL(None), "mallopt", None)):
        set_option(_M_MMAP_THRESHOLD, 32 << 20)
        set_option(_M_TRIM_THRESHOLD, 128 << 20)
