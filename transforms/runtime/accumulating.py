"""The one way in which a step collects many elements and now and then gives out what it has made of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam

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
    return beam.ParDo(Accumulate(make), *arguments).with_output_types(output_type)


def accumulated(elements: Iterable[Any], make: Callable[..., Accumulator], *arguments: Any) -> Iterator[Any]:
    """What `accumulate` gives for one bundle, with no pipeline."""
    step = Accumulate(make)
    for element in elements:
        yield from step.process(element, *arguments)
    yield from step.flush()
