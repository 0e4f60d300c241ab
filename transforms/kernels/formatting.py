"""Orders and spells out lists of items."""

import numpy as np

from transforms.kernels.arrays import Lists, Texts
from transforms.kernels.baskets import recode
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import append_bytes
from transforms.kernels.intrinsics import VECTOR_BYTES, VECTOR_CELLS, find_below, popcount

_ROOMY_BYTES = 1 << 25


def sorted_lists(lists: Lists, new_values: np.ndarray) -> Lists:
    """Each list with `new_values[value]` for `value`, in rising order."""
    unsorted, result = np.empty(len(lists.values) + VECTOR_CELLS, np.int32), np.empty_like(lists.values)
    recode(lists.values, new_values, unsorted)
    _sort_each(Lists(lists.offsets, unsorted), result)
    return Lists(lists.offsets, result)


def join_lists(lists: Lists, firsts: Texts, others: Texts, ending_codes: np.ndarray, endings: Texts) -> Texts:
    """Spells each list, which is not empty: its first value from `firsts`, the rest from `others`, then its ending."""
    first_values = lists.values[lists.offsets[:-1]]
    room = _room(firsts, first_values) + _room(others, lists.values) + _room(endings, ending_codes)
    offsets, data = np.empty(lists.size + 1, np.int64), np.empty(room + VECTOR_BYTES, np.uint8)
    _join(lists, firsts, others, ending_codes, endings, Texts(offsets, data))
    return Texts(offsets, data[: offsets[-1] + VECTOR_BYTES])


def _room(texts: Texts, codes: np.ndarray) -> int:
    """Enough bytes for these texts. Adding up their lengths takes as long as copying them, so a small bound will do."""
    lengths = np.diff(texts.offsets)
    bound = len(codes) * int(lengths.max(initial=0))
    return bound if bound < _ROOMY_BYTES else int(lengths[codes].sum())


@inlined
def _count_below(values: np.ndarray, start: int, stop: int, bound: int) -> int:
    count = 0
    while stop - start > VECTOR_CELLS:
        count += popcount(find_below(values, start, bound))
        start += VECTOR_CELLS
    return count + popcount(find_below(values, start, bound) & ((1 << (stop - start)) - 1))


@kernel
def _sort_each(lists: Lists, result: np.ndarray) -> None:
    """A value's place is the number that belong before it, which takes no branch that depends on the values."""
    for row in range(len(lists.offsets) - 1):
        start, stop = np.int64(lists.offsets[row]), np.int64(lists.offsets[row + 1])
        for position in range(start, stop):
            value = lists.values[np.uint64(position)]
            earlier = _count_below(lists.values, start, position, value + 1)
            result[np.uint64(start + earlier + _count_below(lists.values, position, stop, value))] = value


@inlined
def _append(texts: Texts, code: int, data: np.ndarray, at: int) -> int:
    return append_bytes(texts.data, texts.offsets[np.uint64(code)], texts.offsets[np.uint64(code + 1)], data, at)


@kernel
def _join(lists: Lists, firsts: Texts, others: Texts, ending_codes: np.ndarray, endings: Texts, result: Texts) -> None:
    result.offsets[0] = size = 0
    for row in range(len(ending_codes)):
        start, stop = np.uint64(lists.offsets[row]), np.uint64(lists.offsets[row + 1])
        size = _append(firsts, lists.values[start], result.data, size)
        for position in range(start + np.uint64(1), stop):
            size = _append(others, lists.values[position], result.data, size)
        result.offsets[row + 1] = size = _append(endings, ending_codes[row], result.data, size)
