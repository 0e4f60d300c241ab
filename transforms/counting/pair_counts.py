"""The paper's initial step, for counts: find the frequent pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import apache_beam as beam
import numpy as np

from transforms.counting.classes import ColumnClasses, GroupClasses, RowClasses
from transforms.counting.layout import Layout
from transforms.counting.ranking import RankedBlock, RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.families import expand
from transforms.kernels.pairs import count_column_pairs, count_row_pairs
from transforms.kernels.rows import add_class_cells, cut_rows, head_of, widened
from transforms.kernels.targets import Limits
from transforms.kernels.tasks import whole_classes
from transforms.option_types import split_options
from transforms.options import Grouping, Selection
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element, shuffled_element
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import MOST_SHARD_BYTES, known_workers, shard_count

_MOST_BASKETS_TABLED = 1 << 30  # The table's counts are int32.
# An estimate counts one row in so many, but keeps enough baskets, and enough of a pair that is just frequent.
_MOST_STRIDE, LEAST_SAMPLED_BASKETS, LEAST_SAMPLED_COUNT = 16, 50_000, 24


@batch_element
@dataclass(frozen=True, eq=False)
class PairCounts:
    """The frequent pairs of some whole classes, sorted by rank. Pair `i` is `(prefixes[i], seconds[i])`.

    `class_cells[i]` is how many cells the class of `prefixes[i]` takes as rows.
    """

    prefixes: np.ndarray
    seconds: np.ndarray
    counts: np.ndarray
    class_cells: np.ndarray

    def as_dict(self, vocabulary: Vocabulary) -> dict[tuple[str, str], int]:
        prefixes, seconds = (vocabulary.names.take(ranks).to_pylist() for ranks in (self.prefixes, self.seconds))
        return dict(zip(zip(prefixes, seconds, strict=True), self.counts.tolist(), strict=True))

    @classmethod
    def sorting(cls, pairs: np.ndarray, counts: np.ndarray, cells_by_item: np.ndarray) -> Self:
        prefixes, seconds = pairs.T
        order = np.argsort(prefixes.astype(np.int64) << 32 | seconds)
        return cls(prefixes[order], seconds[order], counts[order], cells_by_item[prefixes[order]])


class CountPairs(beam.PTransform):
    """In: baskets, blocks or ranked blocks. Out: `PairCounts`.

    It takes the options of `EclatPerGroup`, and refuses pairs that show that the result would pass `max_results`.

    Pairs are summed in shards, by prefix. Those of the commonest items go into a table. A rarer prefix gets its rows,
    or the bitmaps if it is dense, so memory never grows with the square of the vocabulary or of a basket's length.
    """

    def __init__(self, vocabulary: beam.PCollection[Vocabulary], **selection: Any) -> None:
        super().__init__()
        self._vocabulary, (self._selection,) = vocabulary, split_options(selection, Selection)
        self._may_estimate = False

    def for_planning(self, grouping: Grouping) -> Self:
        """A plan by cost needs only estimates. Every class that could hold a frequent pair still gives a pair."""
        self._may_estimate = grouping.balance == "cost"
        return self

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[PairCounts]:
        whole_baskets, workers = self._selection.needs_whole_baskets, known_workers(baskets.pipeline)
        sharding = beam.pvalue.AsSingleton(self._vocabulary), _Counting(whole_baskets, workers, self._may_estimate)
        return (
            baskets
            | RankItems(self._vocabulary, whole_baskets=whole_baskets)
            | "CountInBundles" >> accumulate(_PairCounter, tuple[int, _ShardPart], *sharding)
            | GroupBySlot()
            | "KeepFrequent" >> beam.FlatMap(_keep_frequent, self._selection, *sharding)
        )


@shuffled_element
@dataclass(frozen=True, eq=False)
class _ShardPart:
    """For a shard's prefixes: one of the layouts for the untabled, or the table's lines and each class's size."""

    rows: np.ndarray | None = None
    columns: np.ndarray | None = None
    table: np.ndarray | None = None
    class_cells: np.ndarray | None = None


