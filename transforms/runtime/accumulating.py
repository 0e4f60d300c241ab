"""The one way in which a step collects many elements and now and then gives out what it has made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam
from apache_beam.typehints.native_type_compatibility import convert_to_beam_type

from transforms.runtime.elements import at_bundle_end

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

    def process(self, element: Any, *arguments: Any) -> Iterator[Any]:
        if self._held is None:
            self._held = self._make(*arguments)
        yield from self._held.add(element) or ()
        if self._held.is_full:
            yield from self.flush()

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(at_bundle_end, self.flush())

    def flush(self) -> Iterable[Any]:
        held, self._held = self._held, None
        return () if held is None else held.flush()


def accumulate(make: Callable[..., Accumulator], output_type: Any, *arguments: Any) -> "Accumulating":
    return Accumulating(beam.ParDo(Accumulate(make), *arguments), output_type)


def note(value: Any) -> Any:
    """An output that is kept apart from an accumulator's main ones, such as a tally."""
    return beam.pvalue.TaggedOutput(_NOTES, value)


class WithNotes(NamedTuple):
    """PCollections, or lists."""

    main: Any
    notes: Any

    @classmethod
    def of(cls, outputs: Iterable[Any]) -> "WithNotes":
        """From what `accumulated` gives."""
        found = cls([], [])
        for output in outputs:
            is_note = isinstance(output, beam.pvalue.TaggedOutput)
            found[is_note].append(output.value if is_note else output)
        return found


class Accumulating(beam.PTransform):
    def __init__(self, step: beam.ParDo, output_type: Any, note_type: Any = None) -> None:
        super().__init__("Accumulate")
        self._step, self._output_type, self._note_type = step, output_type, note_type

    def with_notes(self, note_type: Any = Any) -> "Accumulating":
        """Makes the output a `WithNotes`."""
        return Accumulating(self._step, self._output_type, note_type)

    def expand(self, elements: beam.PCollection) -> Any:
        # As hints on the step, --runtime_type_check would test the types against the windowed values that end a bundle.
        if self._note_type is None:
            return _typed(elements | self._step, self._output_type)
        outputs = elements | self._step.with_outputs(_NOTES, main="main")
        return WithNotes(_typed(outputs.main, self._output_type), _typed(outputs[_NOTES], self._note_type))


def _typed(outputs: beam.PCollection, element_type: Any) -> beam.PCollection:
    outputs.element_type = convert_to_beam_type(element_type)
    return outputs


def accumulated(elements: Iterable[Any], make: Callable[..., Accumulator], *arguments: Any) -> Iterator[Any]:
    """What `accumulate` gives for one bundle, with no pipeline."""
    step = Accumulate(make)
    for element in elements:
        yield from step.process(element, *arguments)
    yield from step.flush()
