"""A hash table of sorted sets, which finds a set's subsets without building them.

A set's hash is the sum of its items' hashes. A subset is a set with a mask of the positions that it leaves out.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import ABSENT, home_slot, mix, next_slot
from transforms.kernels.intrinsics import popcount

LONGEST_SET = 62  # A mask is a positive int64.

_SLOT = np.dtype([("tag", np.uint32), ("number", np.int32)])
_TAG_BITS = np.uint64(0xFFFFFFFF)


class SetIndex(NamedTuple):
    """A slot holds its set's row plus one, and the low bits of its hash."""

    sets: Lists
    slots: np.ndarray

    @classmethod
    def of(cls, sets: Lists) -> SetIndex:
        index = cls(sets, np.zeros(4 << sets.size.bit_length() >> 1, _SLOT))
        _fill(index)
        return index


@inlined
def item_hash(item: int) -> np.uint64:
    return mix(mix(np.uint64(item + 1)))


@inlined
def set_hash(items: np.ndarray) -> np.uint64:
    total = np.uint64(0)
    for item in items:
        total += item_hash(item)
    return total


@inlined
def _is_subset_given(stored: np.ndarray, items: np.ndarray, left_out: int) -> bool:
    if len(stored) != len(items) - popcount(left_out):
        return False
    matched = difference = 0
    for position in range(len(items)):
        if not left_out >> position & 1:
            difference |= stored[np.uint64(matched)] ^ items[position]
            matched += 1
    return difference == 0


@inlined
def find_subset(index: SetIndex, items: np.ndarray, left_out: int, subset_hash: np.uint64) -> int:
    """The row of `items` without the positions in `left_out`, or `ABSENT`."""
    slot = home_slot(index.slots, subset_hash)
    while index.slots[slot].number:
        row = index.slots[slot].number - 1
        if index.slots[slot].tag == subset_hash & _TAG_BITS and _is_subset_given(
            list_at(index.sets, row), items, left_out
        ):
            return row
        slot = next_slot(index.slots, slot)
    return ABSENT


def find_sets(index: SetIndex, sets: Lists) -> np.ndarray:
    """The row of each set, or `ABSENT`."""
    rows = np.empty(sets.size, np.int64)
    _find_each(index, sets, rows)
    return rows


@kernel
def _fill(index: SetIndex) -> None:
    for row in range(len(index.sets.offsets) - 1):
        own_hash = set_hash(list_at(index.sets, row))
        slot = home_slot(index.slots, own_hash)
        while index.slots[slot].number:
            slot = next_slot(index.slots, slot)
        index.slots[slot].tag, index.slots[slot].number = own_hash & _TAG_BITS, row + 1


@kernel
def _find_each(index: SetIndex, sets: Lists, rows: np.ndarray) -> None:
    for row in range(len(rows)):
        rows[row] = find_subset(index, list_at(sets, row), np.int64(0), set_hash(list_at(sets, row)))
