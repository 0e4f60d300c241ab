"""Finds the cells and lines in the bytes of a basket file."""

from typing import Any, NamedTuple

import numpy as np

from transforms.kernels.bitmaps import append_positions
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import (
    HIGH_BITS,
    VECTOR_BYTES,
    find_in_vector,
    load_word,
    lowest_bit,
    popcount,
    without_lowest_bit,
)

_LINE_FEED, _CARRIAGE_RETURN, _QUOTE, _SPACE = b'\n\r" '
_ONE = np.uint64(1)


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
    most = len(text) // 2 + VECTOR_BYTES
    starts, stops, offsets = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.int32)
    lines, end = find_cells(text, syntax, starts, stops, offsets)
    return Cells(starts[: offsets[lines]], stops[: offsets[lines]], offsets[: lines + 1].copy(), end)


def line_bounds(text: np.ndarray) -> np.ndarray:
    """0, and where each line of text with no quotes stops. A CRLF makes an empty line."""
    bounds = np.empty(len(text), np.int64)
    return bounds[: _find_line_bounds(text, bounds)]


def rough_cells(text: np.ndarray, cells: Cells) -> np.ndarray:
    """Whether each cell may need cleaning: it is not ASCII, starts with a quote, or has a blank at one end."""
    rough = np.empty(len(cells.starts), np.bool_)
    _mark_rough(text, cells.starts, cells.stops, rough)
    return rough


def first_broken_quote(text: np.ndarray, cells: Cells) -> int:
    """Where the first cell starts in which text follows the closing quote, or -1."""
    return _find_broken_quote(text, cells.starts, cells.stops)


@inlined
def next_quote(text: np.ndarray, position: int) -> int:
    """The first quote from `position` on, or else the end of the text."""
    end = len(text) - VECTOR_BYTES
    while position < end:
        quotes = find_in_vector(text, position, _QUOTE)
        if quotes:
            return position + lowest_bit(quotes)
        position += VECTOR_BYTES
    return end


@inlined
def closing_quote(text: np.ndarray, opening: int) -> int:
    position = next_quote(text, opening + 1)
    while text[position + 1] == _QUOTE:
        position = next_quote(text, position + 2)
    return position


@inlined
def _bits_below(count: int) -> np.uint64:
    return ~np.uint64(0) if count >= 64 else (_ONE << np.uint64(max(count, 0))) - _ONE


@inlined
def _outside_quotes(text: np.ndarray, base: int, breaks: np.uint64, at_cell_start: np.uint64, closing: int) -> Any:
    """The breaks of the vector at `base` that no quoted cell holds, and where the last quoted cell closes."""
    breaks &= ~_bits_below(closing - base)
    quotes = find_in_vector(text, base, _QUOTE)
    while quotes & (breaks << _ONE | at_cell_start):
        opening = lowest_bit(quotes & (breaks << _ONE | at_cell_start))
        closing = closing_quote(text, base + opening)
        breaks &= _bits_below(opening) | ~_bits_below(closing - base)
        quotes &= ~_bits_below(closing - base + 1)
    return breaks, closing


@inlined
def find_line_ends(text: np.ndarray, base: int) -> np.uint64:
    return find_in_vector(text, base, _LINE_FEED) | find_in_vector(text, base, _CARRIAGE_RETURN)


@kernel
def _find_line_bounds(text: np.ndarray, bounds: np.ndarray) -> int:
    bounds[0], size = 0, 1
    for base in range(0, len(text) - VECTOR_BYTES, VECTOR_BYTES):
        size = append_positions(find_line_ends(text, base), base + 1, bounds, size)
    return size


@kernel
def find_cells(
    text: np.ndarray, syntax: Syntax, starts: np.ndarray, stops: np.ndarray, offsets: np.ndarray
) -> tuple[int, int]:
    """Works on masks of 64 bytes: a cell starts where a run of breaks ends, and stops where one starts."""
    offsets[0] = start_count = stop_count = lines = end = closing = 0
    after_break = _ONE
    for base in range(0, len(text) - VECTOR_BYTES, VECTOR_BYTES):
        line_ends = find_line_ends(text, base)
        breaks = line_ends | find_in_vector(text, base, syntax.separator)
        breaks |= find_in_vector(text, base, syntax.other_separator)
        if syntax.quoting:
            breaks, closing = _outside_quotes(text, base, breaks, after_break, closing)
            line_ends &= breaks
        follows_break = breaks << _ONE | after_break
        after_break = breaks >> np.uint64(63)
        cell_stops = breaks & ~follows_break
        while line_ends:
            end = base + lowest_bit(line_ends) + 1
            offsets[lines + 1] = stop_count + popcount(cell_stops & _bits_below(end - base))
            lines += offsets[lines + 1] > offsets[lines]
            line_ends = without_lowest_bit(line_ends)
        start_count = append_positions(follows_break & ~breaks, base, starts, start_count)
        stop_count = append_positions(cell_stops, base, stops, stop_count)
    return lines, end


@kernel
def _find_broken_quote(text: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> int:
    for cell, start in enumerate(starts):
        if text[start] == _QUOTE:
            for position in range(closing_quote(text, start) + 1, stops[cell]):
                if text[position] > _SPACE:
                    return start
    return -1


@kernel
def _mark_rough(text: np.ndarray, starts: np.ndarray, stops: np.ndarray, rough: np.ndarray) -> None:
    for cell in range(len(rough)):
        first, last = text[starts[cell]], text[stops[cell] - 1]
        high_bits = np.uint64(0)
        for position in range(starts[cell], stops[cell], 8):
            high_bits |= load_word(text, position) & HIGH_BITS & _bits_below(8 * (stops[cell] - position))
        rough[cell] = (high_bits != 0) | (first <= _SPACE) | (last <= _SPACE) | (first == _QUOTE)
