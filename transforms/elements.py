"""Small pieces of Beam that many transforms share."""

from collections.abc import Callable
from typing import Any

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from transforms.errors import UserError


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
