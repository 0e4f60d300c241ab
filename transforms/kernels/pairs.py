"""Counts pairs of items into a table, whose row `a - first_item` and column `b - first_item` is for the pair a < b."""

import numpy as np

from transforms.kernels.compiling import kernel
from transforms.kernels.intrinsics import count_common
from transforms.kernels.rows import END


@kernel
def count_row_pairs(cells: np.ndarray, first_item: int, first_prefix: int, stop_prefix: int, table: np.ndarray) -> None:
    """Counts the pairs in rows whose first item is from `first_prefix` to `stop_prefix`."""
    for position, prefix in enumerate(cells):
        if first_prefix <= prefix < stop_prefix:
            counts, later = table[prefix - first_item], np.uint64(position + 1)
            while cells[later] != END:
                counts[np.uint64(cells[later] - first_item)] += 1
                later += np.uint64(1)


@kernel
def count_column_pairs(columns: np.ndarray, table: np.ndarray) -> None:
    """Counts every pair of the table's last items, which have these bitmaps."""
    size, width = columns.shape
    first = len(table) - size
    for prefix in range(size):
        for second in range(prefix + 1, size):
            table[first + prefix, first + second] += count_common(columns, prefix * width, second * width, width)
