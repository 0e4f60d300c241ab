"""Small pieces of Beam that many transforms share."""

import operator
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.window import GlobalWindows

from transforms.errors import UserError, printable

_ROWS_PER_BATCH = 1 << 16


def at_bundle_end(value: Any) -> Any:
    """What `finish_bundle` must yield in place of a plain or tagged value."""
    if isinstance(value, beam.pvalue.TaggedOutput):
        return beam.pvalue.TaggedOutput(value.tag, at_bundle_end(value.value))
    return GlobalWindows.windowed_value(value)


def apart(pcoll: beam.PCollection, label: str) -> beam.PCollection:
    """The same elements, for a step that has side inputs of its own, where `pcoll` is some step's side input too.

    Beam's in-process engine may take the stage that reads such a PCollection for the one that makes it. Depending on
    the order of a set, the side input is then empty, with no error.
    """
    return pcoll | f"Apart{label}" >> beam.Map(_itself).with_output_types(pcoll.element_type or Any)


def each_in(elements: Any) -> Iterator[Any]:
    """For `FlatMap`. It is a generator, since --runtime_type_check would silently use up any other iterator."""
    yield from elements


def _itself(element: Any) -> Any:
    return element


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
    """Calls `function` once, with a list for each of a tuple of inputs. They are small, and may be empty.

    An input is a PCollection, or a tuple of them whose elements make one list.
    """

    def __init__(self, function: Callable[..., Any], output_type: Any) -> None:
        super().__init__()
        self._function, self._output_type = function, output_type

    def expand(self, inputs: Any) -> beam.PCollection:
        parts = [one if isinstance(one, tuple) else (one,) for one in inputs]
        every = [*chain.from_iterable(parts)]
        call = beam.Map(_call, self._function, [*map(len, parts)], *map(beam.pvalue.AsList, every))
        return every[0].pipeline | beam.Impulse() | "Call" >> call.with_output_types(self._output_type)


def _call(_: bytes, function: Any, sizes: Any, *lists: Any) -> Any:
    remaining = iter(lists)
    return function(*([*chain.from_iterable(islice(remaining, size))] for size in sizes))
