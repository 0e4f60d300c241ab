"""Rules as results: columnar batches inside the pipeline, and rows at its edge."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
from apache_beam.typehints.row_type import RowTypeConstraint

from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.rules import Rules
from transforms.results.tables import ITEMS, ResultBatch, RowOrder, Table
from transforms.rules.measures import STANDARD_MEASURES, Counts, measure
from transforms.runtime.coding import batch_element

SIDES = ("antecedent", "consequent")
_COUNTS = ("count", "antecedent_count", "consequent_count")


@batch_element
@dataclass(frozen=True, eq=False)
class RuleBatch(ResultBatch):
    """Rules with their counts. Measures are worked out when they are asked for. Iterating gives `beam.Row`s."""

    vocabulary: Vocabulary
    rules: Rules
    consequent_counts: np.ndarray
    extra_measures: tuple[str, ...] = ()
    p_values: np.ndarray | None = None  # Kept once a filter has needed them, since they are slow.

    def __len__(self) -> int:
        return len(self.consequent_counts)

    @property
    def counts(self) -> Counts:
        baskets = self.vocabulary.baskets_of(self.rules.consequents)
        return Counts(self.rules.counts, self.rules.antecedent_counts, self.consequent_counts, baskets)

    def measure(self, name: str) -> np.ndarray:
        return self.p_values if name == "p_value" and self.p_values is not None else measure(name, self.counts)

    def numbers(self, name: str) -> np.ndarray:
        if name in SIDES:
            return getattr(self.rules, f"{name}s").lengths
        return self.rules.counts if name == "count" else self.measure(name)

    def take(self, rows: np.ndarray) -> Self:
        p_values = None if self.p_values is None else self.p_values[rows]
        return replace(
            self, rules=self.rules.take(rows), consequent_counts=self.consequent_counts[rows], p_values=p_values
        )

    def to_arrow(self) -> pa.RecordBatch:
        sides = map(self.vocabulary.spelled, self.rules[:2])
        measures = map(self.measure, [*STANDARD_MEASURES, *self.extra_measures])
        return pa.record_batch([*sides, *self.counts[:3], *measures], rules_table(self.extra_measures).schema.names)

    def __iter__(self) -> Iterator[beam.Row]:
        names = rules_table(self.extra_measures).schema.names
        return (beam.Row(**dict(zip(names, values, strict=True))) for values in zip(*self.columns(), strict=True))


RULES_BY_LIFT = RowOrder(("lift", "confidence", "count"), SIDES)


def _columns(extra_measures: Sequence[str], items: Any, count: Any, number: Any) -> list[tuple[str, Any]]:
    measures = [*STANDARD_MEASURES, *extra_measures]
    return [
        *dict.fromkeys(SIDES, items).items(),
        *dict.fromkeys(_COUNTS, count).items(),
        *dict.fromkeys(measures, number).items(),
    ]


def rules_table(extra_measures: Sequence[str] = ()) -> Table:
    return Table("rules", pa.schema(_columns(extra_measures, ITEMS, pa.int64(), pa.float64())), RULES_BY_LIFT)


def rule_row_type(extra_measures: Sequence[str]) -> RowTypeConstraint:
    return RowTypeConstraint.from_fields(_columns(extra_measures, Sequence[str], int, float))
