import numpy as np
import pytest

from transforms.kernels.arrays import Lists
from transforms.kernels.baskets import numbered_by_segment, sorted_rows, without_absent
from transforms.kernels.rows import END


def lists_of(baskets):
    return Lists.of(np.array([*map(len, baskets)]), np.concatenate(baskets))


@pytest.mark.parametrize("item_count", [70, 5000, 300_000])
def test_rows_are_sorted_and_distinct_at_every_length(item_count):
    rng = np.random.default_rng(item_count)
    baskets = [rng.choice(item_count, length, replace=repeats) for length in range(70) for repeats in (False, True)]
    baskets += [np.append(basket, basket[-1:]) for basket in baskets]
    rows = [sorted(set(basket.tolist())) for basket in baskets]
    expected = [cell for row in rows if len(row) > 1 and row[0] < item_count // 9 for cell in [*row, END]]
    assert sorted_rows(lists_of(baskets), item_count, item_count // 9).tolist() == expected


def test_dropping_absent_codes_keeps_every_basket():
    rng = np.random.default_rng(1)
    baskets = [rng.integers(-1, 2, length) for length in [0, 0, 1024, 0, 3000, *rng.integers(9, size=900), 0, 0]]
    offsets, values = without_absent(lists_of(baskets))
    assert [part.tolist() for part in np.split(values, offsets[1:-1])] == [[*b[b >= 0]] for b in baskets]


def test_an_item_has_a_number_in_each_segment():
    numbered = numbered_by_segment(lists_of([[4, 2, 4], [2], [2, 1], [4]]), np.array([0, 2, 4]), 5)
    assert [part.tolist() for part in numbered] == [
        [0, 1, 0, 1, 2, 3, 4],
        [4, 2, 2, 1, 4],
        [0, 0, 1, 1, 1],
        [1, 2, 1, 1, 1],
    ]
