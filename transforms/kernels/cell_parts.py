"""Splits cells that hold several items: at a separator, or as a printed list such as `['a', 'b']`."""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Texts
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_BYTES, find_in_vector, lowest_bit, without_lowest_bit

_SPACE, _COMMA, _BACKSLASH, _QUOTE, _APOSTROPHE = b" ,\\\"'"
_SQUARE, _SQUARE_END, _ROUND, _ROUND_END, _CURLY, _CURLY_END = b"[](){}"
ALL_SOUND = -1


class Parts(NamedTuple):
    """Part `i` is `data[starts[i] : stops[i]]`. Cell `j` has the parts `offsets[j]` to `offsets[j + 1]`."""

    starts: np.ndarray
    stops: np.ndarray
    offsets: np.ndarray

    @classmethod
    def room_for(cls, cells: Texts) -> Parts:
        most = int(cells.offsets[-1]) + cells.size
        return cls(np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(cells.size + 1, np.int32))

    def trimmed(self) -> Parts:
        return Parts(self.starts[: self.offsets[-1]], self.stops[: self.offsets[-1]], self.offsets)


def split_cells(cells: Texts, separator: bytes) -> Parts:
    """Parts may be empty."""
    parts = Parts.room_for(cells)
    _split(cells, np.frombuffer(separator, np.uint8), parts)
    return parts.trimmed()


def list_entries(cells: Texts) -> tuple[Parts, int]:
    """The entries with their quotes, and the first cell that is neither empty nor a flat list, or `ALL_SOUND`."""
    parts = Parts.room_for(cells)
    broken = _read_lists(cells, parts)
    return parts.trimmed(), broken


@inlined
def _holds_at(data: np.ndarray, position: int, separator: np.ndarray) -> bool:
    matched = 1
    while matched < len(separator) and data[position + matched] == separator[matched]:
        matched += 1
    return matched == len(separator)


@kernel
def _split(cells: Texts, separator: np.ndarray, parts: Parts) -> None:
    count = 0
    for cell in range(len(cells.offsets) - 1):
        start, stop = cells.offsets[cell], cells.offsets[cell + 1]
        for base in range(start, stop, VECTOR_BYTES):
            candidates = find_in_vector(cells.data, base, np.int64(separator[0]))
            while candidates:
                position = base + lowest_bit(candidates)
                if position + len(separator) > stop:
                    break
                if position >= start and _holds_at(cells.data, position, separator):
                    parts.starts[count], parts.stops[count] = start, position
                    count, start = count + 1, position + len(separator)
                candidates = without_lowest_bit(candidates)
        parts.starts[count], parts.stops[count] = start, stop
        count += 1
        parts.offsets[cell + 1] = count


@inlined
def _are_brackets(first: int, last: int) -> bool:
    is_square, is_round = first == _SQUARE and last == _SQUARE_END, first == _ROUND and last == _ROUND_END
    return is_square or is_round or (first == _CURLY and last == _CURLY_END)


@inlined
def _entry_stop(data: np.ndarray, start: int, stop: int) -> int:
    """Where the entry at `start` ends, or `stop + 1` if it is a list itself or its quote is never closed."""
    first, position = data[start], start + 1
    if (first == _QUOTE) | (first == _APOSTROPHE):
        while position < stop and data[position] != first:
            position += 1 + (data[position] == _BACKSLASH)
        return min(position + 1, stop + 1)
    if (first == _SQUARE) | (first == _CURLY) | (first == _ROUND):
        return stop + 1
    while position < stop and data[position] != _COMMA:
        position += 1
    return position


@kernel
def _read_lists(cells: Texts, parts: Parts) -> int:
    data, count = cells.data, 0
    for cell in range(len(cells.offsets) - 1):
        position, last = cells.offsets[cell], cells.offsets[cell + 1] - 1
        if position <= last and not _are_brackets(data[position], data[last]):
            return cell
        position += 1
        while position < last:
            # NumPy prints only blanks between quoted entries.
            if data[position] <= _SPACE or data[position] == _COMMA:
                position += 1
                continue
            stop = _entry_stop(data, position, last)
            if stop > last or (stop < last and data[stop] > _SPACE and data[stop] != _COMMA):
                return cell
            parts.starts[count], parts.stops[count] = position, stop
            count, position = count + 1, stop
        parts.offsets[cell + 1] = count
    return ALL_SOUND
