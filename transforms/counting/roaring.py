"""Between Roaring bitmaps and NumPy arrays, by the routes that copy least."""

import array

import numpy as np
from pyroaring import AbstractBitMap, BitMap

from transforms.kernels.bitmaps import mark_tids, tids_of, width_of


def from_tids(tids: np.ndarray) -> BitMap:
    values = array.array("I")
    values.frombytes(tids.astype(np.uint32, copy=False).view(np.uint8).data)
    return BitMap(values)


def to_tids(bitmap: AbstractBitMap) -> np.ndarray:
    return np.frombuffer(bitmap.to_array(), np.uint32)


def packed(columns: np.ndarray) -> list[bytes | np.ndarray]:
    """Each plain bitmap as a serialised Roaring one, unless that would be no smaller.

    Roaring spends two bytes on a tid or four on a run. With many of both, it would only hold the same words.
    """
    tids, runs = (np.bitwise_count(bits).sum(axis=1) for bits in (columns, columns & ~(columns << np.uint64(1))))
    shrinks = np.minimum(2 * tids, 4 * runs) < columns.shape[1] * columns.itemsize
    return [from_tids(tids_of(bits)).serialize() if it else bits for bits, it in zip(columns, shrinks, strict=True)]


def unpacked(bitmaps: list[bytes | np.ndarray], tid_count: int) -> np.ndarray:
    columns = np.zeros((len(bitmaps), width_of(tid_count)), np.uint64)
    for column, bitmap in zip(columns, bitmaps, strict=True):
        if isinstance(bitmap, bytes):
            mark_tids(to_tids(BitMap.deserialize(bitmap)), column)
        else:
            column[:] = bitmap
    return columns
