"""The job that a command or `mine` is running: where its batches are kept, and whether it is still wanted."""

import contextlib
import secrets
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field

from transforms.runtime import memory
from transforms.runtime.spilling import ProcessStore, SharedStore

_process_stores: dict[str, ProcessStore] = {}


class CancelledError(Exception):
    """Ends a worker whose job has already ended."""


@dataclass(frozen=True)
class InProcess:
    """Stands in a graph for the store of a job whose workers are all threads of this process."""

    job: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def store(self) -> ProcessStore:
        if (store := _process_stores.get(self.job)) is None:
            raise CancelledError("The job has ended.")
        return store


_current: ContextVar[InProcess | SharedStore | None] = ContextVar("scope", default=None)
current_scope = _current.get


@contextlib.contextmanager
def batches_by_reference() -> Iterator[None]:
    """For a pipeline that is built and run inside the block, with all its workers in this process.

    The in-process engine copies whatever it is given about a dozen times. Batches never change once made, so it is
    given handles instead.
    """
    scope = InProcess()
    _process_stores[scope.job] = ProcessStore(memory.Budget.in_process(None, threads=1).for_batches)
    try:
        with _entered(scope), memory.guarded():
            yield
    finally:
        del _process_stores[scope.job]


def batches_in_files(folder: str) -> contextlib.AbstractContextManager[None]:
    """For a pipeline that is built and run inside the block, whose workers can all reach `folder`."""
    return _entered(SharedStore(folder))


def hold_within(budget: memory.Budget) -> None:
    """Sets how much the job that is being built may keep in memory between its stages."""
    if isinstance(scope := current_scope(), InProcess):
        scope.store.capacity = budget.for_batches


@contextlib.contextmanager
def _entered(scope: InProcess | SharedStore) -> Iterator[None]:
    token = _current.set(scope)
    try:
        yield
    finally:
        _current.reset(token)


@dataclass(frozen=True)
class Cancellation:
    """Made while a graph is built. The in-process engine leaves its workers running after a fault or an interrupt."""

    scope: InProcess | SharedStore | None = field(default_factory=current_scope)

    def while_wanted[T](self, steps: Iterable[T]) -> Iterator[T]:
        """Stops at the next step, such as a pause of a search, once the job has ended."""
        for step in steps:
            if isinstance(self.scope, InProcess) and self.scope.job not in _process_stores:
                raise CancelledError("The job has ended.")
            yield step
