"""The horizontal layout, for sparse items.

Rows lie end to end in one int32 array of cells. A row is its items in rising order, then `END`. An array indexed by
item has one spare element at its end, where `END` lands, so that most loops need no branch at a row's end.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, aligned, list_at, offsets_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_CELLS, bit_length, copy_cells, find_negative, lowest_bit, prefetch

END = -1
_PREFETCH_DISTANCE = 24
_RUN = 2048
_CUT = np.dtype([("group", np.int32), ("position", np.int32)])


def cell_type(item_count: int) -> type:
    """Rows take most of a job's memory, so they are int16 if their items allow."""
    return np.int16 if item_count < 1 << 15 else np.int32


def widened(packed: np.ndarray) -> np.ndarray:
    """Rows from the wire as int32, with slack after them."""
    cells = np.empty(len(packed) + VECTOR_CELLS, np.int32)[: len(packed)]
    cells[:] = packed
    return cells


class IndexedRows(NamedTuple):
    """Many rows, and an arena of `cells`: lists of places in those rows up to `free`, then room to work in.

    A listed item's suffixes start where the `counts[item]` cells at `places[item]` say.
    """

    rows: np.ndarray
    cells: np.ndarray
    free: int
    counts: np.ndarray
    places: np.ndarray


def index_rows(
    pieces: Sequence[np.ndarray], most_counts: np.ndarray, prefixes: np.ndarray, *, whole: bool = False
) -> IndexedRows:
    """Joins pieces of rows, and lists the suffixes that are not empty, or the `whole` rows, of the distinct `prefixes`.

    No item is in more rows than `most_counts` says.
    """
    size, item_count = sum(map(len, pieces)), len(most_counts)
    rows = aligned(size + VECTOR_CELLS, cell_type(item_count))[:size]
    bounds, places = 1 + offsets_of(most_counts[prefixes]), np.zeros(item_count + 1, np.int64)
    places[prefixes] = bounds[:-1]
    cells, cursors = aligned(int(bounds[-1]) + size + VECTOR_CELLS, np.int32), places.copy()
    is_listed, scratch = places > 0, np.empty(_RUN + _PREFETCH_DISTANCE, np.int32)
    for piece, start in zip(pieces, offsets_of(np.array([*map(len, pieces)])).tolist(), strict=False):
        rows[start : start + len(piece)] = piece
        _list_prefixes(rows[: start + len(piece)], start, is_listed, whole, scratch, cursors, cells)
    return IndexedRows(rows, cells, int(bounds[-1]), cursors - places, places)


def head_of(cells: np.ndarray, size: int) -> np.ndarray:
    """The rows that start among the first `size` cells."""
    return cells[: size + int(np.argmax(cells[size - 1 :] == END))] if size else cells[:0]


