"""Orders and spells out lists of items."""

import numpy as np

from transforms.kernels.arrays import Lists, Texts
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import append_bytes
from transforms.kernels.intrinsics import VECTOR_BYTES


def sorted_lists(lists: Lists, new_values: np.ndarray) -> Lists:
    """Each list with `new_values[value]` for `value`, in rising order."""
    result = Lists(lists.offsets, np.empty_like(lists.values))
    _sort_each(lists, new_values, result.values)
    return result


def join_lists(lists: Lists, firsts: Texts, others: Texts, ending_codes: np.ndarray, endings: Texts) -> Texts:
    """Spells each list, which is not empty: its first value from `firsts`, the rest from `others`, then its ending."""
    offsets = np.empty(lists.size + 1, np.int64)
    _measure(lists, firsts, others, ending_codes, endings, offsets)
    data = np.empty(offsets[-1] + VECTOR_BYTES, np.uint8)
    _join(lists, firsts, others, ending_codes, endings, data)
    return Texts(offsets, data)


@kernel
def _sort_each(lists: Lists, new_values: np.ndarray, result: np.ndarray) -> None:
    for row in range(len(lists.offsets) - 1):
        start = lists.offsets[row]
        for position in range(start, lists.offsets[row + 1]):
            value = new_values[lists.values[position]]
            while position > start and result[position - 1] > value:
                result[position] = result[position - 1]
                position -= 1
            result[position] = value


@inlined
def _length(texts: Texts, code: int) -> int:
    return texts.offsets[np.uint64(code + 1)] - texts.offsets[np.uint64(code)]


@inlined
def _append(texts: Texts, code: int, data: np.ndarray, at: int) -> int:
    return append_bytes(texts.data, texts.offsets[np.uint64(code)], texts.offsets[np.uint64(code + 1)], data, at)


@kernel
def _measure(
    lists: Lists, firsts: Texts, others: Texts, ending_codes: np.ndarray, endings: Texts, offsets: np.ndarray
) -> None:
    offsets[0] = size = 0
    for row, ending in enumerate(ending_codes):
        size += _length(firsts, lists.values[lists.offsets[row]]) + _length(endings, ending)
        for value in lists.values[lists.offsets[row] + 1 : lists.offsets[row + 1]]:
            size += _length(others, value)
        offsets[row + 1] = size


@kernel
def _join(
    lists: Lists, firsts: Texts, others: Texts, ending_codes: np.ndarray, endings: Texts, data: np.ndarray
) -> None:
    size = 0
    for row, ending in enumerate(ending_codes):
        size = _append(firsts, lists.values[lists.offsets[row]], data, size)
        for value in lists.values[lists.offsets[row] + 1 : lists.offsets[row + 1]]:
            size = _append(others, value, data, size)
        size = _append(endings, ending, data, size)
