"""The paper's initial step, for counts: find the frequent pairs."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import apache_beam as beam
import numpy as np

from transforms.counting.classes import ColumnClasses, GroupClasses, RowClasses
from transforms.counting.layout import Layout
from transforms.counting.ranking import RankedBlock, RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, narrowed
from transforms.kernels.families import expand
from transforms.kernels.pairs import count_column_pairs, count_row_pairs
from transforms.kernels.rows import add_class_cells, cut_rows
from transforms.kernels.search import whole_classes
from transforms.kernels.targets import Limits
from transforms.option_types import split_options
from transforms.options import Selection
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.coding import batch_element, shuffled_element
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import MOST_SHARD_BYTES, known_workers, shard_count

_MOST_BASKETS_TABLED = 1 << 30  # The table's counts are int32.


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

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[PairCounts]:
        whole_baskets, workers = self._selection.needs_whole_baskets, known_workers(baskets.pipeline)
        sharding = beam.pvalue.AsSingleton(self._vocabulary), whole_baskets, workers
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


def _shards_for(layout: Layout, workers: int | None) -> int:
    """A row goes to the shard of each of its untabled items, from that item on."""
    suffixes = layout.vocabulary.counts[: min(layout.first_tabled, layout.first_dense)].sum()
    is_small = layout.ranked_bytes <= MOST_SHARD_BYTES
    return shard_count(workers, layout.ranked_bytes if is_small else suffixes * layout.row_bytes)


def _tabled_prefixes(layout: Layout, shard: int, shards: int) -> slice:
    """The lines of the table whose prefix is `shard` modulo `shards`."""
    return slice((shard - layout.first_tabled) % shards, None, shards)


class _PairCounter(Accumulator):
    """From ranked blocks to `(shard, _ShardPart)`."""

    def __init__(self, vocabulary: Vocabulary, whole_baskets: bool, workers: int | None) -> None:
        self._layout = Layout(vocabulary, whole_baskets)
        self._shards, self._baskets = _shards_for(self._layout, workers), 0
        self._table = np.zeros((len(vocabulary) - self._layout.first_tabled,) * 2, np.int32)
        self._class_cells = np.zeros(len(vocabulary) + 1, np.int64)

    def add(self, block: RankedBlock) -> Iterator[tuple[int, _ShardPart]]:
        vocabulary, first_tabled, first_dense = (
            self._layout.vocabulary,
            self._layout.first_tabled,
            self._layout.first_dense,
        )
        self._baskets += block.baskets
        self.is_full = self._baskets > _MOST_BASKETS_TABLED
        progress.COUNTING_PAIRS.report(block.baskets, total=vocabulary.baskets)
        rows = block.rows
        add_class_cells(rows, self._class_cells)
        count_row_pairs(rows, first_tabled, first_dense, self._table)
        count_column_pairs(block.columns[max(first_tabled - first_dense, 0) :], self._table)
        if rare := min(first_tabled, first_dense):
            shard_of_item = Lists.of(np.arange(len(vocabulary)) < rare, np.arange(rare) % self._shards)
            for shard, cut in enumerate(cut_rows(rows, shard_of_item, self._shards)):
                if len(cut):
                    yield shard, _ShardPart(rows=narrowed(cut))
        if first_dense < first_tabled:
            yield from ((shard, _ShardPart(columns=block.columns)) for shard in range(self._shards))

    def flush(self) -> Iterator[tuple[int, _ShardPart]]:
        for shard in range(self._shards):
            lines = narrowed(self._table[_tabled_prefixes(self._layout, shard, self._shards)])
            yield shard, _ShardPart(table=lines, class_cells=self._class_cells[shard : -1 : self._shards])


def _keep_frequent(
    keyed: tuple[int, Iterable[_ShardPart]],
    selection: Selection,
    vocabulary: Vocabulary,
    whole_baskets: bool,
    workers: int | None,
) -> Iterator[PairCounts]:
    layout, total = Layout(vocabulary, whole_baskets), 0
    for pairs in _frequent_pairs(*keyed, layout, _shards_for(layout, workers)):
        total += len(pairs.counts)
        if selection.lists_every_subset and selection.allows(2):
            selection.check_size(total)
        # The items that are in every basket of a prefix are frequent together with it.
        perfect = np.bincount(pairs.prefixes[pairs.counts == vocabulary.counts[pairs.prefixes]])
        selection.check_subsets(1 + int(perfect.max(initial=0)))
        yield pairs


def _frequent_pairs(shard: int, parts: Iterable[_ShardPart], layout: Layout, shards: int) -> Iterator[PairCounts]:
    vocabulary = layout.vocabulary
    tabled = np.arange(layout.first_tabled, len(vocabulary), dtype=np.int32)
    prefixes = tabled[_tabled_prefixes(layout, shard, shards)]
    table, class_cells = np.zeros((len(prefixes), len(tabled)), np.int64), np.zeros(len(vocabulary), np.int64)
    rows, columns = [], []
    for part in parts:
        if part.rows is not None:
            rows.append(part.rows)
        elif part.columns is not None:
            columns.append(part.columns)
        elif part.table is not None and part.class_cells is not None:
            table += part.table
            class_cells[shard::shards] += part.class_cells

    lines, seconds = np.nonzero(table >= vocabulary.min_count)
    if len(lines):
        yield PairCounts(prefixes[lines], tabled[seconds], table[lines, seconds], class_cells[prefixes[lines]])

    untabled, forms = whole_classes(np.arange(shard, layout.first_tabled, shards)), list[GroupClasses]()
    is_dense = untabled["prefix"] >= layout.first_dense
    if rows:
        forms.append(RowClasses(rows, vocabulary.counts, untabled[~is_dense]))
    if is_dense.any() and columns:
        items = np.arange(layout.first_dense, len(vocabulary))
        forms.append(ColumnClasses(items, columns, untabled[is_dense]))
    for classes in forms:
        for pairs, counts in _searched_pairs(classes, vocabulary.min_count):
            yield PairCounts.sorting(pairs, counts, class_cells)


def _searched_pairs(classes: GroupClasses, min_count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of pairs and their counts, with no class cut in two."""
    pairs, counts = np.empty((0, 2), np.int32), np.empty(0, np.int64)
    for families in classes.search(Limits(min_count, 2, 2)):
        for more_pairs, more_counts in expand(families, 2, 2):
            pairs, counts = np.concatenate([pairs, more_pairs.values.reshape(-1, 2)]), np.append(counts, more_counts)
            if whole := int(np.searchsorted(pairs[:, 0], pairs[-1, 0])):
                yield pairs[:whole], counts[:whole]
                pairs, counts = pairs[whole:], counts[whole:]
    if len(counts):
        yield pairs, counts
