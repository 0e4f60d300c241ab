"""How kernels are compiled.

Kernels never allocate: callers hand them every buffer. That lets them run without Numba's reference counting,
which is slow in hot loops and slow to compile.

All use of Numba's private API is here and in `caching`: the `_nrt` flag, and a compiled function's `_cache`.
"""

from collections.abc import Callable
from typing import Any

import numba

from transforms.kernels.caching import KernelCache

_FLAGS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a function that Python calls. It releases the GIL, and its machine code is cached on disk."""
    compiled = numba.njit(**_FLAGS)(function)
    compiled._cache = KernelCache(function)
    return compiled


def view(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `inlined`, for a helper that returns a slice. Without reference counts, no compiled function may."""
    return numba.njit(**_FLAGS, inline="always")(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compiles a helper that only kernels call."""
    return numba.njit(**_FLAGS, no_cpython_wrapper=True, forceinline=True)(function)
