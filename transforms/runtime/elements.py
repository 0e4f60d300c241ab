"""Small pieces of Beam that many transforms share."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from transforms.errors import UserError, printable

_ROWS_PER_BATCH = 1 << 16


def at_bundle_end(value: Any) -> WindowedValue:
    """What `finish_bundle` must yield in place of a plain value."""
    return GlobalWindows.windowed_value(value)


def require_batch(pcoll: beam.PCollection) -> None:
    if not pcoll.is_bounded or not isinstance(pcoll.windowing.windowfn, GlobalWindows):
        raise UserError(
            "Mining needs all baskets at once, but this PCollection is unbounded or windowed. Read a bounded source, "
            "and apply beam.WindowInto(GlobalWindows()) first if it has windows."
        )


class BatchRows(beam.PTransform):
    """In: rows or dicts that have the schema's columns, and perhaps others. Out: Arrow record batches."""

    def __init__(self, schema: pa.Schema) -> None:
        super().__init__()
        self._schema = schema

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        batches = rows | beam.BatchElements(_ROWS_PER_BATCH, _ROWS_PER_BATCH, record_metrics=False)
        return batches | beam.Map(_as_columns, self._schema)


def _as_columns(rows: Any, schema: pa.Schema) -> Any:
    getter = operator.itemgetter if isinstance(rows[0], Mapping) else operator.attrgetter
    try:
        columns = pa.record_batch([list(map(getter(name), rows)) for name in schema.names], schema)
        if any(isinstance(getter(field.name)(rows[0]), str) for field in schema if pa.types.is_list(field.type)):
            raise TypeError("text where a list belongs")
        if any(column.null_count for column in columns.columns):
            raise TypeError("a missing value")
    except (AttributeError, KeyError, TypeError, pa.ArrowInvalid) as error:
        wanted = ", ".join(f"{field.name} ({field.type})" for field in schema)
        raise UserError(f"Each row must have {wanted}. These do not: {printable(str(error))}") from None
    return columns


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
