"""The exact edges for `--quantiles`, from a pass over the rows that counts each distinct number."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import Piece
from transforms.errors import UserError, quoted
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import bins
from transforms.io.tabular.filtering import passing_rows
from transforms.io.tabular.rows import RowSource
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather

MOST_DISTINCT_NUMBERS = 50_000_000  # One worker sorts them.
_MOST_NUMBERS_HELD = 1 << 20


class FindEdges(beam.PTransform):
    """In: pieces of tables. Out: one dict, with the edges of each column of `--cut` and `--quantiles`."""

    def __init__(self, options: LayoutOptions) -> None:
        super().__init__()
        self._options = options

    def expand(self, pieces: beam.PCollection[Piece]) -> beam.PCollection:
        counts = pieces | "CountNumbers" >> accumulate(_NumberCounter, tuple[str, _Numbers], self._options)
        edges = counts | beam.GroupByKey() | "Cut" >> beam.Map(_edges, self._options)
        return (edges,) | "Join" >> Gather(self._with_given_edges, dict)

    def _with_given_edges(self, found: list[tuple[str, list[float]]]) -> bins.Edges:
        return bins.edges_of(self._options.cut) | dict(sorted(found))


@batch_element
@dataclass(frozen=True, eq=False)
class _Numbers:
    """Rising distinct values, and how many rows have each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def joining(cls, parts: list[_Numbers]) -> _Numbers:
        values, places = np.unique(np.concatenate([part.values for part in parts]), return_inverse=True)
        counts = np.bincount(places, np.concatenate([part.counts for part in parts]), len(values))
        return cls(values, counts.astype(np.int64))


class _NumberCounter(Accumulator):
    def __init__(self, options: LayoutOptions) -> None:
        self._options = options
        self._held: dict[str, list[_Numbers]] = {name: [] for name in bins.range_counts(options.quantiles)}

    def add(self, piece: RowSource) -> None:
        for rows in filter(len, (passing_rows(rows, self._options, Counter()) for rows in piece.read())):
            for name, held in self._held.items():
                numbers = bins.numbers_in(rows, rows.position(name), self._options.missing_texts)
                held.append(_Numbers(*np.unique(numbers[~np.isnan(numbers)], return_counts=True)))
                self.is_full |= sum(len(part.values) for part in held) > _MOST_NUMBERS_HELD

    def flush(self) -> list[tuple[str, _Numbers]]:
        return [(name, _Numbers.joining(held)) for name, held in self._held.items() if held]


def _edges(keyed: tuple[str, Iterable[_Numbers]], options: LayoutOptions) -> tuple[str, list[float]]:
    name, held = keyed[0], list[_Numbers]()
    for part in keyed[1]:
        held.append(part)
        if sum(len(one.values) for one in held[1:]) > len(held[0].values):
            held = [_checked(_Numbers.joining(held), name)]
    numbers = _checked(_Numbers.joining(held), name)
    return name, bins.quantile_edges(numbers.values, numbers.counts, bins.range_counts(options.quantiles)[name])


def _checked(numbers: _Numbers, name: str) -> _Numbers:
    if len(numbers.values) > MOST_DISTINCT_NUMBERS:
        raise UserError(
            f"The column {quoted(name)} has over {MOST_DISTINCT_NUMBERS:,} distinct numbers, which is too many for "
            "--quantiles. Round them, or give the edges with --cut."
        )
    return numbers
