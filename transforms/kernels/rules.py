"""Splits itemsets into rules.

Itemsets are partitioned into shards by their first two items, and that shard owns them. A rule's antecedent keeps the
first two items that its consequent does not take, so with one-item consequents an itemset is sent to at most three
shards, and each of those has every count that its share of the rules needs.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at, members_of, offsets_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import ABSENT, mix
from transforms.kernels.intrinsics import popcount
from transforms.kernels.set_index import SetIndex, find_subset, item_hash, set_hash

# The consequent is the positions of itemset `row` that are set in `mask`.
SPLIT = np.dtype([("row", np.int64), ("mask", np.int64), ("antecedent_count", np.int64)])
_STATE = np.dtype(
    [("size", np.int64), ("best_confidence", float), ("lacking_row", np.int64), ("lacking_mask", np.int64)]
)
SPLITS_PER_BATCH = 1 << 16


class Sides(NamedTuple):
    """Flags for each item: whether it may stand on the left, and on the right."""

    may_lead: np.ndarray
    may_follow: np.ndarray
    longest_consequent: int


class Rules(NamedTuple):
    """Both sides are sorted lists of ranks."""

    antecedents: Lists
    consequents: Lists
    counts: np.ndarray
    antecedent_counts: np.ndarray

    @classmethod
    def joining(cls, parts: Sequence[Rules]) -> Rules:
        antecedents, consequents, counts, antecedent_counts = zip(*parts, strict=True)
        sides = Lists.joining(antecedents), Lists.joining(consequents)
        return cls(*sides, np.concatenate(counts), np.concatenate(antecedent_counts))

    def take(self, rows: np.ndarray) -> Rules:
        return Rules(
            self.antecedents.take(rows), self.consequents.take(rows), self.counts[rows], self.antecedent_counts[rows]
        )


class _Shard(NamedTuple):
    lookup: SetIndex
    counts: np.ndarray
    item_counts: np.ndarray
    number: int
    shards: int


class MissingSubsetError(Exception):
    def __init__(self, items: list[int]) -> None:
        self.items = items


class RuleFinder:
    """Finds the rules of one shard's itemsets whose confidence reaches `min_confidence`, give or take a rounding."""

    def __init__(self, itemsets: Lists, counts: np.ndarray, item_counts: np.ndarray, number: int, shards: int) -> None:
        self._shard = _Shard(SetIndex.of(itemsets), counts, item_counts, number, shards)
        self.best_confidence = 0.0

    def splits(self, sides: Sides, min_confidence: float) -> Iterator[np.ndarray]:
        """Each batch lasts until the next is asked for."""
        itemsets, row = self._shard.lookup.sets, 0
        states, found = np.zeros(1, _STATE), np.empty(SPLITS_PER_BATCH, SPLIT)
        lenient = min_confidence * (1 - 1e-9)
        while row < itemsets.size:
            first_row, row = row, _split_itemsets(self._shard, sides, lenient, row, states, found)
            size, self.best_confidence, lacking_row, lacking_mask = states[0].item()
            if lacking_mask:
                items = itemsets.take(np.array([lacking_row])).values.tolist()
                raise MissingSubsetError([item for place, item in enumerate(items) if not lacking_mask >> place & 1])
            yield found[:size]
            if row == first_row:
                found = np.empty(4 * len(found), SPLIT)

    def rules(self, splits: np.ndarray) -> Rules:
        itemsets, rows = self._shard.lookup.sets, splits["row"]
        right = np.bitwise_count(splits["mask"])
        left = itemsets.offsets[rows + 1] - itemsets.offsets[rows] - right
        antecedents, consequents = (
            Lists(offsets_of(lengths, np.int32), np.empty(lengths.sum(dtype=int), np.int32))
            for lengths in (left, right)
        )
        _deal_sides(itemsets, splits, antecedents, consequents)
        return Rules(antecedents, consequents, self._shard.counts[rows], splits["antecedent_count"].copy())


