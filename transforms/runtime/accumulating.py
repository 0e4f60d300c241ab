"""The one way in which a step collects many elements and now and then gives out what it has made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.typehints.native_type_compatibility import convert_to_beam_type

from transforms.runtime.elements import at_bundle_end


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


def accumulate(make: Callable[..., Accumulator], output_type: Any, *arguments: Any) -> beam.PTransform:
    return _Typed(beam.ParDo(Accumulate(make), *arguments), output_type)


class _Typed(beam.PTransform):
    """As a hint on the step, --runtime_type_check would test the type against the windowed values that end a bundle."""

    def __init__(self, step: beam.PTransform, output_type: Any) -> None:
        super().__init__("Accumulate")
        self._step, self._output_type = step, output_type

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        outputs = elements | self._step
        outputs.element_type = convert_to_beam_type(self._output_type)
        return outputs


def accumulated(elements: Iterable[Any], make: Callable[..., Accumulator], *arguments: Any) -> Iterator[Any]:
    """What `accumulate` gives for one bundle, with no pipeline."""
    step = Accumulate(make)
    for element in elements:
        yield from step.process(element, *arguments)
    yield from step.flush()
