"""How batch elements cross from one stage to the next."""

import pickle
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa

from transforms.runtime.scope import InProcess, current_scope
from transforms.runtime.spilling import pickled


class BatchCoder(beam.coders.Coder):
    """A handle into the job's store, or a pickle if it has none.

    It has a cheap size estimate. Beam's own coder would encode large elements just to measure them.
    """

    is_read_once = False

    def __init__(self) -> None:
        self._scope = current_scope()

    def encode(self, value: Any) -> bytes:
        if isinstance(self._scope, InProcess):
            return self._scope.store.put(value, bytes_in(value))
        return self._scope.put(value) if self._scope else pickled(value)

    def lend(self, value: Any) -> bytes:
        """A handle for a view of the caller's own data, which spilling would not free. In process only."""
        assert isinstance(self._scope, InProcess)
        return self._scope.store.lend(value)

    def decode(self, encoded: bytes) -> Any:
        if isinstance(self._scope, InProcess):
            return self._scope.store.get(encoded, is_last_use=self.is_read_once)
        return self._scope.get(encoded) if self._scope else pickle.loads(encoded)

    def estimate_size(self, value: Any) -> int:
        return bytes_in(value)


class _ShuffledCoder(BatchCoder):
    is_read_once = True


def batch_element[T](cls: type[T]) -> type[T]:
    """Makes `BatchCoder` the coder of a class."""
    beam.coders.registry.register_coder(cls, BatchCoder)
    return cls


def shuffled_element[T](cls: type[T]) -> type[T]:
    """As `batch_element`, for the values of a shuffle that one step reads. In process, reading one frees it."""
    beam.coders.registry.register_coder(cls, _ShuffledCoder)
    return cls


def bytes_in(value: Any) -> int:
    """The size of the arrays and byte strings that an element holds."""
    if isinstance(value, np.ndarray | pa.Array | pa.RecordBatch):
        return value.nbytes
    if isinstance(value, bytes):
        return len(value)
    return sum(map(bytes_in, value if isinstance(value, tuple | list) else [*getattr(value, "__dict__", {}).values()]))
