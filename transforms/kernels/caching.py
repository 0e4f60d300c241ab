"""Keeps the kernels' machine code on disk, in place of Numba's `cache=True`.

Numba's own cache notices edits only in a kernel's own file, raises on a damaged file or a full disk, and lets two
processes give one file name to different code. Before it loads anything, it also registers all that Numba can compile,
which takes about 0.25 CPU seconds in every process.

This uses Numba's private API, so `requirements.txt` bounds its version, and `test_caching.py` fails if it changes.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _folders() -> list[Path]:
    """The user's cache, and one beside the source for when that cannot be written.

    Their name changes with all that shapes every kernel's code, since kernels inline helpers from other files.
    """
    package = Path(__file__).parent
    tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, bool(numba.config.BOUNDSCHECK)
    digest = hashlib.sha256(repr(tools).encode())
    for source in sorted(package.glob("*.py")):
        digest.update(source.read_bytes())
    root = numba.config.CACHE_DIR or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    name = f"kernels-{digest.hexdigest()[:16]}"
    return [Path(root, "mreclat", name), package / "__pycache__" / name]


_FOLDERS = _folders()


class KernelCache(NullCache):
    """One file for each set of argument types and processor: a checksum, then the pickled code.

    A file that is missing, unreadable or damaged is a miss, so the kernel is compiled and saved again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        for path in self._paths(sig, target_context.codegen()):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                checksum, pickled = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
                if checksum == hashlib.sha256(pickled).digest():
                    return CompileResult._rebuild(target_context, *pickle.loads(pickled))
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        """If no folder takes the file, each process compiles for itself."""
        pickled = dumps(data._reduce())
        for path in self._paths(sig, data.codegen):
            with contextlib.suppress(OSError):
                _write_atomically(path, hashlib.sha256(pickled).digest() + pickled)
                break

    def _paths(self, signature: Any, codegen: Any) -> list[Path]:
        function = self._function
        key = function.__module__, function.__code__.co_code, str(signature), codegen.magic_tuple()
        name = f"{function.__name__}-{hashlib.sha256(repr(key).encode()).hexdigest()[:24]}.nbc"
        return [folder / name for folder in _FOLDERS]


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
