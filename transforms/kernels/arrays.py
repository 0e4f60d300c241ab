"""Array layouts that several kernels share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.kernels.compiling import kernel, view
from transforms.kernels.intrinsics import VECTOR_BYTES


class Lists(NamedTuple):
    """Lists of small integers: list `i` is `values[offsets[i] : offsets[i + 1]]`. Both arrays are int32."""

    offsets: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, lengths: np.ndarray, values: np.ndarray) -> Lists:
        return cls(offsets_of(lengths, np.int32), values.astype(np.int32, copy=False))

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> Lists:
        offsets = np.arange(len(matrix) + 1, dtype=np.int32) * matrix.shape[1]
        return cls(offsets, np.ascontiguousarray(matrix, np.int32).ravel())

    @classmethod
    def joining(cls, parts: Sequence[Lists]) -> Lists:
        if len(parts) < 2:
            return parts[0] if parts else cls.of_matrix(np.empty((0, 0)))
        return cls.of(np.concatenate([part.lengths for part in parts]), np.concatenate([part.values for part in parts]))

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def take(self, indices: np.ndarray) -> Lists:
        starts = self.offsets[:-1][indices]
        offsets = offsets_of(self.offsets[1:][indices] - starts, np.int32)
        taken = Lists(offsets, np.empty(offsets[-1], np.int32))
        _copy_lists(self.values, starts, taken)
        return taken

    def padded(self) -> np.ndarray:
        """A line for each list, filled up with -1."""
        lengths = self.lengths
        matrix = np.full((self.size, lengths.max(initial=0)), -1, np.int32)
        matrix[np.arange(matrix.shape[1]) < lengths[:, None]] = self.values
        return matrix


class Texts(NamedTuple):
    """UTF-8 strings: string `i` is `data[offsets[i] : offsets[i + 1]]`. Offsets are int64, and `data` has slack."""

    offsets: np.ndarray
    data: np.ndarray

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    @property
    def spans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The data, and where each string starts and stops."""
        return self.data, self.offsets[:-1], self.offsets[1:]


@view
def list_at(lists: Lists, row: int) -> np.ndarray:
    return lists.values[lists.offsets[row] : lists.offsets[row + 1]]


@kernel
def _copy_lists(values: np.ndarray, starts: np.ndarray, taken: Lists) -> None:
    for index, start in enumerate(starts):
        target = list_at(taken, index)
        for position in range(len(target)):
            target[position] = values[np.uint64(start + position)]


def offsets_of(lengths: np.ndarray, dtype: type = np.int64) -> np.ndarray:
    offsets: np.ndarray = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def members_of(groups: np.ndarray, group_count: int) -> list[np.ndarray]:
    """For each group, the positions that have its number, in order."""
    bounds = offsets_of(np.bincount(groups, minlength=group_count))
    return np.split(np.argsort(narrowed(groups), kind="stable"), bounds[1:-1])


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values, none of them negative, starts."""
    return np.flatnonzero(np.diff(values, prepend=-1))


def with_slack(data: bytes | memoryview | np.ndarray) -> np.ndarray:
    """A copy of the bytes, followed by a vector of zeros."""
    return np.concatenate([np.frombuffer(data, np.uint8), np.zeros(VECTOR_BYTES, np.uint8)])


def aligned(size: int, dtype: np.dtype | type) -> np.ndarray:
    """An uninitialised array that starts on a cache line. Pages that nothing touches cost no memory."""
    length = size * np.dtype(dtype).itemsize
    memory = np.empty(length + VECTOR_BYTES, np.uint8)
    start = -memory.ctypes.data % VECTOR_BYTES
    return memory[start : start + length].view(dtype)


def grown(array: np.ndarray, size: int, used: int) -> np.ndarray:
    """`array` if it holds `size` elements, or else a longer one that starts with its `used` elements."""
    if size <= len(array):
        return array
    longer = aligned(max(size, 2 * len(array)), array.dtype)
    longer[:used] = array[:used]
    return longer


def narrowed(values: np.ndarray) -> np.ndarray:
    """Integers of -1 or more in the smallest signed type that holds them, for the wire."""
    return values.astype(np.min_scalar_type(-1 - int(values.max(initial=0))), copy=False)
