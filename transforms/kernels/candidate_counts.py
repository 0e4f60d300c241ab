"""Counts Apriori's candidates in one block of baskets.

The candidates of one class, which share a first item, are counted on bitmaps of that class's baskets alone. Memory
grows with a class's baskets times its items, and never with the candidates.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import aligned, grown, list_at, run_starts
from transforms.kernels.bitmaps import compiled_width_of, mark_rows
from transforms.kernels.candidates import Runs
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import count_common, store_common
from transforms.kernels.rows import END, IndexedRows, count_cells, gather_suffixes, index_rows, keep_cells


class Classes(NamedTuple):
    """Class `i` is the runs from `bounds[i]` to `bounds[i + 1]`, which start with `firsts[i]`."""

    runs: Runs
    firsts: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of(cls, runs: Runs) -> Classes:
        starts = run_starts(runs.prefixes[:, 0])
        return cls(runs, runs.prefixes[starts, 0], np.append(starts, len(runs.prefixes)))


def count_in_rows(classes: Classes, stop_prefix: int, rows: np.ndarray, item_count: int, counts: np.ndarray) -> None:
    """Adds to `counts` for the classes whose first item is under `stop_prefix`."""
    stop = int(np.searchsorted(classes.firsts, stop_prefix))
    count_cells(rows, item_counts := np.zeros(item_count + 1, np.int32))
    indexed = index_rows([rows], item_counts[:-1], classes.firsts[:stop])
    places, used = np.zeros(item_count + 1, np.int64), np.empty(item_count + 1, np.int32)
    words, done = aligned(1 << 16, np.uint64), 0
    while done < stop:
        done, words_needed = _count_row_classes(classes, done, stop, indexed, places, used, words, counts)
        words = grown(words, words_needed, 0)


def count_in_columns(classes: Classes, first_item: int, columns: np.ndarray, counts: np.ndarray) -> None:
    """Adds to `counts` for the classes from `first_item` on, whose bitmaps these are."""
    first_run = classes.bounds[np.searchsorted(classes.firsts, first_item)]
    size, width = columns.shape
    words = aligned((size + classes.runs.prefixes.shape[1]) * width, np.uint64)
    words[: columns.size] = columns.ravel()
    places = (np.arange(first_item + size) - first_item) * width
    _count_runs(classes.runs, first_run, classes.bounds[-1], places, words, width, columns.size, counts)


@kernel
def _count_runs(
    runs: Runs,
    first_run: int,
    stop_run: int,
    places: np.ndarray,
    words: np.ndarray,
    width: int,
    stack: int,
    counts: np.ndarray,
) -> None:
    """`stack` has room for the intersection of a prefix's first two items, of its first three, and so on.

    Neighbouring runs share the start of their prefixes, and so those intersections.
    """
    length = runs.prefixes.shape[1]
    for run in range(first_run, stop_run):
        prefix, shared = runs.prefixes[run], 0
        while run > first_run and prefix[shared] == runs.prefixes[run - 1, shared]:
            shared += 1
        for depth in range(max(shared, 1), length):
            below = places[prefix[0]] if depth == 1 else stack + (depth - 2) * width
            store_common(words, below, places[prefix[depth]], width, stack + (depth - 1) * width)
        top, own_counts = stack + (length - 2) * width, counts[runs.lasts.offsets[run] :]
        for index, last in enumerate(list_at(runs.lasts, run)):
            own_counts[index] += count_common(words, top, places[np.uint64(last)], width)


@inlined
def _list_items(items: np.ndarray, places: np.ndarray, used: np.ndarray, size: int) -> int:
    for item in items:
        if not places[np.uint64(item)]:
            places[item], used[size] = 1, item
            size += 1
    return size


@kernel
def _count_row_classes(
    classes: Classes,
    first: int,
    stop: int,
    rows: IndexedRows,
    places: np.ndarray,
    used: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
) -> tuple[int, int]:
    """Returns how far it came, and the words that it needs to go on."""
    runs, gathered = classes.runs, rows.cells[rows.free :]
    for index in range(first, stop):
        item, first_run, stop_run = classes.firsts[index], classes.bounds[index], classes.bounds[index + 1]
        if rows.counts[item] == 0:
            continue
        size = _list_items(
            runs.lasts.values[runs.lasts.offsets[first_run] : runs.lasts.offsets[stop_run]], places, used, 0
        )
        for run in range(first_run, stop_run):
            size = _list_items(runs.prefixes[run], places, used, size)
        width = compiled_width_of(rows.counts[item])
        stack = (size + 1) * width
        words_needed = stack + runs.prefixes.shape[1] * width
        if words_needed <= len(words):
            for number in range(size):
                places[used[number]] = (number + 1) * width
            # Every row ends in END, so its bitmap is that of the class's first item.
            places[END] = places[item]
            starts = rows.cells[rows.places[item] : rows.places[item] + rows.counts[item]]
            cells = gathered[: gather_suffixes(rows.rows, starts, gathered)]
            words[:stack] = 0
            mark_rows(cells[: keep_cells(cells, places)], places, words)
            _count_runs(runs, first_run, stop_run, places, words, width, stack, counts)
        for number in range(size):
            places[used[number]] = 0
        if words_needed > len(words):
            return index, words_needed
    return stop, 0
