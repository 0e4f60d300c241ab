"""For settings of the whole process, such as logging's, that calls in several threads change at once."""

import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager


class SharedContext:
    """Like `contextlib.contextmanager`, but blocks that overlap share one run of the generator.

    The first block to start makes the change, and the last to end undoes it. If each block saved and restored the
    setting, a later one would save the changed value, and restore that for good.
    """

    def __init__(self, change: Callable[[], Iterator[None]]) -> None:
        self.__doc__ = change.__doc__
        self._change = contextlib.contextmanager(change)
        self._undo, self._blocks = contextlib.ExitStack(), 0
        self._renew_lock()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew_lock)  # Another thread may hold it during the fork.

    def __call__(self) -> AbstractContextManager[None]:
        return self._block()

    def _renew_lock(self) -> None:
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def _block(self) -> Iterator[None]:
        with self._lock:
            if not self._blocks:
                self._undo.enter_context(self._change())
            self._blocks += 1
        try:
            yield
        finally:
            with self._lock:
                self._blocks -= 1
                if not self._blocks:
                    self._undo.close()