def with_items(cells: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """Drops the other items, in place."""
    return cells if is_kept.all() else cells[: keep_cells(cells, np.append(is_kept, True).astype(np.int64))]


def cut_rows(cells: np.ndarray, groups_of_item: Lists, group_count: int, *, whole: bool = False) -> list[np.ndarray]:
    """For each group, the rows that hold a pair with one of its prefixes, from the first such prefix on.

    If `whole`, all rows that hold one of its prefixes, uncut. `cells` come from `widened`.
    """
    counts = np.zeros(groups_of_item.size + 1, np.int32)
    count_cells(cells, counts)
    most_cuts = min(int(np.sum(counts[:-1] * groups_of_item.lengths.astype(int))), int(counts[END]) * group_count)
    cuts, sizes = np.empty(most_cuts + 1, _CUT), np.zeros(group_count, np.int64)
    cuts = cuts[: _find_cuts(cells, groups_of_item, whole, np.full(group_count, -1), cuts, sizes)]
    starts = offsets_of(sizes + VECTOR_CELLS)
    rows = np.empty(starts[-1], np.int32)
    _copy_cuts(cells, cuts, starts.copy(), rows)
    return [rows[start : start + size] for start, size in zip(starts, sizes, strict=False)]


@inlined
def row_end(cells: np.ndarray, position: int) -> int:
    while not find_negative(cells, position):
        position += VECTOR_CELLS
    return position + lowest_bit(find_negative(cells, position))


@inlined
def _row_start(cells: np.ndarray, position: int) -> int:
    while position >= VECTOR_CELLS:
        ends = find_negative(cells, position - VECTOR_CELLS)
        if ends:
            return position - VECTOR_CELLS + bit_length(ends)
        position -= VECTOR_CELLS
    return bit_length(find_negative(cells, 0) & np.uint64((1 << position) - 1))


@inlined
def _copy_suffix(cells: np.ndarray, position: int, target: np.ndarray, size: int) -> int:
    """Appends the cells from `position` to the row's end, may spill a vector more, and returns the new size."""
    while True:
        ends = find_negative(cells, position)
        copy_cells(cells, position, target, size)
        if ends:
            return size + lowest_bit(ends) + 1
        position += VECTOR_CELLS
        size += VECTOR_CELLS


@kernel
def _find_cuts(
    cells: np.ndarray, groups_of_item: Lists, whole: bool, last_rows: np.ndarray, cuts: np.ndarray, sizes: np.ndarray
) -> int:
    start = found = 0
    unpaired = 0 if whole else 1  # A row's last item is the prefix of no pair.
    while start < len(cells):
        end, all_served = row_end(cells, start), found + len(sizes)
        for position in range(start, end - unpaired):
            item, first = cells[position], start if whole else position
            for group in list_at(groups_of_item, item):
                is_new = last_rows[group] != start
                last_rows[group], cuts[found].group, cuts[found].position = start, group, first
                sizes[group] += is_new * (end + 1 - first)
                found += is_new
            if found == all_served:
                break
        start = end + 1
    return found


@kernel
def _copy_cuts(cells: np.ndarray, cuts: np.ndarray, cursors: np.ndarray, rows: np.ndarray) -> None:
    for index in range(len(cuts)):
        group = cuts[index].group
        cursors[group] = _copy_suffix(cells, np.int64(cuts[index].position), rows, cursors[group])


@kernel
def add_class_cells(cells: np.ndarray, totals: np.ndarray) -> None:
    """Adds to each item's total the cells from it to its row's end: the size of its class, as rows."""
    length = 0
    for position in range(len(cells) - 1, -1, -1):
        length = 1 if cells[position] == END else length + 1
        totals[cells[position]] += length


@kernel
def count_cells(cells: np.ndarray, counts: np.ndarray) -> None:
    for item in cells:
        counts[item] += 1


@kernel
def _list_prefixes(
    rows: np.ndarray,
    first: int,
    is_listed: np.ndarray,
    whole: bool,
    positions: np.ndarray,
    cursors: np.ndarray,
    arena: np.ndarray,
) -> None:
    """As `list_rows`, from `first` on, for lists that are too many and too long for the cache."""
    for start in range(first, len(rows) - 1, _RUN):
        size = np.uint64(0)
        for position in range(np.uint64(start), np.uint64(min(start + _RUN, len(rows) - 1))):
            positions[size] = position
            size += np.uint64(is_listed[rows[position]] & (whole | (rows[position + np.uint64(1)] != END)))
        positions[size : size + np.uint64(_PREFETCH_DISTANCE)] = positions[0]
        for index in range(size):
            coming = rows[np.uint32(positions[index + np.uint64(_PREFETCH_DISTANCE)])]
            prefetch(arena, cursors[np.uint32(coming)] + 1)
            listed = np.int64(positions[index])
            item = np.uint32(rows[np.uint64(listed)])
            arena[np.uint64(cursors[item])] = _row_start(rows, listed) if whole else listed + 1
            cursors[item] += 1


@kernel
def list_rows(rows: np.ndarray, arena: np.ndarray, cursors: np.ndarray, whole: bool) -> None:
    """For each item of the rows, appends at its cursor in `arena` where its suffix or `whole` row starts.

    An item whose cursor is 0 is not listed: `arena[0]` takes its writes, and holds nothing else.
    """
    row_start = 0
    for position, item in enumerate(rows):
        cursor = cursors[item]
        arena[np.uint64(cursor)] = row_start if whole else position + 1
        cursors[item] = cursor + (cursor > 0)
        row_start = position + 1 if item == END else row_start


@inlined
def gather_suffixes(
    cells: np.ndarray, starts: np.ndarray, target: np.ndarray, needed: int = 0, after: int = END
) -> int:
    """Copies the suffixes at `starts` to `target` as rows, and returns how many cells that makes.

    It leaves out those with fewer than `needed` items that are greater than `after`.
    """
    size = 0
    for index in range(len(starts)):
        coming = starts[min(index + _PREFETCH_DISTANCE, len(starts) - 1)]
        prefetch(cells, coming)
        prefetch(cells, coming + VECTOR_CELLS - 1)
        stop = _copy_suffix(cells, np.int64(starts[index]), target, size)
        if needed:
            # Rows are sorted, so one item decides. With no branch, since the outcome cannot be predicted.
            deciding = stop - 1 - needed
            is_long = (deciding >= size) & (target[np.uint64(max(deciding, size))] > after)
            stop = stop if is_long else size
        size = stop
    return size


@kernel
def keep_cells(cells: np.ndarray, kept: np.ndarray) -> np.int64:
    """Moves the cells whose `kept` is not zero to the front, and returns how many there are."""
    size = np.uint64(0)
    for item in cells:
        cells[size] = item
        size += np.uint64(kept[item] != 0)
    return np.int64(size)
