"""Settings for a process that runs one command and exits. A library call never makes them."""

import ctypes
import gc
import logging
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD = -1, -2, -3


def own_process() -> None:
    # Nothing here multiplies matrices, and OpenBLAS's idle threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    _keep_freed_memory()
    _import_quietly()


def _keep_freed_memory() -> None:
    """glibc hands large buffers back to the system at once, and faulting them in again costs more than using them."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
        mallopt(_M_TOP_PAD, 64 << 20)


def _import_quietly() -> None:
    """Imports make a million objects that never die. Collecting among them would take a fifth of the start-up."""
    gc.disable()
    logging.disable(logging.WARNING)  # Beam warns of each optional package that it lacks.
    import transforms  # noqa: F401

    logging.disable(logging.NOTSET)
    gc.freeze()
    gc.set_threshold(100_000)
    gc.enable()
