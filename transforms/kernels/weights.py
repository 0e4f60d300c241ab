"""Predicts from pair counts what mining a class will cost."""

from typing import NamedTuple

import numpy as np

from transforms.kernels import costs
from transforms.kernels.compiling import inlined, kernel

_BINS = 32
_MOST_ITEMSETS = 1e15
_INTERSECTIONS_PER_ITEMSET = 2.0


class ClassPairs(NamedTuple):
    """Class `i` has `tid_counts[i]` baskets, and the pairs from `offsets[i]` to `offsets[i + 1]`, in item order.

    A pair's rarity is -log of the share of a node's baskets that its second item is expected to keep.
    """

    offsets: np.ndarray
    tid_counts: np.ndarray
    as_rows: np.ndarray
    counts: np.ndarray
    rarities: np.ndarray


def second_costs(classes: ClassPairs, min_count: int) -> np.ndarray:
    """For each frequent pair, the cost of the itemsets that start with it."""
    result = np.empty(len(classes.counts))
    _weigh(classes, min_count, np.empty(_BINS + 1), result)
    return result


@inlined
def _add_item(subsets: np.ndarray, rarity: float) -> float:
    """Lets each subset take one more item, and returns how many stay frequent with it.

    Were the items of a class independent, a subset would be frequent while its rarities sum to at most
    log(class size / min_count). `subsets` counts them by that sum, in bins.
    """
    bins = int(rarity)
    part = rarity - bins
    added = 0.0
    for source in range(_BINS - bins, -1, -1):
        number = subsets[source]
        subsets[source + bins] = min(subsets[source + bins] + number * (1 - part), _MOST_ITEMSETS)
        added += number * (1 - part)
        if source + bins < _BINS:
            subsets[source + bins + 1] += number * part
            added += number * part
    return added


@kernel
def _weigh(classes: ClassPairs, min_count: int, subsets: np.ndarray, result: np.ndarray) -> None:
    offsets, tid_counts, as_rows, counts, rarities = classes
    per_itemset = costs.ITEMSET + costs.cost_as_bitmaps(2 * min_count, _INTERSECTIONS_PER_ITEMSET, costs.FAST_VECTOR)
    for index, tid_count in enumerate(tid_counts):
        start, stop = offsets[index], offsets[index + 1]
        budget = np.log(tid_count / min_count) + 1e-9
        subsets[:] = 0
        subsets[0] = 1
        later_cells = 0
        for pair in range(stop - 1, start - 1, -1):
            count = counts[pair]
            counting = costs.cost_as_bitmaps(tid_count, stop - 1 - pair, costs.FAST_VECTOR)
            if as_rows[index]:
                counting = min(counting, costs.cost_as_rows(count, later_cells / tid_count))
            rarity = min(_BINS * rarities[pair] / budget, _BINS)
            itemsets = _add_item(subsets, rarity)
            # Each frequent triple has its bitmap stored.
            storing = min(itemsets - 1, stop - 1 - pair) * count / 512 * costs.STORED_VECTOR
            result[pair] = counting + max(storing, 0) + per_itemset * itemsets
            later_cells += count
