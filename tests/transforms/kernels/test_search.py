"""The search alone, on inputs large enough to compress bitmaps, nest rows, fill buffers and grow arenas."""

from collections import Counter
from itertools import combinations, islice
from math import comb

import numpy as np
import pytest

from tests.oracle import condensed, frequent
from transforms.kernels import minimality
from transforms.kernels.arrays import Lists
from transforms.kernels.baskets import sorted_rows
from transforms.kernels.bitmaps import columns_of, store_compressed
from transforms.kernels.compiling import kernel
from transforms.kernels.families import count_by_length, expand
from transforms.kernels.merging import merged
from transforms.kernels.search import Search
from transforms.kernels.targets import TARGETS, Limits
from transforms.kernels.tasks import ANY_SECOND, TASK, whole_classes


def started(layout, baskets, item_count, tasks, limits):
    lists = Lists.of(np.array([*map(len, baskets)]), np.concatenate(baskets))
    if layout == "rows":
        counts = np.bincount(
            np.concatenate([np.unique(basket) for basket in baskets]).astype(int), minlength=item_count
        )
        return Search.in_rows([sorted_rows(lists, item_count, item_count)], counts, tasks, limits)
    return Search.in_columns(np.arange(item_count), [columns_of(lists, 0, item_count)], tasks, limits)


def search(layout, baskets, item_count, tasks, limits):
    found, tally = {}, Counter()
    for families in started(layout, baskets, item_count, tasks, limits):
        tally += count_by_length(families, limits.min_length, limits.max_length)
        for itemsets, counts in expand(families, limits.min_length, limits.max_length):
            values, offsets = itemsets.values.tolist(), itemsets.offsets.tolist()
            for row, count in enumerate(counts.tolist()):
                found[tuple(sorted(values[offsets[row] : offsets[row + 1]]))] = count
    assert tally == Counter(map(len, found))
    return found


SHAPES = {
    "most tids in every extension": (
        11,
        lambda rng: np.flatnonzero(rng.random(11) < np.linspace(0.7, 0.99, 11)),
        9000,
        900,
    ),
    "compressible": (40, lambda rng: rng.choice(40, 6, replace=False), 8000, 3),
    "sparse under common items": (
        400,
        lambda rng: np.append(rng.integers(3, 400, 3), [0, 1, 2][: rng.integers(4)]),
        6000,
        2,
    ),
    "more results than a buffer holds": (60, lambda rng: rng.choice(60, 10, replace=False), 250, 1),
    "rows longer than a vector": (40, lambda rng: rng.choice(40, rng.integers(1, 40), replace=False), 60, 12),
}


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("shape", SHAPES)
def test_equals_brute_force(shape, layout):
    item_count, draw, size, min_count = SHAPES[shape]
    rng = np.random.default_rng(1)
    baskets = [draw(rng) for _ in range(size)]
    longest = 3 if shape == "rows longer than a vector" else 10
    found = search(layout, baskets, item_count, whole_classes(np.arange(item_count)), Limits(min_count, 2, longest))
    assert found == frequent([basket.tolist() for basket in baskets], min_count, 2, longest)


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("shape", ["most tids in every extension", "compressible", "sparse under common items"])
def test_closed_and_maximal_equal_brute_force(shape, layout):
    item_count, draw, size, min_count = SHAPES[shape]
    rng = np.random.default_rng(1)
    baskets = [draw(rng) for _ in range(size)]
    # Two items imply a third, so that not every itemset is closed.
    baskets = [np.append(basket, 1) if 4 in basket and 5 in basket else basket for basket in baskets]
    every = frequent([basket.tolist() for basket in baskets], min_count)
    for target in ("closed", "maximal"):
        limits = Limits(min_count, 1, 99, TARGETS.index(target))
        assert search(layout, baskets, item_count, whole_classes(np.arange(item_count)), limits) == condensed(
            every, target
        )


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("seed", range(4))
def test_pruning_short_baskets_loses_no_long_itemset(seed, layout):
    rng = np.random.default_rng(seed)
    item_count, size = [(12, 700), (14, 60), (300, 400), (11, 5000)][seed]
    lengths = np.minimum(rng.geometric(0.3, size), 10)
    shares = 1 / np.arange(item_count, 0, -1)
    baskets = [np.sort(rng.choice(item_count, length, replace=False, p=shares / shares.sum())) for length in lengths]
    min_count, tasks = [4, 1, 1, 30][seed], whole_classes(np.arange(item_count))
    every = frequent([basket.tolist() for basket in baskets], min_count)
    for target in ("all", "closed", "maximal"):
        results = every if target == "all" else condensed(every, target)
        for shortest in (4, 5, 7, 9, 11):
            found = search(layout, baskets, item_count, tasks, Limits(min_count, shortest, 99, TARGETS.index(target)))
            assert found == {items: count for items, count in results.items() if len(items) >= shortest}


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("target", TARGETS)
def test_a_search_for_itemsets_longer_than_nearly_every_basket_ends_in_one_call(target, layout):
    """Billions of shorter itemsets are frequent."""
    rng = np.random.default_rng(4)
    baskets = [np.sort(rng.choice(60, 45 if tid == 0 else 30, replace=False)) for tid in range(3000)]
    limits = Limits(2, 35, 99, TARGETS.index(target))
    (families,) = islice(started(layout, baskets, 60, whole_classes(np.arange(60)), limits), 2)
    assert len(families.counts) == 0


