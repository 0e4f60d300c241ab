"""Picks cells by their column, among the `Cells` of delimited text."""

from collections.abc import Sequence

import numpy as np

from transforms.kernels.arrays import Texts
from transforms.kernels.compiling import kernel
from transforms.kernels.dictionary import append_bytes
from transforms.kernels.intrinsics import VECTOR_BYTES, find_in_vector, lowest_bit, without_lowest_bit
from transforms.kernels.tokenizer import Cells, closing_quote, find_line_ends, next_quote

_QUOTE = ord('"')


def columns_of(text: np.ndarray, cells: Cells, separator: int) -> tuple[np.ndarray, np.ndarray]:
    """The column of each cell, and the number of columns of each line, counting empty cells too."""
    columns, widths = np.empty(len(cells.starts), np.int32), np.empty(len(cells.offsets) - 1, np.int32)
    _number_columns(text, cells, separator, columns, widths)
    return columns, widths


def in_columns(cells: Cells, columns: np.ndarray, is_wanted: np.ndarray) -> tuple[Cells, np.ndarray]:
    """The cells of the flagged columns, and their columns. The last flag stands for all further columns too."""
    if is_wanted.all():
        return cells, columns
    kept = Cells(np.empty_like(cells.starts), np.empty_like(cells.stops), np.zeros_like(cells.offsets), cells.end)
    kept_columns = np.empty_like(columns)
    _select(cells, columns, is_wanted, kept, kept_columns)
    count = kept.offsets[-1]
    return kept._replace(starts=kept.starts[:count], stops=kept.stops[:count]), kept_columns[:count]


def column_spans(cells: Cells, columns: np.ndarray, column: int) -> tuple[np.ndarray, np.ndarray]:
    """Where each line's cell in one column starts and stops. Both are 0 for an empty cell."""
    starts, stops = np.zeros((2, len(cells.offsets) - 1), np.int64)
    _find_column(cells, columns, column, starts, stops)
    return starts, stops


def cell_texts(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, quoting: bool) -> Texts:
    """Copies the cells, without the quotes of those that are quoted."""
    texts = Texts(np.zeros(len(starts) + 1, np.int64), np.empty(len(text) + VECTOR_BYTES, np.uint8))
    _copy_cells(text, starts, stops, quoting, texts)
    return texts


def split_columns(text: np.ndarray, separator: int, width: int, wanted: Sequence[int]) -> list[Texts] | None:
    """The `wanted` columns of lines with no quotes, with int32 offsets. None unless each line has `width` cells.

    Empty lines are left out.
    """
    lines = np.full(width, -1)
    lines[wanted] = np.arange(len(wanted))
    offsets, data = (
        np.empty((len(wanted), 2 + len(text) // max(width, 2)), np.int32),
        np.empty((len(wanted), len(text)), np.uint8),
    )
    offsets[:, 0] = 0
    if (rows := _split_columns(text, separator, lines, offsets, data)) < 0:
        return None
    return [Texts(ends[: rows + 1], cells[: ends[rows]]) for ends, cells in zip(offsets, data, strict=True)]


@kernel
def _split_columns(text: np.ndarray, separator: int, lines: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> int:
    """Column `c` goes to the line `lines[c]` of `offsets` and `data`. Returns the number of rows, or -1."""
    start = column = rows = 0
    for base in range(0, len(text) - VECTOR_BYTES, VECTOR_BYTES):
        line_ends = find_line_ends(text, base)
        breaks = line_ends | find_in_vector(text, base, separator)
        while breaks:
            stop, ends_line = base + lowest_bit(breaks), lowest_bit(breaks) == lowest_bit(breaks & line_ends)
            if column or stop > start or not ends_line:
                if ends_line != (column == len(lines) - 1):
                    return -1
                if lines[np.uint64(column)] >= 0:
                    line, row = np.uint64(lines[np.uint64(column)]), np.uint64(rows)
                    offsets[line, row + np.uint64(1)] = append_bytes(text, start, stop, data[line], offsets[line, row])
                column, rows = 0 if ends_line else column + 1, rows + ends_line
            start, breaks = stop + 1, without_lowest_bit(breaks)
    return rows


@kernel
def _number_columns(text: np.ndarray, cells: Cells, separator: int, columns: np.ndarray, widths: np.ndarray) -> None:
    """Only separators lie between two cells of a line, and each of them starts a column."""
    for line in range(len(widths)):
        position, column = cells.starts[cells.offsets[line]], 0
        while position > 0 and text[position - 1] == separator:
            position -= 1
        for cell in range(np.uint64(cells.offsets[line]), np.uint64(cells.offsets[line + 1])):
            column += cells.starts[cell] - position
            columns[cell], position = column, cells.stops[cell]
        run = VECTOR_BYTES
        while run == VECTOR_BYTES:
            others = ~find_in_vector(text, position, separator)
            run = int(lowest_bit(others)) if others else VECTOR_BYTES
            position, column = position + run, column + run
        widths[line] = column + 1


@kernel
def _select(cells: Cells, columns: np.ndarray, is_wanted: np.ndarray, kept: Cells, kept_columns: np.ndarray) -> None:
    count = np.uint64(0)
    for line in range(len(cells.offsets) - 1):
        for cell in range(np.uint64(cells.offsets[line]), np.uint64(cells.offsets[line + 1])):
            column = columns[cell]
            kept.starts[count], kept.stops[count], kept_columns[count] = cells.starts[cell], cells.stops[cell], column
            count += np.uint64(is_wanted[np.uint64(min(column, len(is_wanted) - 1))])
        kept.offsets[line + 1] = count


@kernel
def _find_column(cells: Cells, columns: np.ndarray, column: int, starts: np.ndarray, stops: np.ndarray) -> None:
    for line in range(len(starts)):
        for cell in range(cells.offsets[line], cells.offsets[line + 1]):
            if columns[cell] >= column:
                if columns[cell] == column:
                    starts[line], stops[line] = cells.starts[cell], cells.stops[cell]
                break


@kernel
def _copy_cells(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, quoting: bool, texts: Texts) -> None:
    size = 0
    for cell in range(len(starts)):
        start, stop = starts[cell], stops[cell]
        if quoting and start < stop and text[start] == _QUOTE:
            start, stop = start + 1, closing_quote(text, start)
            quote = next_quote(text, start)
            while quote < stop:  # Of two quotes, keep one.
                size, start = append_bytes(text, start, quote + 1, texts.data, size), quote + 2
                quote = next_quote(text, start)
        size = append_bytes(text, start, stop, texts.data, size)
        texts.offsets[cell + 1] = size
