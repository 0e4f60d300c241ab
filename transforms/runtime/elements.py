"""Small pieces of Beam that many transforms share."""

import contextlib
import operator
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any

import apache_beam as beam
import pyarrow as pa
from apache_beam.transforms.trigger import AfterWatermark, DefaultTrigger
from apache_beam.transforms.window import GlobalWindow, GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from transforms.errors import UserError, printable

_ROWS_PER_BATCH = 1 << 16

_window_starts: ContextVar[Any] = ContextVar("window_starts", default=None)


def in_window(value: Any, window: Any = GlobalWindow()) -> Any:  # noqa: B008
    """What a step must yield in place of a plain or tagged value that is not for the element at hand."""
    if isinstance(value, beam.pvalue.TaggedOutput):
        return beam.pvalue.TaggedOutput(value.tag, in_window(value.value, window))
    if isinstance(window, GlobalWindow):
        return GlobalWindows.windowed_value(value)
    return WindowedValue(value, window.max_timestamp(), [window])


def is_windowed(pcoll: beam.PCollection) -> bool:
    return not isinstance(pcoll.windowing.windowfn, GlobalWindows)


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


@contextlib.contextmanager
def in_each_window(starts: beam.PCollection) -> Iterator[None]:
    """The steps that are built inside the block run in each window of `starts`, which has one element in each."""
    token = _window_starts.set(starts)
    try:
        yield
    finally:
        _window_starts.reset(token)


def require_batch(pcoll: beam.PCollection) -> None:
    """For steps that meet through side inputs."""
    if not pcoll.is_bounded or (is_windowed(pcoll) and _window_starts.get() is None):
        raise UserError(
            "This step needs all its input at once, but the PCollection is unbounded or windowed. Read a bounded "
            "source, and apply beam.WindowInto(GlobalWindows()) first if it has windows. MREclat, Apriori, ToBaskets "
            "and AssociationRules work in windows."
        )
    require_one_firing(pcoll)


def require_one_firing(pcoll: beam.PCollection) -> None:
    """A window that fires again would give a second result, for a part of its baskets or for all of them again."""
    windowing, trigger = pcoll.windowing, pcoll.windowing.triggerfn
    if not pcoll.is_bounded and not is_windowed(pcoll):
        raise UserError("This PCollection is unbounded, so its one window never ends. Apply beam.WindowInto first.")
    is_on_time = trigger in (DefaultTrigger(), AfterWatermark())
    if not is_on_time or (windowing.allowed_lateness > 0 and not pcoll.is_bounded):
        raise UserError(
            "A window must fire once, when it ends, since counts over a part of its baskets would be wrong. Give "
            "beam.WindowInto no trigger and no allowed_lateness. To wait for late data, hold back the watermark."
        )


class ByKeyAndWindow(beam.PTransform):
    """Out: `(key, values)` once for each window. Unless the elements are `keyed`, they all have the key 0."""

    def __init__(self, *, keyed: bool = False) -> None:
        super().__init__()
        self._keyed = keyed

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        require_one_firing(elements)
        if not self._keyed:
            elements |= "OneKey" >> beam.Map(_with_one_key).with_output_types(
                beam.typehints.KV[int, elements.element_type or Any]
            )
        return elements | beam.GroupByKey()


def _with_one_key(element: Any) -> Any:
    return 0, element


class BatchRows(beam.PTransform):
    """In: rows or dicts that have the schema's columns, and perhaps others. Out: Arrow record batches."""

    def __init__(self, schema: pa.Schema) -> None:
        super().__init__()
        self._schema = schema

    def expand(self, rows: beam.PCollection) -> beam.PCollection:
        batches = rows | beam.BatchElements(_ROWS_PER_BATCH, _ROWS_PER_BATCH, record_metrics=False)
        return batches | beam.Map(as_columns, self._schema)


def as_columns(rows: Any, schema: pa.Schema) -> Any:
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
        start = _window_starts.get() if is_windowed(every[0]) else every[0].pipeline | beam.Impulse()
        return start | "Call" >> call.with_output_types(self._output_type)


def _call(_: Any, function: Any, sizes: Any, *lists: Any) -> Any:
    remaining = iter(lists)
    return function(*([*chain.from_iterable(islice(remaining, size))] for size in sizes))
