"""The map side of the paper's redistribution step."""

from collections.abc import Iterator
from dataclasses import dataclass

import apache_beam as beam
import numpy as np

from transforms.counting import roaring
from transforms.counting.classes import ColumnClasses, GroupClasses, RowClasses, tid_lists_of
from transforms.counting.ranking import RankedBlock, RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.plan import Plan
from transforms.kernels.arrays import narrowed
from transforms.kernels.rows import cut_rows
from transforms.runtime import progress
from transforms.runtime.coding import shuffled_element


@shuffled_element
@dataclass(frozen=True, eq=False)
class PairBatch:
    """Every (pair, tid) of one block whose prefix is in one group, packed.

    A row stands for the pairs of its sparse prefixes with their later items, and is never longer than their list. The
    dense items travel as bitmaps of the block's `baskets` (see `roaring.packed`), any two of which stand for a pair.
    """

    group: int
    rows: np.ndarray
    tid_lists: list[bytes | np.ndarray]
    baskets: int

    def pairs(self, plan: Plan) -> Iterator[tuple[tuple[str, str], int]]:
        """Spells out `((prefix, second), tid)`, as the paper's map does. Tids are the batch's own."""
        names = plan.vocabulary.names.to_pylist()
        for (prefix, second), tids in tid_lists_of(unpack([self], plan)):
            yield from (((names[prefix], names[second]), tid) for tid in tids)


class EmitPairs(beam.PTransform):
    """In: baskets, blocks or ranked blocks, and the plan. Out: `(group, PairBatch)`."""

    def __init__(self, plan: beam.PCollection[Plan]) -> None:
        super().__init__()
        self._plan = plan

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[tuple[int, PairBatch]]:
        if baskets.element_type is not RankedBlock:
            baskets = baskets | RankItems(self._plan | "Vocabulary" >> beam.Map(_vocabulary_of))
        return baskets | "Pack" >> beam.FlatMap(pack, beam.pvalue.AsSingleton(self._plan))


def _vocabulary_of(plan: Plan) -> Vocabulary:
    return plan.vocabulary


def pack(block: RankedBlock, plan: Plan) -> Iterator[tuple[int, PairBatch]]:
    """The pairs of one block, for each group."""
    if not plan.tasks:
        return
    progress.PLANNING.report(block.baskets, total=plan.vocabulary.baskets)
    first_column, whole = min(plan.first_columns), plan.layout.whole_baskets
    tid_lists = roaring.packed(block.columns[first_column - plan.layout.first_dense :])
    shares = [block.packed_rows] * len(plan.tasks)
    if plan.cuts_rows:
        shares = [*map(narrowed, cut_rows(block.rows, plan.groups_of_sparse_prefix, len(shares), whole=whole))]
    for group, rows in enumerate(shares):
        own_tid_lists = tid_lists[plan.first_columns[group] - first_column :]
        # An item that is always alone has no rows, yet may be closed.
        if len(rows) or own_tid_lists or whole:
            yield group, PairBatch(group, rows, own_tid_lists, block.baskets)


def unpack(batches: list[PairBatch], plan: Plan) -> list[GroupClasses]:
    """Joins one group's batches. Tids are numbered only now, in the order in which the batches came."""
    group, item_count = batches[0].group, len(plan.vocabulary)
    classes: list[GroupClasses] = []
    if len(tasks := plan.sparse_tasks(group)):
        classes.append(RowClasses([batch.rows for batch in batches], plan.vocabulary.counts, tasks))
    if len(tasks := plan.dense_tasks(group)):
        items = np.arange(plan.first_columns[group], item_count)
        pieces = [roaring.unpacked(batch.tid_lists, batch.baskets) for batch in batches]
        classes.append(ColumnClasses(items, pieces, tasks))
    return classes
