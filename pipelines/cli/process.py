"""Settings for a process that runs one command and exits. A library call never makes them."""

import contextlib
import gc
import importlib
import logging
import os
import signal
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from typing import NoReturn

# Beam and Arrow import these whenever they are installed, which takes a third of the start-up. No command uses them.
_UNWANTED_PACKAGES = ("pandas", "pymongo", "bson")
# Beam also imports Google's clients at once. A gs:// path loads its own later, and only Dataflow needs the others.
_GOOGLE_MODULES = ("apache_beam.io.gcp.gcsfilesystem", "apache_beam.io.gcp.bigquery", "google.cloud.dataflow")


def runner_of(module: str, command: str) -> Callable[[Sequence[str]], int]:
    """A function that runs a `Command` and returns its exit status. It imports late, after `own_process`."""
    return lambda argv: getattr(importlib.import_module(module), command).run(argv)


def run_as_process(run: Callable[[Sequence[str]], int]) -> NoReturn:
    try:
        with _exiting_on_interrupt():
            own_process()
        status = run(sys.argv[1:])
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


def interrupted() -> int:
    """Says so, and returns the exit status."""
    print("Interrupted.", file=sys.stderr, flush=True)
    return 128 + signal.SIGINT


@contextlib.contextmanager
def _exiting_on_interrupt() -> Iterator[None]:
    """An extension module that is being imported may swallow a `KeyboardInterrupt`, or turn it into another error."""
    handler = signal.getsignal(signal.SIGINT)
    if handler is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(interrupted()))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def own_process() -> None:
    # Nothing here multiplies matrices, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    logging.basicConfig(format="%(levelname)s: %(message)s")
    is_for_dataflow = any("dataflow" in argument.lower() for argument in sys.argv[1:])
    hider = _Hider(_UNWANTED_PACKAGES + (() if is_for_dataflow else _GOOGLE_MODULES))
    sys.meta_path.insert(0, hider)
    _import_quietly()
    hider.names = _UNWANTED_PACKAGES


class _Hider:
    def __init__(self, names: tuple[str, ...]) -> None:
        self.names = names

    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name in self.names:
            raise ModuleNotFoundError(name, name=name)


def _import_quietly() -> None:
    """Imports make a million objects that never die, and collecting among them is wasted time."""
    gc.disable()
    logging.disable(logging.WARNING)  # Beam warns of each optional package that it lacks.
    import transforms  # noqa: F401

    logging.disable(logging.NOTSET)
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
