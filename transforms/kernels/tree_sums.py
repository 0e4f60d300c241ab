"""For each itemset of a tree (see `itemset_tree`), sums its items' amounts over the baskets that hold all of them."""

import numpy as np

from transforms.kernels.arrays import Lists
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.itemset_tree import ItemsetTree

# Sums of floats would depend on the order of the baskets. So an amount is whole units and billionths, both as integers.
AMOUNT = np.dtype([("units", np.int64), ("billionths", np.int64)])
MOST_AMOUNT = 1e12
_BILLION = 10**9
_ITEM = np.dtype([*AMOUNT.descr, ("last_basket", np.int64)])
_VISIT = np.dtype([*AMOUNT.descr, ("node", np.int64)])
_STEPS_PER_SEARCH = 8


def add_sums(tree: ItemsetTree, baskets: Lists, amounts: np.ndarray, sums: np.ndarray) -> None:
    """`amounts` mirror the baskets' items, of which the negative are passed over. `sums` has an `AMOUNT` a node."""
    scratch = np.zeros(tree.item_count, _ITEM), np.empty(tree.item_count, np.int32), np.empty(tree.node_count, _VISIT)
    _add_sums(tree, baskets, amounts, *scratch, sums)


def as_floats(sums: np.ndarray) -> np.ndarray:
    carried, billionths = np.divmod(sums["billionths"], _BILLION)
    units = sums["units"] + carried
    # One division gives the nearest double, as long as the sum in billionths is itself exact in one.
    return np.where(np.abs(units) < 2**53 // _BILLION, (units * _BILLION + billionths) / 1e9, units + billionths / 1e9)


@inlined
def _child_with(tree: ItemsetTree, first: int, stop: int, item: int) -> int:
    """The node from `first` to `stop` that adds the item, or else another."""
    while stop - first > 1:
        middle = (first + stop) // 2
        if tree.items[middle] <= item:
            first = middle
        else:
            stop = middle
    return first


@kernel
def _add_sums(
    tree: ItemsetTree,
    baskets: Lists,
    amounts: np.ndarray,
    by_item: np.ndarray,
    distinct: np.ndarray,
    waiting: np.ndarray,
    sums: np.ndarray,
) -> None:
    for basket in range(1, len(baskets.offsets)):
        length = 0
        for place in range(baskets.offsets[basket - 1], baskets.offsets[basket]):
            if baskets.values[place] >= 0:
                held = by_item[baskets.values[place]]
                if held.last_basket != basket:
                    held.last_basket, held.units, held.billionths = basket, 0, 0
                    distinct[length] = baskets.values[place]
                    length += 1
                units = np.int64(amounts[place])
                held.units += units
                held.billionths += np.int64(np.rint((amounts[place] - units) * _BILLION))
        waiting[0].node, waiting[0].units, waiting[0].billionths, size = 0, 0, 0, 1
        while size:
            size -= 1
            node, units, billionths = waiting[size].node, waiting[size].units, waiting[size].billionths
            sums[node].units += units
            sums[node].billionths += billionths
            first, stop = np.int64(tree.branches[node].first), np.int64(tree.branches[node].stop)
            tries_all = stop - first <= _STEPS_PER_SEARCH * length
            for index in range(stop - first if tries_all else length):
                child = first + index if tries_all else _child_with(tree, first, stop, distinct[index])
                held = by_item[tree.items[child]]
                if held.last_basket == basket and (tries_all or tree.items[child] == distinct[index]):
                    visit = waiting[size]
                    visit.node, visit.units, visit.billionths = child, units + held.units, billionths + held.billionths
                    size += 1