class _Counting(NamedTuple):
    whole_baskets: bool
    workers: int | None
    may_estimate: bool

    def scheme(self, vocabulary: Vocabulary) -> _Scheme:
        layout, counts = Layout(vocabulary, self.whole_baskets), vocabulary.counts
        stride = min(
            _MOST_STRIDE, vocabulary.baskets // LEAST_SAMPLED_BASKETS, vocabulary.min_count // LEAST_SAMPLED_COUNT
        )
        stride = max(stride, 1) if self.may_estimate else 1
        # A row goes to the shard of each of its untabled items, from that item on.
        size, suffixes = layout.ranked_bytes, counts[: min(layout.first_tabled, layout.first_dense)].sum()
        shards = shard_count(self.workers, size if size <= MOST_SHARD_BYTES else suffixes * layout.row_bytes / stride)
        by_chance = vocabulary.min_count * vocabulary.baskets / counts.max(initial=1)
        first_sampled = np.clip(np.searchsorted(counts, by_chance), layout.first_tabled, layout.first_dense)
        return _Scheme(layout, shards, stride, int(first_sampled) if stride > 1 else layout.first_tabled)


class _Scheme(NamedTuple):
    """Sparse prefixes are counted in one row of every `stride`, save those of the table before `first_sampled`.

    Those are cheap to count and may well have no frequent pair, which spares their classes. From `first_sampled` on,
    chance alone makes a prefix frequent with the commonest item.
    """

    layout: Layout
    shards: int
    stride: int
    first_sampled: int

    def tabled_prefixes(self, shard: int) -> slice:
        """The lines of the table whose prefix is `shard` modulo `shards`."""
        return slice((shard - self.layout.first_tabled) % self.shards, None, self.shards)

    def strides_of(self, prefixes: np.ndarray) -> np.ndarray:
        is_sampled = (prefixes < self.layout.first_tabled) | (prefixes >= self.first_sampled)
        return np.where(is_sampled & (prefixes < self.layout.first_dense), self.stride, 1)


