"""Finds the cells and lines in the bytes of a basket file."""

from typing import NamedTuple

import numpy as np

from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_BYTES, find_in_vector, lowest_bit, without_lowest_bit

_LINE_FEED, _CARRIAGE_RETURN, _QUOTE = b'\n\r"'


class Syntax(NamedTuple):
    """Either of two bytes ends a cell. With `quoting`, a double quote at a cell's start opens a quoted cell."""

    separator: int
    other_separator: int
    quoting: bool


class Cells(NamedTuple):
    """Cell `i` is `text[starts[i] : stops[i]]`, quotes and all. Line `j` has cells `offsets[j]` to `offsets[j + 1]`.

    Empty cells and lines are left out. `end` is where the last whole line ends.
    """

    starts: np.ndarray
    stops: np.ndarray
    offsets: np.ndarray
    end: int


def tokenize(text: np.ndarray, syntax: Syntax) -> Cells:
    """Splits the whole lines of `text`, which ends in a vector of zeros."""
    most = len(text) // 2 + 2
    starts, stops, offsets = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int32)
    lines, end = _find_cells(text, syntax, starts, stops, offsets)
    return Cells(starts[: offsets[lines]], stops[: offsets[lines]], offsets[: lines + 1].copy(), end)


@inlined
def _closing_quote(text: np.ndarray, opening: int) -> int:
    position = opening + 1
    while position < len(text) - VECTOR_BYTES:
        if text[position] == _QUOTE:
            if text[position + 1] != _QUOTE:
                break
            position += 1
        position += 1
    return position


@kernel
def _find_cells(
    text: np.ndarray, syntax: Syntax, starts: np.ndarray, stops: np.ndarray, offsets: np.ndarray
) -> tuple[np.int64, int]:
    cells = lines = first_cell = np.uint64(0)
    offsets[0] = start = end = 0
    quoted_until = _closing_quote(text, 0) if syntax.quoting and text[0] == _QUOTE else 0
    for base in range(0, len(text) - VECTOR_BYTES, VECTOR_BYTES):
        line_ends = find_in_vector(text, base, _LINE_FEED) | find_in_vector(text, base, _CARRIAGE_RETURN)
        breaks = line_ends | find_in_vector(text, base, syntax.separator)
        breaks |= find_in_vector(text, base, syntax.other_separator)
        while breaks:
            bit = lowest_bit(breaks)
            breaks = without_lowest_bit(breaks)
            stop = base + bit
            if stop < quoted_until:
                continue
            # Writing always and advancing conditionally avoids branches that no processor could predict.
            starts[cells], stops[cells] = start, stop
            cells += np.uint64(stop > start)
            ends_line = (line_ends >> np.uint64(bit)) & np.uint64(1)
            offsets[lines + np.uint64(1)] = cells
            lines += ends_line & np.uint64(cells > first_cell)
            first_cell = cells if ends_line else first_cell
            start = stop + 1
            end = start if ends_line else end
            if syntax.quoting and text[start] == _QUOTE:
                quoted_until = _closing_quote(text, start)
    return np.int64(lines), end
