"""What is known of each segment once it is mined: the table `segments`, and the summary's totals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.results.found import Summary
from transforms.results.itemsets import itemset_totals, tally_of_lengths
from transforms.results.tables import ITEM, SEGMENT, ArrowBatch, RowOrder, Table, baskets_behind
from transforms.runtime.coding import batch_element

_JOINED_BY = {"baskets": np.maximum, "min_count": np.maximum, "itemsets": np.add, "rules": np.add}


def segments_table(*, with_rules: bool) -> Table:
    numbers = dict.fromkeys([*_JOINED_BY][: None if with_rules else -1], pa.int64())
    return Table("segments", pa.schema({SEGMENT: ITEM} | numbers), RowOrder(("baskets",), (SEGMENT,)))


@batch_element
@dataclass(frozen=True, eq=False)
class SegmentFacts:
    """Some columns of the table for some `segments`, which may repeat. `items` are frequent in at least one."""

    segments: pa.Array
    columns: dict[str, np.ndarray]
    by_length: Counter[int] = field(default_factory=Counter)
    items: pa.Array = field(default_factory=lambda: text.strings([]))
    highest_count: int = 0
    best_confidence: float = 0

    @classmethod
    def of_one(cls, segment: str, summary: Summary, items: pa.Array) -> Self:
        columns = {name: np.array([summary.get(name, 0)]) for name in _JOINED_BY}
        by_length = Counter({int(length): count for length, count in summary["itemsets_by_length"].items()})
        best = summary.get("best_confidence") or 0
        return cls(text.strings([segment]), columns, by_length, items, summary["highest_count"], best)

    @classmethod
    def of_rows(cls, batch: ArrowBatch) -> Self:
        """From itemsets or rules that have the column of segments. Each row with a count tells its segment's N."""
        rows, has_items = batch.rows, "items" in batch.rows.schema.names
        columns = {"baskets": baskets_behind(rows), "itemsets" if has_items else "rules": np.ones(len(rows), int)}
        by_length = tally_of_lengths(batch.numbers("items")) if has_items else Counter[int]()
        return cls.joining([cls(rows[SEGMENT], columns, by_length)])

    @classmethod
    def joining(cls, parts: Sequence[Self]) -> Self:
        coded = _joined(part.segments for part in parts).dictionary_encode()
        codes, columns = np.asarray(coded.indices), {}
        for name, join in _JOINED_BY.items():
            own = [part.columns.get(name, np.zeros(len(part.segments), int)) for part in parts]
            values = np.concatenate([np.empty(0, np.int64), *own])
            columns[name] = np.zeros(len(coded.dictionary), values.dtype)  # Counted itemsets may pass 64 bits.
            join.at(columns[name], codes, values)
        return cls(
            coded.dictionary,
            columns,
            sum((part.by_length for part in parts), Counter[int]()),
            pc.unique(_joined(part.items for part in parts)),
            max((part.highest_count for part in parts), default=0),
            max((part.best_confidence for part in parts), default=0),
        )

    def rows(self, table: Table) -> ArrowBatch:
        most = np.iinfo(np.int64).max
        numbers = (np.minimum(self.columns[name], most).astype(np.int64) for name in table.schema.names[1:])
        return ArrowBatch(
            pa.record_batch([self.segments.cast(pa.string()).dictionary_encode(), *numbers], table.schema)
        )

    def totals(self, *, with_rules: bool) -> Summary:
        """`min_count` is the lowest of any segment."""
        rules: dict[str, Any] = {
            "rules": int(self.columns["rules"].sum()),
            "best_confidence": self.best_confidence or None,
        }
        return {
            "baskets": int(self.columns["baskets"].sum()),
            "min_count": int(self.columns["min_count"].min()) if len(self.segments) else 1,
            "frequent_items": len(self.items),
            "highest_count": self.highest_count,
            **itemset_totals(self.by_length),
        } | (rules if with_rules else {})


def _joined(parts: Iterable[pa.Array]) -> pa.Array:
    return pa.concat_arrays([text.strings([]), *(part.cast(pa.large_string()) for part in parts)])
