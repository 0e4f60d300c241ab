"""Running figures over Arrow batches. None grows with the number of rows, or depends on their order."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.jobs.result_tables import RowOrder
from transforms.results.tables import coded_lists, plain

_CURVE_POINTS = 250
_SUPPORT_BINS, _CONFIDENCE_BINS = 160, 40


class BestRows:
    """`rows` are the first `limit` in an order."""

    def __init__(self, schema: pa.Schema, order: RowOrder, limit: int) -> None:
        self.rows, self._order, self._limit = plain(schema).empty_table(), order, limit

    def add(self, batch: pa.RecordBatch) -> None:
        if len(contenders := self._contenders(batch)):
            found = pa.Table.from_batches([batch.take(contenders).cast(self.rows.schema)])
            self.rows = self._order.sorted(pa.concat_tables([self.rows, found]), self._limit)

    def _contenders(self, batch: pa.RecordBatch) -> np.ndarray:
        """The rows that their numbers alone do not rule out. Only these are spelled out as text."""
        held = len(self.rows)
        tied, sure, places = np.arange(held + len(batch)), [], self._limit
        for name in self._order.falling:
            if len(tied) <= places:
                break
            values = np.concatenate([self.rows[name].to_numpy(), batch[name].to_numpy()])[tied]
            last = np.partition(values, -places)[-places]
            sure.append(tied[values > last])
            tied, places = tied[values == last], places - len(sure[-1])
        rows = np.concatenate([*sure, tied])
        return rows[rows >= held] - held


class CommonestItems:
    """Gives each item the highest count of any list that holds it, and keeps the first `limit` items."""

    def __init__(self, limit: int) -> None:
        self.counts: dict[str, int] = {}
        self._limit = limit

    def add(self, lists: pa.ListArray, counts: pa.Array) -> None:
        bar = min(self.counts.values()) if len(self.counts) == self._limit else 1
        rows = np.flatnonzero(counts.to_numpy() >= bar)
        if not len(rows):
            return
        items, names = coded_lists(lists.take(rows))
        highest = np.zeros(len(names), np.int64)
        np.maximum.at(highest, items.values, counts.to_numpy()[rows].repeat(items.lengths))
        found = RowOrder(("count",), ("item",)).sorted(pa.table({"item": names, "count": highest}), self._limit)
        # The union of counters keeps the higher count, and drops the names that no list here holds.
        merged = Counter(self.counts) | Counter(dict(zip(*found.to_pydict().values(), strict=True)))
        self.counts = commonest(merged, self._limit)


def commonest(counts: dict[str, int], limit: int) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:limit])


def value_counts(column: pa.Array) -> dict[Any, int]:
    values, counts = pc.value_counts(column).flatten()
    return dict(zip(values.to_pylist(), counts.to_pylist(), strict=True))


def support_curve(rows_by_count: Counter[int], min_count: int) -> list[tuple[int, int]]:
    """Rising thresholds, each with the exact number of rows that reach it."""
    counts = np.array(sorted({min_count, *rows_by_count}))
    reaching = np.cumsum([rows_by_count[count] for count in counts[::-1].tolist()])[::-1]
    if len(counts) > _CURVE_POINTS:
        places = np.unique(np.searchsorted(counts, np.geomspace(counts[0], counts[-1], _CURVE_POINTS).round()))
        counts, reaching = counts[places], reaching[places]
    return list(zip(counts.tolist(), reaching.tolist(), strict=True))


class RuleDensity:
    """How many rules fall in each cell of a grid of confidence against the logarithm of support."""

    def __init__(self, min_support: float, min_confidence: float) -> None:
        # A rule's confidence is at least its support. A threshold of 1 would leave the grid no width.
        self._supports = np.geomspace(min(min_support, 0.99), 1, _SUPPORT_BINS + 1)
        self._confidences = np.linspace(min(max(min_confidence, min_support), 0.99), 1, _CONFIDENCE_BINS + 1)
        self._cells = np.zeros(_CONFIDENCE_BINS * _SUPPORT_BINS, np.int64)

    def add(self, rules: pa.RecordBatch) -> None:
        columns = _bins(np.log(rules["support"].to_numpy()), np.log(self._supports))
        rows = _bins(rules["confidence"].to_numpy(), self._confidences)
        self._cells += np.bincount(rows * _SUPPORT_BINS + columns, minlength=len(self._cells))

    def described(self) -> dict[str, Any]:
        cells = self._cells.reshape(_CONFIDENCE_BINS, _SUPPORT_BINS)
        width = np.flatnonzero(cells.any(axis=0)).max(initial=0) + 1
        bottom = cells.any(axis=1).argmax()
        return {
            "supports": self._supports[: width + 1].tolist(),
            "confidences": self._confidences[bottom:].tolist(),
            "rules": cells[bottom:, :width].tolist(),
        }


def _bins(values: np.ndarray, even_edges: np.ndarray) -> np.ndarray:
    """By division, which is several times quicker than the search that NumPy's 2-D histogram makes."""
    places = (values - even_edges[0]) / (even_edges[1] - even_edges[0])
    return places.astype(np.int64).clip(0, len(even_edges) - 2)
