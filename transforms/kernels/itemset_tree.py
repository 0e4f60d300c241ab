"""A prefix tree of given itemsets, and the layout of the counters that `tree_counts` fills for it.

Node 0 is the empty itemset, and node `1 + rank` is a single item. A node's children lie side by side, by rising item,
and all its other descendants follow them.

Counter `n` belongs to node `n`. The counters of the negative border come after those (Toivonen 1996). Every itemset
outside a tree that is closed under subsets contains one that joins a node with a later sibling, and is outside too. So
each node has a counter for each later sibling, which stays 0 where their join is a node. A node with more siblings
than `most_buckets` folds them into that many buckets, to which each block adds the highest count among them.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at, offsets_of
from transforms.kernels.compiling import kernel
from transforms.kernels.dictionary import home_slot, mix, next_slot
from transforms.kernels.formatting import sorted_lists

MOST_COUNTERS = 1 << 25

BRANCH = np.dtype(
    [
        ("first", np.int32),  # The node's children are the nodes from `first` to `stop`.
        ("stop", np.int32),
        ("items_stop", np.int32),  # The nodes from `first` to here have all of its descendants' `distinct_items`.
        ("distinct_items", np.int32),
        ("joins", np.int32),  # How many itemsets it counts: one for each child, or with a border each later sibling.
        ("joins_below", np.float32),  # The sum of its descendants' `joins`.
    ]
)
_ITEM_BITS = 32
_FULL = -1


class ItemsetTree(NamedTuple):
    """Node `n` adds `items[n]` to its parent. Its border counters start at `border_offsets[n]`."""

    items: np.ndarray
    branches: np.ndarray
    border_offsets: np.ndarray
    node_of_itemset: np.ndarray
    most_buckets: int  # A power of two, or 0 for a tree with no border.
    depth: int

    @classmethod
    def of(
        cls,
        itemsets: Lists,
        item_count: int,
        *,
        with_border: bool = False,
        most_counters: int = MOST_COUNTERS,
        longest: int = 2**31 - 1,
    ) -> ItemsetTree:
        """From lists of ranks, in any order. Counting is fastest if ranks rise with the items' counts.

        Only the length of `item_counts` is used, and `baskets` is not: each block's own counts choose its layouts.

        With a border, the itemsets must be closed under subsets, though single items need not be listed. The border is
        folded to fit `most_counters`, but each node keeps its own counter and one for its border. It leaves out the
        itemsets of more than `longest` items.
        """
        if len(itemsets.values) and not 0 <= itemsets.values.min() <= itemsets.values.max() < item_count:
            raise ValueError(f"Ranks must be from 0 to {item_count - 1}.")
        itemsets = sorted_lists(Lists.of(itemsets.lengths, itemsets.values), np.arange(item_count, dtype=np.int32))
        keys, ends = _prefixes_of(itemsets, item_count)
        size = len(keys)
        items, branches = np.zeros(size, np.int32), np.zeros(size, BRANCH)
        positions, descendants = np.zeros((2, size), np.int32)
        _lay_out(keys, np.argsort(keys), descendants, positions, items, branches)
        is_joined = np.full(size, with_border)
        is_joined[positions[ends]] &= itemsets.lengths < longest
        _describe(items, branches, with_border, is_joined, np.full(item_count, -1, np.int32))

        nodes, most_buckets, border_offsets = positions[ends], 0, np.array([size], np.int32)
        if with_border:
            _require_closed(branches, nodes, item_count)
            most_buckets = _buckets_that_fit(branches["joins"], min(most_counters, 1 << 30) - size)
            border_offsets = size + offsets_of(np.minimum(branches["joins"], most_buckets), np.int32)
        return cls(items, branches, border_offsets, nodes, most_buckets, int(itemsets.lengths.max(initial=1)))

    @property
    def item_count(self) -> int:
        return int(self.branches["stop"][0]) - 1

    @property
    def node_count(self) -> int:
        return len(self.items)

    @property
    def counter_count(self) -> int:
        return int(self.border_offsets[-1])

    def counts(self, counters: np.ndarray) -> np.ndarray:
        """The count of each itemset, in the order in which they were given."""
        return counters[self.node_of_itemset].astype(np.int64)

    def item_counts(self, counters: np.ndarray) -> np.ndarray:
        return counters[1 : 1 + self.item_count].astype(np.int64)

    def border_bound(self, counters: np.ndarray) -> int:
        """No itemset outside the tree has a higher count. With no border, all that is known is the baskets' number."""
        return int(counters[self.node_count :].max(initial=0) if self.most_buckets else counters[0])


