from itertools import combinations

import numpy as np
import pytest

from transforms.kernels.arrays import Lists
from transforms.kernels.families import Families
from transforms.kernels.ties import first_in_order


@pytest.mark.parametrize("most", [1, 7, 300, 10_000])
@pytest.mark.parametrize("length", [1, 4, 9, 11])
def test_the_first_itemsets_of_many_families_equal_brute_force(length, most):
    rng = np.random.default_rng(length)
    lists = [rng.choice(25, rng.integers(1, 11), replace=False).tolist() for _ in range(60)]
    cores = np.array([rng.integers(1, len(items) + 1) for items in lists], np.int32)
    families = Families(Lists.of(np.array([*map(len, lists)]), np.concatenate(lists)), cores, np.ones(60, np.int64))
    positions = rng.permutation(25).astype(np.int32)
    every = [
        (sorted(positions[[*items[:core], *picked]].tolist()), row)
        for row, (items, core) in enumerate(zip(lists, cores, strict=True))
        if core <= length
        for picked in combinations(items[core:], length - core)
    ]

    itemsets, rows = first_in_order(families, length, positions, most)
    found = positions[itemsets.values].reshape(-1, length).tolist()
    assert found == [itemset for itemset, _ in sorted(every)[:most]]
    assert all(pair in every for pair in zip(found[:50], rows.tolist(), strict=False))
