"""The vertical layout, for dense items.

A bitmap is `width` words of a uint64 arena, and `width` is a whole number of vectors. Tid `t` is bit `t % 64` of
word `t // 64`, and the bits past the last tid are zero.
"""

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_WORDS, lowest_bit, pext, popcount, without_lowest_bit
from transforms.kernels.processor import HAS_PEXT
from transforms.kernels.rows import END

_ONE = np.uint64(1)
_UNROLLED = 8


def width_of(tid_count: int) -> int:
    return (tid_count + 64 * VECTOR_WORDS - 1) // (64 * VECTOR_WORDS) * VECTOR_WORDS


compiled_width_of = inlined(width_of)


def columns_of(baskets: Lists, first_item: int, item_count: int) -> np.ndarray:
    """A bitmap of the baskets for each item from `first_item` on."""
    columns = np.zeros((1 + item_count - first_item, width_of(baskets.size)), np.uint64)
    if item_count > first_item:
        _mark_baskets(baskets, first_item, columns)
    return columns[1:]


def tids_of(bitmap: np.ndarray) -> np.ndarray:
    tids = np.empty(int(np.bitwise_count(bitmap).sum()) + _UNROLLED, np.uint32)
    _list_tids(bitmap, tids)
    return tids[:-_UNROLLED]


@inlined
def append_positions(word: np.uint64, base: int, positions: np.ndarray, size: int) -> int:
    """Appends `base` plus the position of each set bit, and returns the new size. It may write `_UNROLLED` more."""
    stop = size + popcount(word)
    while word:
        # A fixed number at a time, so that the loop's length is easy to predict.
        for index in range(_UNROLLED):
            positions[np.uint64(size + index)] = base + lowest_bit(word)
            word = without_lowest_bit(word)
        size += _UNROLLED
    return stop


@inlined
def set_bit(words: np.ndarray, bitmap: int, tid: int) -> None:
    words[np.uint64(bitmap + (tid >> 6))] |= _ONE << np.uint64(tid & 63)


@kernel
def _mark_baskets(baskets: Lists, first_item: int, columns: np.ndarray) -> None:
    """Column 0 takes the bits of all earlier items, which saves a branch."""
    for tid in range(len(baskets.offsets) - 1):
        for item in list_at(baskets, tid):
            set_bit(columns[max(item - first_item + 1, 0)], 0, tid)


@kernel
def _list_tids(bitmap: np.ndarray, tids: np.ndarray) -> None:
    size = 0
    for index, word in enumerate(bitmap):
        size = append_positions(word, 64 * index, tids, size)


@kernel
def mark_tids(tids: np.ndarray, bitmap: np.ndarray) -> None:
    for tid in tids:
        set_bit(bitmap, 0, np.int64(tid))


@inlined
def mark_rows(cells: np.ndarray, bitmap_of_item: np.ndarray, words: np.ndarray) -> None:
    """Numbers the rows from 0, and sets each row's bit in the bitmaps of its items."""
    tid = 0
    for item in cells:
        set_bit(words, bitmap_of_item[item], tid)
        tid += item == END


def _extract_bits_portably(word: np.uint64, mask: np.uint64) -> np.uint64:
    extracted = np.uint64(0)
    word &= mask
    while word:
        rest = without_lowest_bit(word)
        extracted |= _ONE << np.uint64(popcount(mask & ((word ^ rest) - _ONE)))
        word = rest
    return extracted


extract_bits = pext if HAS_PEXT else inlined(_extract_bits_portably)


@inlined
def store_compressed(source: np.ndarray, mask: np.ndarray, target: np.ndarray) -> None:
    """Writes the bits of `source` under the set bits of `mask` side by side, which numbers those tids afresh."""
    pending = filled = size = np.uint64(0)
    for index in range(len(mask)):
        bits = extract_bits(source[index], mask[index])
        pending |= bits << filled
        if size < np.uint64(len(target)):
            target[size] = pending
        overflow = bits >> _ONE >> (np.uint64(63) - filled)
        filled += np.uint64(popcount(mask[index]))
        pending = overflow if filled >= 64 else pending
        size += filled >> np.uint64(6)
        filled &= np.uint64(63)
    for index in range(np.int64(size), len(target)):
        target[index] = pending
        pending = np.uint64(0)
