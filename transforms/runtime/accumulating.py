"""The one way in which a step collects many elements and now and then gives out what it has made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Self

import apache_beam as beam
from apache_beam.typehints.native_type_compatibility import convert_to_beam_type

from transforms.runtime.elements import in_window, is_windowed

_NOTES = "notes"


class Accumulator(ABC):
    """Takes elements until it is full or they end, and is then flushed and thrown away."""

    is_full = False

    @abstractmethod
    def add(self, element: Any) -> Iterable[Any] | None:
        """May give outputs that need not wait for the flush."""

    @abstractmethod
    def flush(self) -> Iterable[Any]: ...


class Accumulate(beam.DoFn):
    """Runs the accumulators that `make` gives when it is called with the step's arguments and side inputs."""

    def __init__(self, make: Callable[..., Accumulator]) -> None:
        self._make = make
        self._held: Accumulator | None = None

    def start_bundle(self) -> None:
        self._held = None

    def process(self, element: Any, *arguments: Any) -> Iterable[Any]:
        """No generator, since most single baskets give nothing, and making one for each would cost more than adding."""
        if (held := self._held) is None:
            held = self._held = self._make(*arguments)
        outputs = held.add(element)
        return self._then_flushed(held, outputs or ()) if outputs is not None or held.is_full else ()

    def _then_flushed(self, held: Accumulator, outputs: Iterable[Any]) -> Iterator[Any]:
        yield from outputs
        if held.is_full:
            yield from self.flush()

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(in_window, self.flush())

    def flush(self) -> Iterable[Any]:
        held, self._held = self._held, None
        return () if held is None else held.flush()


class _AccumulateByWindow(Accumulate):
    """Flushes when the window changes, so it holds one accumulator however many windows a bundle has."""

    _window: Any = None

    def process(self, element: Any, window: Any = beam.DoFn.WindowParam, *arguments: Any) -> Iterator[Any]:
        if window != self._window:
            yield from self.finish_bundle()
            self._window = window
        yield from super().process(element, *arguments)

    def finish_bundle(self) -> Iterator[Any]:
        yield from (in_window(output, self._window) for output in self.flush())


class Batch(NamedTuple):
    """Many elements that Beam has handed over at once."""

    elements: Any


class _AccumulateBatches(Accumulate):
    """Also takes the batches that the step before it yields, and gives each to the accumulator as one `Batch`."""

    def __init__(self, make: Callable[..., Accumulator], batch_type: Any) -> None:
        super().__init__(make)
        self._batch_type = batch_type

    def get_input_batch_type(self, input_element_type: Any) -> Any:
        return self._batch_type

    @beam.DoFn.yields_elements
    def process_batch(self, batch: Any, *arguments: Any) -> Iterable[Any]:
        """Beam refuses the step unless this has the very return type of `process`."""
        return self.process(Batch(batch), *arguments)


def batch_type_of(elements: beam.PCollection) -> Any:
    """The type of the batches in which the elements are made, or None."""
    step = getattr(elements.producer, "transform", None)
    converter = getattr(step.fn, "output_batch_converter", None) if isinstance(step, beam.ParDo) else None
    return converter and converter.batch_type


def accumulate(make: Callable[..., Accumulator], output_type: Any, *arguments: Any) -> Accumulating:
    return Accumulating(make, output_type, arguments)


def note(value: Any) -> Any:
    """An output that is kept apart from an accumulator's main ones, such as a tally."""
    return beam.pvalue.TaggedOutput(_NOTES, value)


class WithNotes(NamedTuple):
    """PCollections, or lists."""

    main: Any
    notes: Any

    @classmethod
    def of(cls, outputs: Iterable[Any]) -> WithNotes:
        """From what `accumulated` gives."""
        found = cls([], [])
        for output in outputs:
            is_note = isinstance(output, beam.pvalue.TaggedOutput)
            found[is_note].append(output.value if is_note else output)
        return found


class Accumulating(beam.PTransform):
    def __init__(self, make: Callable[..., Accumulator], output_type: Any, arguments: tuple[Any, ...]) -> None:
        super().__init__("Accumulate")
        self._make, self._output_type, self._arguments = make, output_type, arguments
        self._note_type: Any = None
        self._batch_type: Any = None

    def with_notes(self, note_type: Any = Any) -> Self:
        """Makes the output a `WithNotes`."""
        self._note_type = note_type
        return self

    def with_batches(self, batch_type: Any) -> Self:
        """Gives the accumulator each batch of the step before whole, unless the input has windows."""
        self._batch_type = batch_type
        return self

    def expand(self, elements: beam.PCollection) -> Any:
        step = beam.ParDo(self._do_fn(elements), *self._arguments)
        # As hints on the step, --runtime_type_check would test the types against the windowed values that end a bundle.
        if self._note_type is None:
            return _typed(elements | step, self._output_type)
        outputs = elements | step.with_outputs(_NOTES, main="main")
        return WithNotes(_typed(outputs.main, self._output_type), _typed(outputs[_NOTES], self._note_type))

    def _do_fn(self, elements: beam.PCollection) -> Accumulate:
        if is_windowed(elements):
            return _AccumulateByWindow(self._make)
        return Accumulate(self._make) if self._batch_type is None else _AccumulateBatches(self._make, self._batch_type)


def _typed(outputs: beam.PCollection, element_type: Any) -> beam.PCollection:
    outputs.element_type = convert_to_beam_type(element_type)
    return outputs


def accumulated(elements: Iterable[Any], make: Callable[..., Accumulator], *arguments: Any) -> Iterator[Any]:
    """What `accumulate` gives for one bundle, with no pipeline."""
    step = Accumulate(make)
    for element in elements:
        yield from step.process(element, *arguments)
    yield from step.flush()
