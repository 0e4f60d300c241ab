"""How batch elements cross from one stage to the next."""

import contextlib
import pickle
import secrets
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.runtime import memory

T = TypeVar("T")

_stores: dict[str, dict[bytes, Any]] = {}
_current_store: ContextVar[str | None] = ContextVar("store", default=None)


class BatchCoder(beam.coders.Coder):
    """Pickle, with a cheap size estimate. Beam's own coder would encode large elements just to measure them."""

    def __init__(self) -> None:
        self._store = _current_store.get()

    def encode(self, value: Any) -> bytes:
        if self._store is None:
            return pickle.dumps(value, protocol=5)
        handle = id(value).to_bytes(8)
        _stores[self._store][handle] = value
        memory.hold(bytes_in(value))
        return handle

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded) if self._store is None else _stores[self._store][encoded]

    def estimate_size(self, value: Any) -> int:
        return bytes_in(value)


@contextlib.contextmanager
def batches_by_reference() -> Iterator[None]:
    """For a pipeline that is built and run inside the block, with all its workers in this process.

    The in-process engine copies whatever it is given about a dozen times. Batches never change once made, so it can
    be given handles instead. The batches live until the block ends.
    """
    store = secrets.token_hex(8)
    _stores[store], token = {}, _current_store.set(store)
    try:
        with memory.guarded():
            yield
    finally:
        _current_store.reset(token)
        del _stores[store]


@dataclass(frozen=True)
class Run:
    """Made while a graph is built. The in-process engine leaves its workers running after a fault or an interrupt."""

    store: str | None = field(default_factory=_current_store.get)

    def stop_if_abandoned(self) -> None:
        if self.store is not None and self.store not in _stores:
            raise RuntimeError("The job has ended.")

    def while_wanted(self, steps: Iterable[T]) -> Iterator[T]:
        """Stops at the next step, such as a pause of a search, once the job has ended."""
        for step in steps:
            self.stop_if_abandoned()
            yield step


def batch_element(cls: type[T]) -> type[T]:
    """Makes `BatchCoder` the coder of a class."""
    beam.coders.registry.register_coder(cls, BatchCoder)
    return cls


def bytes_in(value: Any) -> int:
    """The size of the arrays and byte strings that an element holds."""
    if isinstance(value, np.ndarray | pa.Array | pa.RecordBatch):
        return value.nbytes
    if isinstance(value, bytes):
        return len(value)
    return sum(map(bytes_in, value if isinstance(value, tuple | list) else [*getattr(value, "__dict__", {}).values()]))