def _prefixes_of(itemsets: Lists, item_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Numbers every prefix, parents first. Returns each one's key (its parent and item), and each itemset's number."""
    room, ends = 1 + item_count + itemsets.size, np.empty(itemsets.size, np.int32)
    while True:
        keys = np.empty(room, np.int64)
        keys[: 1 + item_count] = np.arange(-1, item_count)
        size = _insert(itemsets, 1 + item_count, np.zeros(2 << room.bit_length(), np.int32), keys, ends)
        if size != _FULL:
            return keys[:size], ends
        room *= 3


def _require_closed(branches: np.ndarray, nodes: np.ndarray, item_count: int) -> None:
    """Checks as much as the border's bound rests on: every node is given, and joins two nodes that are siblings."""
    is_given = np.arange(len(branches)) <= item_count
    is_given[nodes] = True
    if not is_given.all() or np.any(branches["items_stop"] != branches["stop"]):
        raise ValueError("A tree with a border needs every subset of each itemset.")


def _buckets_that_fit(joins: np.ndarray, room: int) -> int:
    nodes_with = np.bincount(joins)
    buckets = 1 << len(nodes_with).bit_length()
    while buckets > 1 and nodes_with @ np.minimum(np.arange(len(nodes_with)), buckets) > room:
        buckets //= 2
    return buckets


@kernel
def _insert(itemsets: Lists, size: int, slots: np.ndarray, keys: np.ndarray, ends: np.ndarray) -> int:
    """Appends to the `size` keys, with `slots` as a hash table of their numbers. Returns the new size, or `_FULL`."""
    for row in range(len(ends)):
        node, last = 0, -1
        for item in list_at(itemsets, row):
            if node == 0:
                node = 1 + item
            elif item != last:
                key = node << _ITEM_BITS | item
                slot = home_slot(slots, mix(np.uint64(key)))
                while slots[slot] and keys[slots[slot]] != key:
                    slot = next_slot(slots, slot)
                if not slots[slot]:
                    if size == len(keys):
                        return _FULL
                    slots[slot], keys[size] = size, key
                    size += 1
                node = slots[slot]
            last = item
        ends[row] = node
    return size


@kernel
def _lay_out(
    keys: np.ndarray,
    order: np.ndarray,
    descendants: np.ndarray,
    positions: np.ndarray,
    items: np.ndarray,
    branches: np.ndarray,
) -> None:
    """Gives each prefix its position in the tree. `order` sorts the keys. `items_stop` is left at the subtree's end."""
    for prefix in range(len(keys) - 1, 0, -1):
        descendants[keys[prefix] >> _ITEM_BITS] += 1 + descendants[prefix]
    branches[0].first, branches[0].stop, branches[0].items_stop = 1, 1, len(keys)
    start = 1
    while start < len(keys):
        stop, parent = start, keys[order[start]] >> _ITEM_BITS
        while stop < len(keys) and keys[order[stop]] >> _ITEM_BITS == parent:
            stop += 1
        branch = branches[positions[parent]]
        free = branch.first + stop - start
        for prefix in order[start:stop]:
            positions[prefix], items[branch.stop] = branch.stop, keys[prefix] - (parent << _ITEM_BITS)
            child = branches[branch.stop]
            child.first = child.stop = free
            child.items_stop = free = free + descendants[prefix]
            branch.stop += 1
        start = stop


@kernel
def _describe(
    items: np.ndarray, branches: np.ndarray, with_border: bool, is_joined: np.ndarray, last_seen_under: np.ndarray
) -> None:
    for node in range(len(branches) - 1, -1, -1):
        branch = branches[node]
        subtree_stop, branch.items_stop = branch.items_stop, branch.first
        for descendant in range(branch.first, subtree_stop):
            if last_seen_under[items[descendant]] != node:
                last_seen_under[items[descendant]] = node
                branch.distinct_items += 1
                branch.items_stop = descendant + 1
        for position in range(branch.first, branch.stop):
            child = branches[position]
            child.joins = (
                (branch.stop - position - 1) * is_joined[position] if with_border else child.stop - child.first
            )
            branch.joins_below += child.joins + child.joins_below
