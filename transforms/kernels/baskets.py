"""Counting and renumbering the items of baskets, which are `Lists` of codes that may repeat."""

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import kernel
from transforms.kernels.intrinsics import prefetch
from transforms.kernels.rows import END

TALLY = np.dtype([("count", np.int32), ("last_basket", np.int32)])

_LEFT_OUT = -1
_PREFETCH_DISTANCE = np.uint64(32)


def without_absent(baskets: Lists) -> Lists:
    """Drops the negative codes, in place."""
    if baskets.values.min(initial=0) == 0:
        return baskets
    offsets = np.zeros_like(baskets.offsets)
    _drop_absent(baskets, offsets)
    return Lists(offsets, baskets.values[: offsets[-1]])


def sorted_rows(baskets: Lists, item_count: int, stop_prefix: int) -> np.ndarray:
    """As rows (see `rows`), the baskets that have two items or more, and one of them under `stop_prefix`."""
    if not stop_prefix:
        return np.empty(0, np.int32)
    tallies = np.zeros(item_count, TALLY)
    count_baskets(baskets, 0, tallies)
    counts = tallies["count"]
    cursors = np.cumsum(counts, dtype=np.int32) - counts
    tids = np.empty(counts.sum(), np.int32)
    cells = np.empty(len(tids) + baskets.size, np.int32)
    scratch = np.full(item_count, -1, np.int32), cursors, tids, np.empty(baskets.size, np.int32)
    return cells[: _sort(baskets, stop_prefix, *scratch, cells)]


@kernel
def count_baskets(baskets: Lists, baskets_before: int, tallies: np.ndarray) -> None:
    """Adds to each code's `TALLY` the baskets that hold it."""
    codes = baskets.values
    for index in range(len(baskets.offsets) - 1):
        number = baskets_before + index + 1
        for position in range(np.uint64(baskets.offsets[index]), np.uint64(baskets.offsets[index + 1])):
            prefetch(tallies, codes[min(position + _PREFETCH_DISTANCE, np.uint64(len(codes) - 1))])
            tally = tallies[np.uint64(codes[position])]
            tally.count += tally.last_basket != number
            tally.last_basket = number


def recode(codes: np.ndarray, new_codes: np.ndarray, target: np.ndarray) -> None:
    """Fills `target` with `new_codes[codes]`."""
    codes = codes.view()
    codes.flags.writeable = False  # As Arrow's are, so that one compiled kernel serves both.
    _recode(codes, new_codes, target)


@kernel
def _recode(codes: np.ndarray, new_codes: np.ndarray, target: np.ndarray) -> None:
    for position in range(len(codes)):
        target[position] = new_codes[np.uint64(codes[position])]


@kernel
def _drop_absent(baskets: Lists, offsets: np.ndarray) -> None:
    kept = np.uint64(0)
    for tid in range(len(baskets.offsets) - 1):
        for code in list_at(baskets, tid):
            baskets.values[kept] = code
            kept += np.uint64(code >= 0)
        offsets[tid + 1] = kept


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
        for item in list_at(baskets, tid):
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
