"""The horizontal layout, for sparse items.

Rows lie end to end in one int32 array of cells. A row is its items in rising order, then `END`. An array indexed by
item has one spare element at its end, where `END` lands, so that most loops need no branch at a row's end.
"""

import numpy as np

from transforms.kernels.arrays import Lists, offsets_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_CELLS, copy_vector, find_in_vector, lowest_bit, prefetch

END = -1
_PREFETCH_DISTANCE = 24


def cut_rows(cells: np.ndarray, groups_of_item: Lists, group_count: int) -> list[np.ndarray]:
    """For each group, the rows that hold a pair with one of its prefixes, from the first such prefix on."""
    sizes = np.zeros(group_count, np.int64)
    _cut(cells, groups_of_item, np.full(group_count, -1), sizes, cells[:0])
    offsets = offsets_of(sizes)
    cut = np.empty(offsets[-1], np.int32)
    _cut(cells, groups_of_item, np.full(group_count, -1), offsets[:-1].copy(), cut)
    return np.split(cut, offsets[1:-1])


@kernel
def _cut(cells: np.ndarray, groups_of_item: Lists, last_rows: np.ndarray, cursors: np.ndarray, cut: np.ndarray) -> None:
    """Advances each group's cursor over its cells, and copies them unless `cut` is empty."""
    start = 0
    while start < len(cells):
        end = start
        while cells[end] != END:
            end += 1
        served = 0
        for position in range(start, end - 1):
            item = cells[position]
            for group in groups_of_item.values[groups_of_item.offsets[item] : groups_of_item.offsets[item + 1]]:
                if last_rows[group] != start:
                    last_rows[group] = start
                    served += 1
                    if len(cut):
                        source, target = cells[position:], cut[cursors[group] :]
                        for offset in range(end + 1 - position):
                            target[offset] = source[offset]
                    cursors[group] += end + 1 - position
            if served == len(cursors):
                break
        start = end + 1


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
def list_suffixes(arena: np.ndarray, start: int, stop: int, cursors: np.ndarray) -> None:
    """For each item of the rows in `arena[start:stop]`, appends where its suffix starts at the item's cursor.

    An item whose cursor is 0 is not listed: `arena[0]` takes its writes, and holds nothing else.
    """
    for position, item in enumerate(arena[start:stop]):
        cursor = cursors[item]
        arena[np.uint64(cursor)] = position + 1
        cursors[item] = cursor + (cursor > 0)


@inlined
def gather_suffixes(cells: np.ndarray, starts: np.ndarray, target: np.ndarray) -> int:
    """Copies the suffixes at `starts` to `target` as rows, and returns how many cells that makes."""
    size = 0
    for index in range(len(starts)):
        coming = starts[min(index + _PREFETCH_DISTANCE, len(starts) - 1)]
        prefetch(cells, coming)
        prefetch(cells, coming + VECTOR_CELLS - 1)
        position = np.int64(starts[index])
        while True:
            ends = find_in_vector(cells, position, END)
            copy_vector(cells, position, target, size)
            if ends:
                break
            position += VECTOR_CELLS
            size += VECTOR_CELLS
        size += lowest_bit(ends) + 1
    return size


@inlined
def keep_cells(cells: np.ndarray, kept: np.ndarray) -> np.int64:
    """Moves the cells whose `kept` is not zero to the front, and returns how many there are."""
    size = np.uint64(0)
    for item in cells:
        cells[size] = item
        size += np.uint64(kept[item] != 0)
    return np.int64(size)
