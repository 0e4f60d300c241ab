"""Finds the first few itemsets, in the order of their text, among families that may stand for trillions.

Each family can list its itemsets of one length in that order, so this is a merge of sorted sequences, with a heap.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.families import Families, first_combination, next_combination
from transforms.kernels.formatting import sorted_lists


class _Cursors(NamedTuple):
    """A line for each family: its next itemset, sorted, and which of its optional items that has `picks`."""

    itemsets: np.ndarray
    picks: np.ndarray


def first_in_order(families: Families, length: int, positions: np.ndarray, most: int) -> tuple[Lists, np.ndarray]:
    """The first `most` itemsets of `length` items, and the row of each one's family.

    Itemsets compare as the sorted lists of their items' `positions`, which are a permutation of the items.
    """
    offsets, core_lengths = families.items.offsets, families.core_lengths
    # The core and the optional items are sorted apart, as two lists.
    halves = np.repeat(offsets, 2)[:-1]
    halves[1::2] += core_lengths
    items = Lists(offsets, sorted_lists(Lists(halves, families.items.values), positions).values)
    heap = np.flatnonzero((core_lengths <= length) & (length <= families.items.lengths))
    cursors = _Cursors(*np.empty((2, len(core_lengths), length), np.int32))
    itemsets, rows = np.empty((most, length), np.int32), np.empty(most, np.int64)
    size = _merge(families._replace(items=items), cursors, heap, itemsets, rows)
    return Lists.of_matrix(np.argsort(positions).astype(np.int32)[itemsets[:size]]), rows[:size]


@inlined
def _write_itemset(families: Families, cursors: _Cursors, row: int) -> None:
    """Merges the family's core with its picked items."""
    items, core = list_at(families.items, row), np.int64(families.core_lengths[row])
    itemset, picks = cursors.itemsets[row], cursors.picks[row]
    from_core = 0
    for position in range(len(itemset)):
        picked = position - from_core
        if picked == len(itemset) - core or (from_core < core and items[from_core] < items[core + picks[picked]]):
            itemset[position] = items[from_core]
            from_core += 1
        else:
            itemset[position] = items[core + picks[picked]]


@inlined
def _comes_before(itemsets: np.ndarray, left: int, right: int) -> bool:
    for position in range(itemsets.shape[1]):
        if itemsets[left, position] != itemsets[right, position]:
            return itemsets[left, position] < itemsets[right, position]
    return False


@inlined
def _sift_down(heap: np.ndarray, parent: int, itemsets: np.ndarray) -> None:
    while 2 * parent + 1 < len(heap):
        child = 2 * parent + 1
        if child + 1 < len(heap) and _comes_before(itemsets, heap[child + 1], heap[child]):
            child += 1
        if not _comes_before(itemsets, heap[child], heap[parent]):
            return
        heap[parent], heap[child] = heap[child], heap[parent]
        parent = child


@kernel
def _merge(families: Families, cursors: _Cursors, heap: np.ndarray, itemsets: np.ndarray, rows: np.ndarray) -> int:
    """`heap` starts as the rows of the families that have this length. Returns how many itemsets it wrote."""
    length, unfinished, size = itemsets.shape[1], len(heap), 0
    for index in range(len(heap) - 1, -1, -1):
        first_combination(cursors.picks[heap[index]], length - families.core_lengths[heap[index]])
        _write_itemset(families, cursors, heap[index])
        _sift_down(heap, index, cursors.itemsets)
    while unfinished and size < len(rows):
        row = rows[size] = heap[0]
        for position in range(length):
            itemsets[size, position] = cursors.itemsets[row, position]
        size += 1
        core = np.int64(families.core_lengths[row])
        if next_combination(cursors.picks[row], length - core, len(list_at(families.items, row)) - core):
            _write_itemset(families, cursors, row)
        else:
            unfinished -= 1
            heap[0] = heap[unfinished]
        _sift_down(heap[:unfinished], np.int64(0), cursors.itemsets)
    return size
