"""Between Roaring bitmaps and NumPy arrays, by the routes that copy least."""

import array

import numpy as np
from pyroaring import AbstractBitMap, BitMap


def from_tids(tids: np.ndarray) -> BitMap:
    values = array.array("I")
    values.frombytes(tids.astype(np.uint32, copy=False).view(np.uint8).data)
    return BitMap(values)


def to_tids(bitmap: AbstractBitMap) -> np.ndarray:
    return np.frombuffer(bitmap.to_array(), np.uint32)
