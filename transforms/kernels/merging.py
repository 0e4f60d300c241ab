"""Shortens the bitmaps of a table that has many equal baskets.

A merged bitmap starts with `heavy_width` words of heavy tids, each of which stands for `weight` equal baskets. The
baskets that are left over follow as plain tids. With one weight for all, a count is still two runs of vectors.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import with_slack
from transforms.kernels.bitmaps import set_bit, width_of
from transforms.kernels.compiling import kernel
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.intrinsics import lowest_bit, without_lowest_bit

_WEIGHTS = 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 512, 4096
_SAMPLE_WORDS = 1024
# Few or short baskets are mined in less time than merging takes.
_LEAST_WORDS, _LEAST_MEAN_LENGTH = 64, 5


class Merged(NamedTuple):
    columns: np.ndarray
    heavy_width: int
    weight: int


def merged(columns: np.ndarray) -> Merged:
    """Leaves the bitmaps as they are unless merging would halve those of the first baskets."""
    sample = columns[:, :_SAMPLE_WORDS]
    if sample.shape[1] < _LEAST_WORDS or np.bitwise_count(sample).sum() < _LEAST_MEAN_LENGTH * 64 * sample.shape[1]:
        return Merged(columns, 0, 1)
    _, repeats = _distinct_baskets(sample.copy())
    if 2 * _tid_count(repeats, _best_weight(repeats)) >= repeats.sum():
        return Merged(columns, 0, 1)
    baskets, repeats = _distinct_baskets(columns)
    weight = _best_weight(repeats)
    heavy, light = (_transposed(baskets.repeat(copies, axis=0))[: len(columns)] for copies in divmod(repeats, weight))
    parts = [np.pad(part, [(0, 0), (0, width_of(64 * part.shape[1]) - part.shape[1])]) for part in (heavy, light)]
    return Merged(np.concatenate(parts, axis=1), parts[0].shape[1], weight)


def _tid_count(repeats: np.ndarray, weight: int) -> int:
    return int(np.sum(divmod(repeats, weight)))


def _best_weight(repeats: np.ndarray) -> int:
    repeated = repeats[repeats > 1]
    return min(_WEIGHTS, key=lambda weight: _tid_count(repeated, weight))


def _distinct_baskets(columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each basket that holds an item, as a bitmap of items, and how often it occurs."""
    baskets, dictionary = _transposed(columns), Dictionary()
    bounds = np.arange(len(baskets) + 1) * baskets.strides[0]
    repeats = np.bincount(dictionary.add(with_slack(baskets.ravel()), bounds[:-1], bounds[1:]))
    distinct = dictionary.texts.data[: bounds[len(repeats)]].view(np.uint64).reshape(len(repeats), -1)
    filled = distinct.any(axis=1)
    return distinct[filled], repeats[filled]


def _transposed(bitmaps: np.ndarray) -> np.ndarray:
    result = np.zeros((64 * bitmaps.shape[1], (len(bitmaps) + 63) // 64), np.uint64)
    _transpose(bitmaps, result)
    return result


@kernel
def _transpose(bitmaps: np.ndarray, result: np.ndarray) -> None:
    """A square of 64 bits at a time, so that both sides stay in the cache."""
    for first in range(0, len(bitmaps), 64):
        for index in range(bitmaps.shape[1]):
            for line in range(first, min(first + 64, len(bitmaps))):
                word = bitmaps[line, index]
                while word:
                    set_bit(result[64 * index + lowest_bit(word)], 0, line)
                    word = without_lowest_bit(word)