class _PairCounter(Accumulator):
    """From ranked blocks to `(shard, _ShardPart)`."""

    def __init__(self, vocabulary: Vocabulary, counting: _Counting) -> None:
        self._scheme, self._baskets = counting.scheme(vocabulary), 0
        self._table = np.zeros((len(vocabulary) - self._scheme.layout.first_tabled,) * 2, np.int32)
        self._class_cells = np.zeros(len(vocabulary) + 1, np.int64)
        rare = min(self._scheme.layout.first_tabled, self._scheme.layout.first_dense)
        self._shard_of_item = Lists.of(np.arange(len(vocabulary)) < rare, np.arange(rare) % self._scheme.shards)

    def add(self, block: RankedBlock) -> Iterator[tuple[int, _ShardPart]]:
        layout, shards, stride, first_sampled = self._scheme
        first_tabled, first_dense = layout.first_tabled, layout.first_dense
        self._baskets += block.baskets
        self.is_full = self._baskets > _MOST_BASKETS_TABLED
        progress.COUNTING_PAIRS.report(block.baskets, total=layout.vocabulary.baskets)
        sample = widened(head_of(block.packed_rows, len(block.packed_rows) // stride))
        add_class_cells(sample, self._class_cells)
        if first_tabled < first_sampled:
            count_row_pairs(block.rows, first_tabled, first_tabled, first_sampled, self._table)
        count_row_pairs(sample, first_tabled, first_sampled, first_dense, self._table)
        count_column_pairs(block.columns[max(first_tabled - first_dense, 0) :], self._table)
        if len(self._shard_of_item.values):
            for shard, cut in enumerate(cut_rows(sample, self._shard_of_item, shards)):
                if len(cut):
                    yield shard, _ShardPart(rows=narrowed(cut))
        if first_dense < first_tabled:
            yield from ((shard, _ShardPart(columns=block.columns)) for shard in range(shards))

    def flush(self) -> Iterator[tuple[int, _ShardPart]]:
        shards = self._scheme.shards
        for shard in range(shards):
            lines = narrowed(self._table[self._scheme.tabled_prefixes(shard)])
            yield shard, _ShardPart(table=lines, class_cells=self._class_cells[shard:-1:shards])


def _keep_frequent(
    keyed: tuple[int, Iterable[_ShardPart]], selection: Selection, vocabulary: Vocabulary, counting: Any
) -> Iterator[PairCounts]:
    scheme, total = counting.scheme(vocabulary), 0
    for pairs in _frequent_pairs(*keyed, scheme):
        is_exact = scheme.strides_of(pairs.prefixes) == 1
        total += int(is_exact.sum())
        if selection.lists_every_subset and selection.allows(2):
            selection.check_size(total)
        # The items that are in every basket of a prefix are frequent together with it.
        perfect = np.bincount(pairs.prefixes[is_exact & (pairs.counts == vocabulary.counts[pairs.prefixes])])
        selection.check_subsets(1 + int(perfect.max(initial=0)))
        yield pairs


def _frequent_pairs(shard: int, parts: Iterable[_ShardPart], scheme: _Scheme) -> Iterator[PairCounts]:
    layout, shards, vocabulary = scheme.layout, scheme.shards, scheme.layout.vocabulary
    tabled = np.arange(layout.first_tabled, len(vocabulary), dtype=np.int32)
    prefixes = tabled[scheme.tabled_prefixes(shard)]
    table, class_cells = np.zeros((len(prefixes), len(tabled)), np.int64), np.zeros(len(vocabulary), np.int64)
    rows, columns = [], []
    for part in parts:
        if part.rows is not None:
            rows.append(part.rows)
        elif part.columns is not None:
            columns.append(part.columns)
        elif part.table is not None and part.class_cells is not None:
            table += part.table
            class_cells[shard::shards] += scheme.stride * part.class_cells

    own = np.arange(shard, len(vocabulary) - 1, shards, dtype=np.int32)
    is_unproved = np.zeros(len(vocabulary), bool)
    is_unproved[own] = scheme.strides_of(own) > 1
    for pairs, counts in chain(
        _tabled_pairs(table, prefixes, tabled, scheme), _untabled_pairs(shard, rows, columns, scheme)
    ):
        is_unproved[pairs[:, 0]] = False
        counts = np.minimum(counts * scheme.strides_of(pairs[:, 0]), vocabulary.counts[pairs[:, 0]])
        yield PairCounts.sorting(pairs, counts, class_cells)
    # The sample may have missed a class's frequent pairs, so one stands in for them.
    if len(left := np.flatnonzero(is_unproved).astype(np.int32)):
        last, counts = np.full_like(left, len(vocabulary) - 1), np.full(len(left), vocabulary.min_count)
        yield PairCounts(left, last, counts, class_cells[left])


_Pairs = Iterator[tuple[np.ndarray, np.ndarray]]  # Batches of pairs and their counts, with no class cut in two.


def _tabled_pairs(table: np.ndarray, prefixes: np.ndarray, seconds: np.ndarray, scheme: _Scheme) -> _Pairs:
    least = -(-scheme.layout.vocabulary.min_count // scheme.strides_of(prefixes))
    lines, columns = np.nonzero(table >= least[:, None])
    if len(lines):
        yield np.column_stack([prefixes[lines], seconds[columns]]), table[lines, columns]


def _untabled_pairs(shard: int, rows: list[np.ndarray], columns: list[np.ndarray], scheme: _Scheme) -> _Pairs:
    layout, vocabulary = scheme.layout, scheme.layout.vocabulary
    untabled = whole_classes(np.arange(shard, layout.first_tabled, scheme.shards))
    is_dense = untabled["prefix"] >= layout.first_dense
    if rows:
        sparse = RowClasses(rows, vocabulary.counts, untabled[~is_dense])
        yield from _searched_pairs(sparse, -(-vocabulary.min_count // scheme.stride))
    if is_dense.any() and columns:
        items = np.arange(layout.first_dense, len(vocabulary))
        yield from _searched_pairs(ColumnClasses(items, columns, untabled[is_dense]), vocabulary.min_count)


def _searched_pairs(classes: GroupClasses, min_count: int) -> _Pairs:
    pairs, counts = np.empty((0, 2), np.int32), np.empty(0, np.int64)
    for families in classes.search(Limits(min_count, 2, 2)):
        for more_pairs, more_counts in expand(families, 2, 2):
            pairs, counts = np.concatenate([pairs, more_pairs.values.reshape(-1, 2)]), np.append(counts, more_counts)
            if whole := int(np.searchsorted(pairs[:, 0], pairs[-1, 0])):
                yield pairs[:whole], counts[:whole]
                pairs, counts = pairs[whole:], counts[whole:]
    if len(counts):
        yield pairs, counts
