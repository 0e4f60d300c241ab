"""How kernels are compiled and cached.

Kernels never allocate: callers hand them every buffer. That lets them run without Numba's reference counting,
which is slow in hot loops and slow to compile.
"""

import contextlib
import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

_FLAGS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _cache_folder() -> str:
    # Numba notices edits only in a kernel's own file, so the folder is named after all of them.
    digest = hashlib.sha256()
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.join(root, "mreclat", f"kernels-{digest.hexdigest()[:16]}")


_CACHE_FOLDER = _cache_folder()


class _Cache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first register all that it can compile, which is a sixth of a small job's time."""
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a function that Python calls. It releases the GIL, and its machine code is cached on disk."""
    compiled = numba.njit(**_FLAGS)(function)
    callers_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    # With no writable folder at all, each process compiles for itself.
    with contextlib.suppress(RuntimeError):
        compiled._cache = _Cache(function)
    numba.config.CACHE_DIR = callers_folder
    return compiled


def view(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `inlined`, for a helper that returns a slice. Without reference counts, no compiled function may."""
    return numba.njit(**_FLAGS, inline="always")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a helper that only kernels call."""
    return numba.njit(**_FLAGS, no_cpython_wrapper=True, forceinline=True)(function)
