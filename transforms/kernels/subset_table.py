"""Finishes a dense subtree from a table, which has the count of the node with each subset of its extensions.

Subset `s` holds extension `i` if bit `i` of `s` is set. Each basket is first counted under the subset that it holds.
Adding every subset's count to those of its own subsets then takes a few vector operations for 16 itemsets.
"""

import numpy as np

from transforms.kernels import costs
from transforms.kernels.compiling import inlined
from transforms.kernels.families import Families, is_full
from transforms.kernels.intrinsics import (
    VECTOR_CELLS,
    find_below,
    lowest_bit,
    popcount,
    without_lowest_bit,
)
from transforms.kernels.lanes import add_cells, add_supersets_in_vector, set_where
from transforms.kernels.nodes import MOST_TABLED, MOST_UNLISTED, Arenas, Node, report

_LANE_BITS = 4
_FEWEST_TABLED = 5
_MOST_COUNT = np.iinfo(np.int32).max
_ALL_LANES = (1 << VECTOR_CELLS) - 1
# For each length, the lanes of a vector whose number has so many bits set.
_LANES_OF_LENGTH = tuple(
    sum(1 << lane for lane in range(VECTOR_CELLS) if lane.bit_count() == length) for length in range(_LANE_BITS + 1)
)


@inlined
def pays(arenas: Arenas, parent: Node, child: Node, length: int, min_count: int) -> bool:
    """Whether a table costs less than searching below the child, whose parent holds bitmaps."""
    size = child.stop - child.first
    if not _FEWEST_TABLED <= size <= MOST_TABLED or max(length + size, child.perfect_stop) >= MOST_UNLISTED:
        return False
    if child.count > _MOST_COUNT:
        return False
    # The search's nodes, were each extension to lose half the mean share of baskets, since real items are correlated.
    kept = 0.0
    for index in range(child.first, child.stop):
        kept += arenas.extensions[index].count
    kept = (1 + kept / (size * child.count)) / 2
    nodes, ways, count = 0.0, 1.0, float(child.count)
    for picked in range(size):
        count, ways = count * kept, ways * (size - picked) / (picked + 1)
        nodes += ways if count >= min_count else 0.0
    tids = min(child.count - parent.omitted, 64 * parent.width)
    searching = nodes * (costs.ITEMSET + costs.cost_as_bitmaps(tids, 2, costs.VECTOR))
    return searching > (1 << size) * size * costs.TABLE_STEP + 64 * parent.width * costs.TABLED_TID


@inlined
def fill(arenas: Arenas, parent: Node, own: int, child: Node) -> None:
    """The child's tids are the parent's bitmap at `own`."""
    extensions, words, subsets = arenas.extensions[child.first : child.stop], arenas.words, arenas.subsets
    table = arenas.table[: 1 << len(extensions)]
    table[:] = 0
    table[-1] = parent.omitted
    for word in range(parent.width):
        tids = words[np.uint64(own + word)]
        if tids:
            subsets[:] = 0
            for index in range(len(extensions)):
                set_where(subsets, words[np.uint64(extensions[index].place + word)], 1 << index)
            weight = parent.weight if word < parent.heavy_width else 1
            while tids:
                table[subsets[np.uint64(lowest_bit(tids))]] += weight
                tids = without_lowest_bit(tids)
    for start in range(0, len(table), 2 * VECTOR_CELLS):
        add_supersets_in_vector(table, start)
    for bit in range(_LANE_BITS + 1, len(extensions)):
        half = 1 << bit
        for start in range(0, len(table), 2 * half):
            for without in range(start, start + half, 2 * VECTOR_CELLS):
                add_cells(table, without, without + half)


@inlined
def count_frequent(arenas: Arenas, node: Node, length: int, min_count: int) -> None:
    """Adds the families below the node to `unlisted`."""
    tally = arenas.unlisted[node.perfect_stop, length:]
    for start in range(0, 1 << (node.stop - node.first), VECTOR_CELLS):
        frequent, shortest = ~find_below(arenas.table, start, min_count), np.uint64(popcount(start))
        for more in range(_LANE_BITS + 1):
            tally[shortest + np.uint64(more)] += popcount(frequent & _LANES_OF_LENGTH[more])
    tally[0] -= 1  # The node itself is reported as any other.


@inlined
def list_frequent(arenas: Arenas, stack: np.ndarray, length: int, min_count: int, found: Families, size: int) -> int:
    """Appends the families below the node, from the subset `next_subset` on, while `found` has room for them."""
    node = stack[length]
    while node.next_subset < 1 << (node.stop - node.first) and not is_full(found.items, size):
        start = node.next_subset & -VECTOR_CELLS
        frequent = (~find_below(arenas.table, start, min_count) & _ALL_LANES) >> (node.next_subset - start)
        if not frequent:
            node.next_subset = start + VECTOR_CELLS
            continue
        subset = node.next_subset + lowest_bit(frequent)
        report(arenas, stack, length, subset, arenas.table[subset], found, size)
        size, node.next_subset = size + 1, subset + 1
    return size