def rows_by_shard(itemsets: Lists, longest_consequent: int, shards: int) -> list[np.ndarray]:
    """For each shard, the rows of the itemsets that it must see. Single items go nowhere."""
    seconds = np.minimum(itemsets.lengths.astype(np.int64), min(longest_consequent, 1 << 16) + 2)
    most = np.minimum(seconds * (seconds - 1) // 2, shards).sum()
    rows, owners = np.empty(most, np.int64), np.empty(most, np.int64)
    size = _list_owners(itemsets, longest_consequent, np.full(shards, -1), rows, owners)
    return [rows[visits] for visits in members_of(owners[:size], shards)]


def vetoes(itemsets: Lists, counts: np.ndarray, item_counts: np.ndarray, shard: int, shards: int) -> np.ndarray:
    """Whether each itemset has a subset in this shard, one item shorter, that is absent or has the same count."""
    # A pair's first item is the rarer of its two subsets.
    flags = (itemsets.lengths == 2) & (counts == item_counts[itemsets.values[itemsets.offsets[:-1]]])
    _mark_vetoes(SetIndex.of(itemsets), counts, shard, shards, flags)
    return flags


def owning_shards(sets: Lists, shards: int) -> np.ndarray:
    """The shard that owns each set. A single item has one too, for the rules that it is the consequent of."""
    owners = np.empty(sets.size, np.int64)
    _find_owners(sets, shards, owners)
    return owners


@inlined
def _owner(first: int, second: int, shards: int) -> int:
    return int(
        np.int64((mix(item_hash(first) + np.uint64(second)) >> np.uint64(32)) * np.uint64(shards) >> np.uint64(32))
    )


@kernel
def _find_owners(sets: Lists, shards: int, owners: np.ndarray) -> None:
    for row in range(len(owners)):
        items = list_at(sets, row)
        owners[row] = _owner(items[0], items[min(1, len(items) - 1)], shards)


@kernel
def _list_owners(
    itemsets: Lists, longest_consequent: int, last_rows: np.ndarray, rows: np.ndarray, owners: np.ndarray
) -> int:
    size = 0
    for row in range(len(itemsets.offsets) - 1):
        items = list_at(itemsets, row)
        for second in range(1, min(len(items), longest_consequent + 2)):
            for first in range(second):
                owner = _owner(items[first], items[second], len(last_rows))
                if last_rows[owner] != row:
                    last_rows[owner], rows[size], owners[size] = row, row, owner
                    size += 1
    return size


@kernel
def _mark_vetoes(index: SetIndex, counts: np.ndarray, shard: int, shards: int, flags: np.ndarray) -> None:
    for row in range(len(flags)):
        items = list_at(index.sets, row)
        own_hash = set_hash(items)
        for dropped in range(len(items) if len(items) > 2 else 0):
            first, second = items[1 if dropped == 0 else 0], items[2 if dropped < 2 else 1]
            if not flags[row] and _owner(first, second, shards) == shard:
                subset = find_subset(index, items, 1 << dropped, own_hash - item_hash(items[dropped]))
                flags[row] = subset == ABSENT or counts[subset] == counts[row]


@inlined
def _flags(items: np.ndarray, flag_of_item: np.ndarray) -> int:
    mask = 0
    for position in range(len(items)):
        mask |= flag_of_item[items[position]] * (1 << position)
    return mask


class _Itemset(NamedTuple):
    row: int
    items: np.ndarray
    tid_count: int
    must_follow: int
    may_follow: int


@inlined
def _try_rule(
    itemset: _Itemset, mask: int, antecedent_count: int, min_confidence: float, state: Any, found: np.ndarray
) -> bool:
    """Records a rule that passes. Returns whether a longer consequent could pass, or be the most confident yet."""
    confidence = itemset.tid_count / antecedent_count
    if itemset.must_follow & ~mask == 0:
        state.best_confidence = max(state.best_confidence, confidence)
        if confidence >= min_confidence:
            if state.size < len(found):
                split = found[state.size]
                split.row, split.mask, split.antecedent_count = itemset.row, mask, antecedent_count
            state.size += 1
    return confidence >= min(min_confidence, state.best_confidence)


@inlined
def _split_from(
    shard: _Shard,
    itemset: _Itemset,
    base: int,
    second: int,
    longest: int,
    min_confidence: float,
    state: Any,
    found: np.ndarray,
) -> None:
    """Grows the consequent `base` depth-first with the items after position `second`. Confidence only falls."""
    items = itemset.items
    antecedent_hash = np.uint64(0)
    for position in range(len(items)):
        antecedent_hash += np.uint64(0) if base >> position & 1 else item_hash(items[position])
    # Position `second` stands for adding nothing, which tries `base` itself.
    mask, position = base, second if base else second + 1
    while mask != base or (position < len(items) and (position == second or popcount(mask) < longest)):
        if position == len(items) or (position != second and popcount(mask) == longest):
            position = len(items) - 1
            while not mask >> position & 1:
                position -= 1
            mask, antecedent_hash = mask ^ 1 << position, antecedent_hash + item_hash(items[position])
        elif position == second or itemset.may_follow >> position & 1:
            longer = mask if position == second else mask | 1 << position
            shorter_hash = antecedent_hash if position == second else antecedent_hash - item_hash(items[position])
            antecedent = find_subset(shard.lookup, items, longer, shorter_hash)
            if antecedent == ABSENT:
                state.lacking_row, state.lacking_mask = itemset.row, longer
                return
            if _try_rule(itemset, longer, shard.counts[antecedent], min_confidence, state, found):
                mask, antecedent_hash = longer, shorter_hash
            elif position == second:
                return
        position += 1


@kernel
def _split_itemsets(
    shard: _Shard, sides: Sides, min_confidence: float, first_row: int, states: np.ndarray, found: np.ndarray
) -> int:
    """Returns the first row whose rules did not fit in `found`."""
    state, longest = states[0], sides.longest_consequent
    state.size = 0
    for row in range(first_row, len(shard.counts)):
        items, size_before = list_at(shard.lookup.sets, row), state.size
        every_item = (1 << len(items)) - 1
        must_follow, may_follow = every_item & ~_flags(items, sides.may_lead), _flags(items, sides.may_follow)
        if must_follow & ~may_follow or popcount(must_follow) > longest:
            continue
        itemset = _Itemset(row, items, shard.counts[row], must_follow, may_follow)
        if len(items) - 1 <= longest and _owner(items[0], items[1], shard.shards) == shard.number:
            for position in range(len(items)):
                if (every_item ^ 1 << position) & ~may_follow == 0:
                    _try_rule(
                        itemset,
                        every_item ^ 1 << position,
                        shard.item_counts[items[position]],
                        min_confidence,
                        state,
                        found,
                    )
        for second in range(1, min(len(items), longest + 2)):
            for first in range(second):
                base = (1 << second) - 1 ^ 1 << first
                if base & ~may_follow == 0 and _owner(items[first], items[second], shard.shards) == shard.number:
                    _split_from(shard, itemset, base, second, longest, min_confidence, state, found)
        if state.size > len(found) or state.lacking_mask:
            state.size = size_before
            return row
    return len(shard.counts)


@kernel
def _deal_sides(itemsets: Lists, splits: np.ndarray, antecedents: Lists, consequents: Lists) -> None:
    left = right = 0
    for index in range(len(splits)):
        for position, item in enumerate(list_at(itemsets, splits[index].row)):
            if splits[index].mask >> position & 1:
                consequents.values[right] = item
                right += 1
            else:
                antecedents.values[left] = item
                left += 1
