"""The search's compact output, and its expansion into itemsets."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from math import comb
from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_CELLS, copy_cells

ROWS_PER_BATCH = 1 << 16
ITEMS_PER_BATCH = 1 << 19
_NOT_STARTED = -1


class Families(NamedTuple):
    """Family `i` is every itemset made of the first `core_lengths[i]` of `items[i]` and any subset of the others.

    The others are perfect extensions, which are in every basket of the core, so the whole family has one count.
    """

    items: Lists
    core_lengths: np.ndarray
    counts: np.ndarray

    @classmethod
    def buffer(cls, longest: int) -> Families:
        items, counts = _buffer(longest)
        return cls(items, np.empty(len(counts), np.int32), counts)

    def first(self, size: int) -> Families:
        return Families(_first(self.items, size), self.core_lengths[:size], self.counts[:size])

    @classmethod
    def joining(cls, parts: Sequence[Families]) -> Families:
        if len(parts) < 2:
            return parts[0] if parts else cls(Lists.joining([]), np.empty(0, np.int32), np.empty(0, np.int64))
        items, core_lengths, counts = zip(*parts, strict=True)
        return cls(Lists.joining(items), np.concatenate(core_lengths), np.concatenate(counts))

    def take(self, rows: np.ndarray) -> Families:
        return Families(self.items.take(rows), self.core_lengths[rows], self.counts[rows])

    def where(self, is_kept: np.ndarray) -> Families:
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))


def _shapes_of(families: Families) -> tuple[np.ndarray, int]:
    """Each family's numbers of core and other items, as the quotient and remainder of one integer by the divisor."""
    optional = families.items.lengths - families.core_lengths
    divisor = 1 + int(optional.max(initial=0))
    return families.core_lengths * divisor + optional, divisor


def _lengths_of(core: int, optional: int, min_length: int, max_length: int) -> Iterator[tuple[int, int]]:
    """Each length that a family of this shape has, with its number of itemsets."""
    fewest = max(min_length - core, 0)
    ways = comb(optional, fewest)
    for picked in range(fewest, min(optional, max_length - core) + 1):
        yield core + picked, ways
        ways = ways * (optional - picked) // (picked + 1)


def count_by_length(families: Families, min_length: int, max_length: int) -> Counter[int]:
    """How many itemsets of each length the families stand for, exactly and without listing them."""
    shapes, divisor = _shapes_of(families)
    repeats = np.bincount(shapes)
    found = ((*divmod(shape, divisor), int(repeats[shape])) for shape in np.flatnonzero(repeats).tolist())
    return tally_of_shapes(found, min_length, max_length)


def tally_of_shapes(shapes: Iterable[tuple[int, int, int]], min_length: int, max_length: int) -> Counter[int]:
    """Each shape is a number of core items, one of other items, and how many families have those."""
    tally = Counter[int]()
    for core, optional, repeats in shapes:
        for length, ways in _lengths_of(core, optional, min_length, max_length):
            tally[length] += repeats * ways
    return tally


def family_sizes(families: Families, min_length: int, max_length: int, *, most: int) -> np.ndarray:
    """How many itemsets each family stands for, up to `most`."""
    shapes, divisor = _shapes_of(families)
    sizes = np.bincount(shapes)
    for shape in np.flatnonzero(sizes).tolist():
        sizes[shape] = min(most, sum(ways for _, ways in _lengths_of(*divmod(shape, divisor), min_length, max_length)))
    return sizes[shapes]


class _Cursor(NamedTuple):
    """Where an expansion left off: in family `family[0]`, at the `picked[0]` optional items that `picks` lists.

    `items` is a copy of that family's items, with the slack that copying vectors needs.
    """

    family: np.ndarray
    picked: np.ndarray
    picks: np.ndarray
    items: np.ndarray


def expand(families: Families, min_length: int, max_length: int) -> Iterator[tuple[Lists, np.ndarray]]:
    """Batches of the itemsets that the families stand for, with their counts."""
    longest = int(families.items.lengths.max(initial=0))
    picks, items = np.empty((2, longest + VECTOR_CELLS), np.int32)
    cursor = _Cursor(np.array([0]), np.array([_NOT_STARTED]), picks, items)
    while cursor.family[0] < len(families.counts):
        itemsets, counts = _buffer(longest)
        if size := _expand(families, min_length, max_length, cursor, itemsets, counts):
            yield _first(itemsets, size), counts[:size]


def _buffer(longest: int) -> tuple[Lists, np.ndarray]:
    offsets = np.empty(ROWS_PER_BATCH + 1, np.int32)
    offsets[0] = 0
    values = np.empty(ITEMS_PER_BATCH + longest + VECTOR_CELLS, np.int32)
    return Lists(offsets, values), np.empty(ROWS_PER_BATCH, np.int64)


def _first(lists: Lists, size: int) -> Lists:
    return Lists(lists.offsets[: size + 1], lists.values[: lists.offsets[size]])


@inlined
def is_full(lists: Lists, size: int) -> bool:
    """Whether a buffer that holds `size` lists may lack the room for one more."""
    return size == ROWS_PER_BATCH or lists.offsets[size] > ITEMS_PER_BATCH


@inlined
def first_combination(picks: np.ndarray, picked: int) -> None:
    for index in range(picked):
        picks[index] = index


@inlined
def next_combination(picks: np.ndarray, picked: int, choices: int) -> bool:
    """Steps to the next combination in lexicographic order. Returns whether there was one."""
    index = picked - 1
    while index >= 0 and picks[index] == choices - picked + index:
        index -= 1
    if index < 0:
        return False
    picks[index] += 1
    for later in range(index + 1, picked):
        picks[later] = picks[later - 1] + 1
    return True


@kernel
def _expand(
    families: Families, min_length: int, max_length: int, cursor: _Cursor, itemsets: Lists, counts: np.ndarray
) -> int:
    """Fills a batch from where `cursor` left off."""
    family, picked, picks, values = cursor.family[0], cursor.picked[0], cursor.picks, itemsets.values
    size = end = 0
    while family < len(families.counts) and not is_full(itemsets, size):
        items = list_at(families.items, family)
        core, count = np.int64(families.core_lengths[family]), families.counts[family]
        choices = len(items) - core
        if picked == _NOT_STARTED:
            picked = max(min_length - core, 0)
            first_combination(picks, min(picked, choices))
        for index in range(len(items)):
            cursor.items[index] = items[index]
        most = min(choices, max_length - core)
        while picked <= most and not is_full(itemsets, size):
            copied = 0
            while copied < core:
                copy_cells(cursor.items, copied, values, end + copied)
                copied += VECTOR_CELLS
            for index in range(picked):
                values[np.uint64(end + core + index)] = cursor.items[np.uint64(core + picks[index])]
            end += core + picked
            itemsets.offsets[size + 1], counts[size] = end, count
            size += 1
            if not next_combination(picks, picked, choices):
                picked += 1
                first_combination(picks, min(picked, choices))
        if picked > most:
            family, picked = family + 1, _NOT_STARTED
    cursor.family[0], cursor.picked[0] = family, picked
    return size
