"""Sorting and spelling lists, across the lengths at which vectors end."""

import numpy as np
import pytest

from transforms import text
from transforms.kernels import formatting
from transforms.kernels.arrays import Lists


def random_lists(rng, shortest):
    lists = [rng.integers(30, size=length).tolist() for length in range(shortest, 70)]
    return lists, Lists.of(np.array([*map(len, lists)]), np.concatenate(lists))


def test_each_list_is_sorted_by_its_new_values_with_repeats_kept():
    rng = np.random.default_rng(1)
    (lists, packed), new_values = random_lists(rng, 0), rng.permutation(30).astype(np.int32)
    wanted = [value for values in lists for value in sorted(new_values[values])]
    assert formatting.sorted_lists(packed, new_values).values.tolist() == wanted


@pytest.mark.parametrize("roomy_bytes", [0, 1 << 25])
def test_lists_are_spelled_whether_their_room_is_bounded_or_summed(roomy_bytes, monkeypatch):
    monkeypatch.setattr(formatting, "_ROOMY_BYTES", roomy_bytes)
    lists, packed = random_lists(np.random.default_rng(2), 1)
    names, codes = ["é" * length for length in range(30)], np.arange(len(lists), dtype=np.int32) % 2
    firsts, others, endings = (
        text.from_arrow(text.strings(texts)) for texts in (names, [f",{name}" for name in names], ["", "!"])
    )
    spelled = text.to_arrow(formatting.join_lists(packed, firsts, others, codes, endings)).to_pylist()
    assert spelled == [",".join(names[value] for value in values) + "!" * (n % 2) for n, values in enumerate(lists)]
