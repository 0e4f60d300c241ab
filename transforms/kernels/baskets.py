"""Counting and renumbering the items of baskets, which are `Lists` of codes that may repeat."""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.bitmaps import append_positions, set_bit
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import lowest_bit, prefetch, without_lowest_bit
from transforms.kernels.lanes import sort_16, sort_32, sort_64
from transforms.kernels.rows import END, cell_type

TALLY = np.dtype([("count", np.int32), ("last_basket", np.int32)])
SORTING_SLACK = 64

_RUN = 1024
_PREFETCH_DISTANCE = np.uint64(32)


def without_absent(baskets: Lists) -> Lists:
    """Drops the negative codes, in place."""
    if baskets.values.min(initial=0) == 0:
        return baskets
    offsets = np.empty_like(baskets.offsets)
    _drop_absent(baskets, np.empty(_RUN, np.int32), offsets)
    return Lists(offsets, baskets.values[: offsets[-1]])


def sorted_rows(baskets: Lists, item_count: int, stop_prefix: int) -> np.ndarray:
    """As rows (see `rows`), the baskets that have two items or more, and one of them under `stop_prefix`."""
    size = len(baskets.values) + baskets.size if stop_prefix else 0
    rows: np.ndarray = np.empty(size + SORTING_SLACK, cell_type(item_count))
    _, size = append_sorted(baskets, 0, item_bits(item_count), stop_prefix, 2, rows, 0, size) if size else (0, 0)
    return rows[:size] if 4 * size > 3 * len(rows) else rows[:size].copy()  # A copy frees the room that is left.


class SegmentItems(NamedTuple):
    """Number `n` stands for the item `items[n]` in the segment `segments[n]`, where `counts[n]` baskets hold it."""

    numbers: np.ndarray  # Of each cell.
    items: np.ndarray
    segments: np.ndarray
    counts: np.ndarray


def numbered_by_segment(baskets: Lists, bounds: np.ndarray, item_count: int) -> SegmentItems:
    """Segment `s` has the baskets from `bounds[s]` to `bounds[s + 1]`."""
    numbers, items = np.empty((2, len(baskets.values) + 1), np.int32)
    firsts, cells = np.zeros(len(bounds), np.int64), baskets.offsets[bounds]
    _number_items(baskets.values, cells, np.full(item_count, -1, np.int32), numbers, items, firsts)
    count_baskets(Lists(baskets.offsets, numbers[:-1]), 0, tallies := np.zeros(firsts[-1], TALLY))
    segments = np.arange(len(bounds) - 1, dtype=np.int32).repeat(np.diff(firsts))
    return SegmentItems(numbers[:-1], items[: firsts[-1]], segments, tallies["count"])


def item_bits(item_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Scratch for `append_sorted`: a bit for each item, and one for each word of those."""
    return np.zeros(1 + item_count // 64, np.uint64), np.zeros(1 + item_count // 64**2, np.uint64)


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
def _number_items(
    codes: np.ndarray,
    bounds: np.ndarray,
    latest: np.ndarray,
    numbers: np.ndarray,
    items: np.ndarray,
    firsts: np.ndarray,
) -> None:
    """An item's `latest` number belongs to an earlier segment if it is under this segment's first."""
    size = 0
    for segment in range(len(bounds) - 1):
        first = size
        for position in range(np.uint64(bounds[segment]), np.uint64(bounds[segment + 1])):
            item = items[np.uint64(size)] = codes[position]
            is_new = latest[np.uint32(item)] < first
            numbers[position] = latest[np.uint32(item)] = size if is_new else latest[np.uint32(item)]
            size += is_new
        firsts[segment + 1] = size


@kernel
def _drop_absent(baskets: Lists, kept_before: np.ndarray, offsets: np.ndarray) -> None:
    """Goes by runs of cells, not by baskets, whose lengths cannot be predicted."""
    kept, basket = np.uint64(0), 0
    for done in range(0, len(baskets.values), _RUN):
        run = baskets.values[done : done + _RUN]
        for index in range(len(run)):
            code = baskets.values[kept] = run[index]
            kept_before[index] = kept
            kept += np.uint64(code >= 0)
        while basket < len(offsets) and baskets.offsets[basket] < done + len(run):
            offsets[basket] = kept_before[np.uint64(baskets.offsets[basket] - done)]
            basket += 1
    offsets[basket:] = kept


@inlined
def _sort_by_bits(items: np.ndarray, bits: tuple[np.ndarray, np.ndarray], rows: np.ndarray, size: int) -> int:
    """For any length, and with repeats. Leaves `bits` clear, and returns where the sorted items end."""
    words, summary = bits
    for item in items:
        set_bit(words, 0, item)
        set_bit(summary, 0, item >> 6)
    for index in range(len(summary)):
        while summary[index]:
            word = 64 * index + lowest_bit(summary[index])
            size = append_positions(words[word], 64 * word, rows, size)
            words[word], summary[index] = 0, without_lowest_bit(summary[index])
    return size


@kernel
def append_sorted(
    baskets: Lists,
    first: int,
    bits: tuple[np.ndarray, np.ndarray],
    stop_prefix: int,
    shortest: int,
    rows: np.ndarray,
    size: int,
    enough: int,
) -> tuple[int, int]:
    """Appends the baskets from `first` on as rows, until those have `enough` cells. Returns how far both came.

    It leaves out a basket with fewer than `shortest` items, or none under `stop_prefix`. `rows` need `SORTING_SLACK`.
    """
    while first < len(baskets.offsets) - 1 and size < enough:
        start = baskets.offsets[np.uint64(first)]
        length = baskets.offsets[np.uint64(first + 1)] - start
        if length <= 16:
            is_unsorted = sort_16(baskets.values, start, length, rows, size)
        elif length <= 32:
            is_unsorted = sort_32(baskets.values, start, length, rows, size)
        else:
            is_unsorted = length > 64 or sort_64(baskets.values, start, length, rows, size)
        stop = _sort_by_bits(list_at(baskets, first), bits, rows, size) if is_unsorted else size + length
        rows[np.uint64(stop)] = END
        is_kept = (stop - size >= shortest) & (rows[np.uint64(size)] < stop_prefix)
        first, size = first + 1, stop + 1 if is_kept else size
    return first, size
