"""Running figures over Arrow batches. None grows with the number of rows, or depends on their order."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.results.tables import Row, RowOrder, coded_lists

_CURVE_POINTS = 250
_SUPPORT_BINS, _CONFIDENCE_BINS = 160, 40


class BestRows:
    """`rows` are the first `limit` in an order. `lowest_first` reverses the order's first number. NaN comes last."""

    def __init__(self, schema: pa.Schema, order: RowOrder, limit: int, *, lowest_first: bool = False) -> None:
        self.rows, self._order, self._limit = _with_plain_text(schema).empty_table(), order, limit
        self._lowest_first = lowest_first

    def add(self, batch: pa.RecordBatch) -> None:
        if len(contenders := self._contenders(batch)):
            found = pa.Table.from_batches([batch.take(contenders).cast(self.rows.schema)])
            rows = pa.concat_tables([self.rows, found])
            keys = {name: self._key(rows, name) for name in self._order.falling}
            keys |= {name: rows[name] for name in self._order.rising}
            self.rows = rows.take(self._order.rows_of(pa.table(keys))[: self._limit])

    def _key(self, rows: pa.Table | pa.RecordBatch, name: str) -> np.ndarray:
        """A column as numbers of which the highest come first."""
        values = rows[name].to_numpy()
        if self._lowest_first and name == self._order.falling[0]:
            values = -values
        return np.fmax(values, -np.inf)  # Replaces NaN.

    def _contenders(self, batch: pa.RecordBatch) -> np.ndarray:
        """The rows that their numbers alone do not rule out. Only these have their items decoded to text."""
        held = len(self.rows)
        tied, sure, places = np.arange(held + len(batch)), [], self._limit
        for name in self._order.falling:
            if len(tied) <= places:
                break
            values = np.concatenate([self._key(self.rows, name), self._key(batch, name)])[tied]
            last = np.partition(values, -places)[-places]
            sure.append(tied[values > last])
            tied, places = tied[values == last], places - len(sure[-1])
        rows = np.concatenate([*sure, tied])
        return rows[rows >= held] - held


class FirstBaskets:
    """Every recommendation of the first baskets, within `limit` rows. Shorter keys come first, so 2 is before 10."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._rows: list[pa.Table] = []  # At most one table.
        self._left_out: str | None = None  # The first basket that did not fit whole.

    def add(self, batch: pa.RecordBatch) -> None:
        if self._left_out is not None:
            length, most = pc.utf8_length(pc.field("basket")), len(self._left_out)
            batch = batch.filter((length < most) | ((length == most) & (pc.field("basket") < self._left_out)))
        rows = pa.concat_tables([*self._rows, pa.Table.from_batches([batch.cast(_with_plain_text(batch.schema))])])
        keys = pa.table({"length": pc.utf8_length(rows["basket"]), "basket": rows["basket"], "rank": rows["rank"]})
        rows = rows.take(RowOrder((), ("length", "basket", "rank")).rows_of(keys)[: self._limit + 1])
        if len(rows) > self._limit:
            self._left_out = rows["basket"][-1].as_py()
            rows = rows.filter(pc.field("basket") != self._left_out)
        self._rows = [rows]

    def rows(self) -> list[Row]:
        return [row for table in self._rows for row in table.to_pylist()]


def _with_plain_text(schema: pa.Schema) -> pa.Schema:
    """Batches may give text in a dictionary. The columns are the batches' own, since they vary with the result."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_list(kind):
            return pa.list_(pa.string())
        return pa.string() if pa.types.is_dictionary(kind) else kind

    return pa.schema({column.name: plain(column.type) for column in schema})


class CommonestItems:
    """Gives each item the highest count of any list that holds it, and keeps the first `limit` items."""

    def __init__(self, limit: int) -> None:
        self.counts: dict[str, int] = {}
        self._limit = limit

    def add(self, lists: pa.ListArray, counts: pa.Array) -> None:
        least = min(self.counts.values()) if len(self.counts) == self._limit else 1
        rows = np.flatnonzero(counts.to_numpy() >= least)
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


def support_curve(rows_by_count: dict[str, Counter[int]], min_count: int) -> list[Row]:
    """Rising thresholds. Each has its `count`, and for each table the exact number of rows that reach it."""
    counts = np.array(sorted({min_count}.union(*rows_by_count.values())))
    columns = {"count": counts}
    for name, rows in rows_by_count.items():
        columns[name] = np.cumsum([rows[count] for count in counts[::-1].tolist()])[::-1]
    curve = pa.table(columns)
    if len(counts) > _CURVE_POINTS:
        spread = np.geomspace(counts[0], counts[-1], _CURVE_POINTS).round()
        curve = curve.take(np.unique(np.searchsorted(counts, spread)))
    return curve.to_pylist()


class RuleDensity:
    """How many rules fall in each cell of a grid of confidence against the logarithm of support."""

    def __init__(self, min_support: float, min_confidence: float) -> None:
        # A rule's confidence is at least its support. A threshold of 1 would leave the grid no width.
        self._supports = np.geomspace(min(min_support, 0.99), 1, _SUPPORT_BINS + 1)
        self._confidences = np.linspace(min(max(min_confidence, min_support), 0.99), 1, _CONFIDENCE_BINS + 1)
        self._cells = np.zeros(_CONFIDENCE_BINS * _SUPPORT_BINS, np.int64)

    def add(self, rules: pa.RecordBatch) -> None:
        occurs = rules["count"].to_numpy() > 0  # A scored rule may be in no basket, and 0 has no logarithm.
        columns = _bins(np.log(rules["support"].to_numpy()[occurs]), np.log(self._supports))
        rows = _bins(rules["confidence"].to_numpy()[occurs], self._confidences)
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
