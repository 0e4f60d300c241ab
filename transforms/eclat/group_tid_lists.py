"""The shuffle of the paper's redistribution step, and the groups that come out of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import apache_beam as beam
import numpy as np
from pyroaring import AbstractBitMap, BitMap

from transforms import text
from transforms.counting import roaring
from transforms.counting.classes import ColumnClasses, GroupClasses, tid_lists_of
from transforms.counting.vocabulary import ItemNames
from transforms.eclat.emit_pairs import PairBatch, unpack
from transforms.eclat.plan import Assignment, Plan
from transforms.errors import UserError, quoted
from transforms.kernels.bitmaps import mark_tids, width_of
from transforms.kernels.tasks import whole_classes
from transforms.option_types import whole_number
from transforms.options import Threshold
from transforms.runtime.coding import batch_element, bytes_in
from transforms.runtime.shuffling import GroupBySlot


@batch_element
@dataclass(frozen=True, eq=False)
class TidListGroup:
    """All that is needed to mine one group's classes.

    Iterating gives `((prefix, second), BitMap)` for each frequent pair. Tids can be compared within a class only, so
    a class that was split among groups is listed whole, by the group that has its first part.
    """

    vocabulary: ItemNames
    min_count: int
    classes: list[GroupClasses]
    assignment: Assignment = field(default_factory=Assignment)
    shuffled_bytes: int = 0
    has_only_bitmaps: bool = False  # In this group and in every other.

    @property
    def number(self) -> int:
        return self.assignment.group

    @classmethod
    def from_tid_lists(
        cls, tid_lists: Iterable[tuple[tuple[Any, Any], AbstractBitMap]], *, min_count: int, baskets: int
    ) -> Self:
        """A group of `((prefix, second), BitMap)`. `baskets` is N, from which supports are worked out."""
        min_count, baskets = Threshold(min_count=min_count).count_among(baskets), whole_number(1)(baskets)
        by_prefix: dict[str, dict[str, BitMap]] = defaultdict(lambda: defaultdict(BitMap))
        for pair, tids in tid_lists:
            prefix, second = text.cleaned(text.strings([*map(text.text_of, pair)])).to_pylist()
            if prefix == second or prefix in by_prefix.get(second, ()):
                raise UserError(f"The pair {quoted(prefix)}, {quoted(second)} repeats an item, or is in two classes.")
            by_prefix[prefix][second] |= BitMap(tids)
        ranks = {name: rank for rank, name in enumerate(sorted({*by_prefix}.union(*by_prefix.values())))}
        vocabulary = ItemNames(text.strings([*ranks]), baskets)
        return cls(vocabulary, min_count, [_class_of(prefix, seconds, ranks) for prefix, seconds in by_prefix.items()])

    def __iter__(self) -> Iterator[tuple[tuple[str, str], BitMap]]:
        names = self.vocabulary.names.to_pylist()
        for (prefix, second), tids in tid_lists_of(self.classes):
            if len(tids) >= self.min_count:
                yield (names[prefix], names[second]), tids


def _class_of(prefix: str, seconds: dict[str, BitMap], ranks: dict[str, int]) -> ColumnClasses:
    """Numbers the class's tids afresh, so that its bitmaps are short however large the tids were."""
    union = BitMap.union(*seconds.values())
    class_tids = roaring.to_tids(union)
    columns = np.zeros((1 + len(seconds), width_of(len(class_tids))), np.uint64)
    for column, tids in zip(columns, [union, *seconds.values()], strict=True):
        mark_tids(np.searchsorted(class_tids, roaring.to_tids(tids)).astype(np.uint32), column)
    items = np.array([ranks[name] for name in (prefix, *seconds)])
    return ColumnClasses(items, [columns], whole_classes(items[:1]))


class GroupTidLists(beam.PTransform):
    """In: `(group, PairBatch)`, and the plan. Out: a `TidListGroup` for each group."""

    def __init__(self, plan: beam.PCollection[Plan]) -> None:
        super().__init__()
        self._plan = plan

    def expand(self, pairs: beam.PCollection[tuple[int, PairBatch]]) -> beam.PCollection[TidListGroup]:
        return pairs | GroupBySlot() | "Assemble" >> beam.Map(assemble, beam.pvalue.AsSingleton(self._plan))


def assemble(keyed: tuple[int, Iterable[PairBatch]], plan: Plan) -> TidListGroup:
    group, batches, vocabulary = keyed[0], list(keyed[1]), plan.vocabulary
    facts = plan.assignment(group), bytes_in(batches), not plan.layout.first_dense
    return TidListGroup(vocabulary, vocabulary.min_count, unpack(batches, plan), *facts)
