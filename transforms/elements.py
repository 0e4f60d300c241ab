"""What all batch elements share: their coder, and the two ways in which they are brought together."""

import pickle
from collections.abc import Callable
from typing import Any, TypeVar

import apache_beam as beam
import numpy as np
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from transforms.errors import UserError

T = TypeVar("T")


class BatchCoder(beam.coders.Coder):
    """Pickle, with a cheap size estimate. Beam's own coder would encode large elements just to measure them."""

    def encode(self, value: Any) -> bytes:
        return pickle.dumps(value, protocol=5)

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded)

    def estimate_size(self, value: Any) -> int:
        return bytes_in(value)


def batch_element(cls: type[T]) -> type[T]:
    """Makes `BatchCoder` the coder of a class."""
    beam.coders.registry.register_coder(cls, BatchCoder)
    return cls


def bytes_in(value: Any) -> int:
    """The size of the arrays and byte strings that an element holds."""
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, bytes):
        return len(value)
    return sum(map(bytes_in, value if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).values()))


def at_bundle_end(value: Any) -> WindowedValue:
    """What `finish_bundle` must yield in place of a plain value."""
    return GlobalWindows.windowed_value(value)


def require_batch(pcoll: beam.PCollection) -> None:
    if not pcoll.is_bounded or not isinstance(pcoll.windowing.windowfn, GlobalWindows):
        raise UserError(
            "Mining needs all baskets at once, but this PCollection is unbounded or windowed. Read a bounded source, "
            "and apply beam.WindowInto(GlobalWindows()) first if it has windows."
        )


class Gather(beam.PTransform):
    """Calls `function` once, with a list for each PCollection of the input tuple. They are small, and may be empty."""

    def __init__(self, function: Callable[..., Any], output_type: type) -> None:
        super().__init__()
        self._function, self._output_type = function, output_type

    def expand(self, inputs: Any) -> beam.PCollection:
        call = beam.Map(_call, self._function, *map(beam.pvalue.AsList, inputs))
        return inputs[0].pipeline | beam.Impulse() | "Call" >> call.with_output_types(self._output_type)


def _call(_: bytes, function: Any, *lists: Any) -> Any:
    return function(*lists)
