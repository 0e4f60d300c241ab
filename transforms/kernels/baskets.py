"""Counting and renumbering the items of baskets, which are `Lists` of codes that may repeat."""

import numpy as np

from transforms.kernels.arrays import Lists
from transforms.kernels.compiling import kernel
from transforms.kernels.rows import END

_LEFT_OUT = -1


def count_baskets(baskets: Lists, code_count: int) -> np.ndarray:
    """How many baskets hold each code."""
    counts = np.zeros(code_count, np.int32)
    _count_baskets(baskets, np.full(code_count, -1, np.int32), counts)
    return counts


def renumbered(baskets: Lists, new_codes: np.ndarray) -> Lists:
    """The baskets under new codes, without the codes that map to a negative number."""
    result = Lists(np.zeros_like(baskets.offsets), np.empty(len(baskets.values), np.int32))
    _renumber(baskets, new_codes, result)
    return Lists(result.offsets, result.values[: result.offsets[-1]])


def sorted_rows(baskets: Lists, item_count: int, stop_prefix: int) -> np.ndarray:
    """As rows (see `rows`), the baskets that have two items or more, and one of them under `stop_prefix`."""
    if not stop_prefix:
        return np.empty(0, np.int32)
    counts = count_baskets(baskets, item_count)
    cursors = np.cumsum(counts, dtype=np.int32) - counts
    tids = np.empty(counts.sum(), np.int32)
    cells = np.empty(len(tids) + baskets.size, np.int32)
    scratch = np.full(item_count, -1, np.int32), cursors, tids, np.empty(baskets.size, np.int32)
    return cells[: _sort(baskets, stop_prefix, *scratch, cells)]


@kernel
def _count_baskets(baskets: Lists, last_tids: np.ndarray, counts: np.ndarray) -> None:
    for tid in range(len(baskets.offsets) - 1):
        for code in baskets.values[baskets.offsets[tid] : baskets.offsets[tid + 1]]:
            counts[code] += last_tids[code] != tid
            last_tids[code] = tid


@kernel
def _renumber(baskets: Lists, new_codes: np.ndarray, result: Lists) -> None:
    kept = 0
    for tid in range(len(baskets.offsets) - 1):
        for code in baskets.values[baskets.offsets[tid] : baskets.offsets[tid + 1]]:
            result.values[kept] = new_codes[code]
            kept += new_codes[code] >= 0
        result.offsets[tid + 1] = kept


@kernel
def _sort(
    baskets: Lists,
    stop_prefix: int,
    last_tids: np.ndarray,
    cursors: np.ndarray,
    tids: np.ndarray,
    fill: np.ndarray,
    cells: np.ndarray,
) -> int:
    """Lists each item's baskets, then deals the items back in order: linear time, with no comparison."""
    size = 0
    for tid in range(len(fill)):
        fill[tid] = size
        least = stop_prefix
        for item in baskets.values[baskets.offsets[tid] : baskets.offsets[tid + 1]]:
            if last_tids[item] != tid:
                last_tids[item] = tid
                tids[cursors[item]] = tid
                cursors[item] += 1
                least = min(least, item)
                size += 1
        if least < stop_prefix and size - fill[tid] > 1:
            cells[size] = END
            size += 1
        else:
            size, fill[tid] = fill[tid], _LEFT_OUT
    start = 0
    for item in range(len(cursors)):
        for tid in tids[start : cursors[item]]:
            if fill[tid] != _LEFT_OUT:
                cells[fill[tid]] = item
                fill[tid] += 1
        start = cursors[item]
    return size
