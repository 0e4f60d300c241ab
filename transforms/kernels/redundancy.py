"""Finds the rules that a shorter rule makes redundant."""

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import ABSENT
from transforms.kernels.intrinsics import lowest_bit, product_at_least
from transforms.kernels.rules import Rules
from transforms.kernels.set_index import SetIndex, find_subset, item_hash, set_hash


def redundant(rules: Rules, item_count: int) -> np.ndarray:
    """Whether another of the rules has the same consequent, a part of the antecedent, and no less confidence."""
    # A rule's key is its antecedent, then its consequent's items plus `item_count`, so the two cannot mix.
    left, right = rules.antecedents, rules.consequents
    keys = Lists(
        left.offsets + right.offsets,
        np.insert(left.values, left.offsets[1:].repeat(right.lengths), right.values + item_count),
    )
    flags = np.empty(len(rules.counts), np.bool_)
    _mark_redundant(SetIndex.of(keys), left.lengths, rules.counts, rules.antecedent_counts, flags)
    return flags


@inlined
def _is_beaten(
    index: SetIndex, row: int, left_out: int, key_hash: np.uint64, both: np.ndarray, left: np.ndarray
) -> bool:
    other = find_subset(index, list_at(index.sets, row), left_out, key_hash)
    return other != ABSENT and product_at_least(both[other], left[row], both[row], left[other])


@kernel
def _mark_redundant(
    index: SetIndex, lengths: np.ndarray, both: np.ndarray, left: np.ndarray, flags: np.ndarray
) -> None:
    for row, length in enumerate(lengths):
        key = list_at(index.sets, row)
        key_hash, beaten = set_hash(key), False
        # The rules that are one item shorter decide most cases.
        for position in range(length):
            beaten = beaten or _is_beaten(index, row, 1 << position, key_hash - item_hash(key[position]), both, left)
        # Then all subsets, in Gray code order: each differs from the last in one item.
        left_out, step = 0, 1
        while not beaten and step < 1 << length:
            position = lowest_bit(step)
            left_out ^= 1 << position
            change = item_hash(key[position])
            key_hash = key_hash - change if left_out >> position & 1 else key_hash + change
            beaten = _is_beaten(index, row, left_out, key_hash, both, left)
            step += 1
        flags[row] = beaten