@pytest.mark.parametrize(("kinds", "size"), [(5, 5000), (60, 9000), (900, 80_000)])
def test_merging_equal_baskets_changes_nothing(kinds, size):
    rng = np.random.default_rng(kinds)
    originals = rng.random((kinds, 10)) < np.linspace(0.3, 0.95, 10)
    flags = originals[rng.integers(kinds, size=size)] ^ (rng.random((size, 10)) < 0.01)
    baskets, tasks = [np.flatnonzero(row) for row in flags], whole_classes(np.arange(10))
    assert merged(columns_of(Lists.of(flags.sum(axis=1), np.concatenate(baskets)), 0, 10)).heavy_width
    subsets = (items for length in range(1, 11) for items in combinations(range(10), length))
    counts = {items: int(flags[:, items].all(axis=1).sum()) for items in subsets}
    every = {items: count for items, count in counts.items() if count >= size // 50}
    for target in ("all", "closed", "maximal"):
        found = search("columns", baskets, 10, tasks, Limits(size // 50, 1, 99, TARGETS.index(target)))
        assert found == (every if target == "all" else condensed(every, target))


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("planted_first", [False, True])
def test_giving_up_joins_early_loses_no_itemset_that_lies_at_one_end(planted_first, layout):
    rng = np.random.default_rng(7)
    noise = [np.append(0, 1 + rng.choice(60, 2, replace=False)) for _ in range(9000)]
    planted = [np.array([0, 1 + first, 31 + first]) for first in range(5) for _ in range(280)]
    baskets = planted + noise if planted_first else noise + planted
    every = frequent([np.sort(basket).tolist() for basket in baskets], 1, 3)
    for min_count in sorted(every.values())[-5:]:
        found = search(layout, baskets, 61, whole_classes(np.arange(61)), Limits(min_count, 3, 9))
        assert found == {items: count for items, count in every.items() if count >= min_count}


def dense_flags(seed, size, item_count):
    """Noisy copies of a few rows. One item implies another, and one is in every basket."""
    rng = np.random.default_rng(seed)
    originals = rng.random((4, item_count)) < 0.8
    flags = originals[rng.integers(4, size=size)] ^ (rng.random((size, item_count)) < [0.15, 0.01][size > 5000])
    flags[:, 3] |= flags[:, 2]
    flags[:, -1] = True
    return flags


def counts_of_every_subset(flags, min_count):
    masks, repeats = np.unique(flags @ (1 << np.arange(flags.shape[1])), return_counts=True)
    subsets = (
        items for length in range(1, flags.shape[1] + 1) for items in combinations(range(flags.shape[1]), length)
    )
    counts = ((items, int(repeats[~masks & sum(1 << item for item in items) == 0].sum())) for items in subsets)
    return {items: count for items, count in counts if count >= min_count}


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize(("size", "item_count", "min_count"), [(40, 12, 2), (1500, 18, 15), (9000, 14, 20)])
def test_tables_of_subsets_list_and_count_as_brute_force(size, item_count, min_count, layout):
    flags, tasks = dense_flags(size, size, item_count), whole_classes(np.arange(item_count))
    baskets, every = [np.flatnonzero(row) for row in flags], counts_of_every_subset(flags, min_count)
    for shortest, longest in [(2, 99), (4, 11)]:
        limits = Limits(min_count, shortest, longest)
        wanted = {items: count for items, count in every.items() if shortest <= len(items) <= longest}
        assert search(layout, baskets, item_count, tasks, limits) == wanted
        counting = started(layout, baskets, item_count, tasks, limits._replace(count_only=True))
        listed = sum((count_by_length(families, shortest, longest) for families in counting), Counter())
        assert (unlisted := counting.unlisted()), "no table was used"
        assert listed + unlisted == Counter(map(len, wanted))


@pytest.mark.parametrize("item_count", [6, 9, 17])
def test_a_table_counts_the_itemset_of_every_item(item_count):
    baskets = [np.arange(item_count)] * 99 + [np.delete(np.arange(item_count), item) for item in range(item_count)]
    limits = Limits(2, 2, 99, count_only=True)
    counting = started("columns", baskets, item_count, whole_classes(np.arange(item_count)), limits)
    listed = sum((count_by_length(families, 2, 99) for families in counting), Counter())
    assert (unlisted := counting.unlisted())[item_count] == 1
    assert listed + unlisted == {length: comb(item_count, length) for length in range(2, item_count + 1)}


@pytest.mark.parametrize("proofs", [0, 8, minimality.MOST_PROOFS])
@pytest.mark.parametrize("size", [40, 512, 1500, 9000])
def test_bitmaps_decide_generators(size, proofs, monkeypatch):
    monkeypatch.setattr(minimality, "MOST_PROOFS", proofs)
    flags, limits = dense_flags(size, size, 12), Limits(2, 2, 99, TARGETS.index("generators"))
    generators = condensed(counts_of_every_subset(flags, 2), "generators")
    found = search("columns", [np.flatnonzero(row) for row in flags], 12, whole_classes(np.arange(12)), limits)
    assert found == {items: count for items, count in generators.items() if len(items) > 1}


@pytest.mark.parametrize("layout", ["rows", "columns"])
def test_a_part_of_a_class_is_the_itemsets_with_its_second_items(layout):
    rng = np.random.default_rng(2)
    baskets = [np.flatnonzero(rng.random(9) < [0.5, 0.9, 1, 0.4, 0.8, 1, 0.6, 0.7, 1]) for _ in range(300)]
    tasks = np.array([(0, 0, 3, 0, 1), (0, 6, ANY_SECOND, 0, 1), (1, 4, 6, 0, 1)], TASK)
    wanted = {
        items: count
        for items, count in frequent([basket.tolist() for basket in baskets], 5, 2).items()
        if any(items[0] == prefix and first <= items[1] < stop for prefix, first, stop, _, _ in tasks.tolist())
    }
    assert search(layout, baskets, 9, tasks, Limits(5, 2, 9)) == wanted


@pytest.mark.parametrize("layout", ["rows", "columns"])
@pytest.mark.parametrize("target", ["all", "closed", "maximal"])
@pytest.mark.parametrize("shortest", [1, 6])
def test_the_shares_of_a_part_find_each_itemset_once(shortest, target, layout):
    flags, limits = dense_flags(3, 300, 11), Limits(6, shortest, 99, TARGETS.index(target))
    baskets, every, found = [np.flatnonzero(row) for row in flags], counts_of_every_subset(flags, 6), []
    for share in range(3):
        parts = [(0, 5, share, 3), (5, 7, 0, 1), (7, ANY_SECOND, share, 2)][: [3, 1, 1][share]]
        parts += [(7, ANY_SECOND, 1, 2)] * (share == 2)
        found += search(
            layout, baskets, 11, np.array([(p, *part) for p in range(11) for part in parts], TASK), limits
        ).items()
    wanted = every if target == "all" else condensed(every, target)
    assert sorted(found) == sorted((items, count) for items, count in wanted.items() if len(items) >= shortest)


@kernel
def compress(source, mask, target):
    store_compressed(source, mask, target)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.97, 1])
def test_compression_keeps_the_bits_under_the_mask(share):
    rng = np.random.default_rng(3)
    source, mask = rng.random(2048) < 0.5, rng.random(2048) < share
    target = np.full(33, 7, np.uint64)
    compress(*(np.packbits(bits, bitorder="little").view(np.uint64) for bits in (source, mask)), target[:32])
    bits = np.unpackbits(target[:32].view(np.uint8), bitorder="little")
    assert bits.tolist() == [*source[mask], *[0] * (~mask).sum()]
    assert target[32] == 7
