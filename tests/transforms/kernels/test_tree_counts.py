import pickle
import random
from itertools import combinations

import numpy as np
import pytest

from transforms.kernels import tree_counts
from transforms.kernels.arrays import Lists
from transforms.kernels.itemset_tree import ItemsetTree
from transforms.kernels.tree_counts import TreeCounter

SHAPES = "dense", "sparse", "skewed", "patterns", "long"


def lists_of(rows):
    return Lists.of(np.array([len(row) for row in rows], int), np.array([item for row in rows for item in row], int))


def baskets_of(seed):
    """Unsorted baskets with repeats, some of them empty, and how many items there are."""
    rng, shape = random.Random(seed), SHAPES[seed % len(SHAPES)]
    if shape == "dense":
        shares = sorted(rng.choice([0.1, 0.5, 0.9, 0.98, 1.0]) for _ in range(11))
        baskets = [[item for item, share in enumerate(shares) if rng.random() < share] for _ in range(5000)]
    elif shape == "sparse":
        baskets = [rng.choices(range(90), k=rng.randint(0, 9)) for _ in range(4000)]
    elif shape == "skewed":
        weights = [1 / rank for rank in range(120, 0, -1)]
        baskets = [rng.choices(range(120), weights, k=rng.randint(0, 10)) for _ in range(3000)]
    elif shape == "patterns":
        patterns = [rng.sample(range(200), rng.randint(2, 8)) for _ in range(25)]
        baskets = [[i for some in rng.sample(patterns, 2) for i in some if rng.random() < 0.9] for _ in range(3000)]
    else:
        baskets = [rng.choices(range(70), k=rng.choice([1, 3, 3, 3, 3, 3, 3, 18, 50])) for _ in range(600)]
    for basket in baskets:
        rng.shuffle(basket)
    return baskets, 2 + max(item for basket in baskets for item in basket)


def counter_by_brute_force(baskets):
    tids = {}
    for tid, basket in enumerate(baskets):
        for item in basket:
            tids[item] = tids.get(item, 0) | 1 << tid

    def count(itemset):
        common = (1 << len(baskets)) - 1
        for item in itemset:
            common &= tids.get(item, 0)
        return common.bit_count()

    return count


def frequent_and_border(count, item_count, min_count):
    """The itemsets of two items or more that reach the count, and their negative border."""
    level, frequent, border = {(item,) for item in range(item_count)}, [], []
    while level:
        lasts = {}
        for itemset in sorted(level):
            lasts.setdefault(itemset[:-1], []).append(itemset[-1])
        joined = [(*prefix, *pair) for prefix, items in lasts.items() for pair in combinations(items, 2)]
        joined = [items for items in joined if level.issuperset(combinations(items, len(items) - 1))]
        level = {items for items in joined if count(items) >= min_count}
        frequent += sorted(level)
        border += [items for items in joined if items not in level]
    return frequent, border


def proposals_of(seed):
    """They are mined from a part of the baskets, so that the border has itemsets that are frequent in the whole."""
    baskets, item_count = baskets_of(seed)
    sample = baskets[: len(baskets) // 2]
    min_count = {"dense": 200, "sparse": 3, "skewed": 4, "patterns": 25, "long": 9}[SHAPES[seed % len(SHAPES)]]
    return baskets, item_count, *frequent_and_border(counter_by_brute_force(sample), item_count, min_count)


def counters_of(tree, baskets, block_cells=tree_counts.BLOCK_CELLS, step=700):
    counter = TreeCounter(tree, block_cells)
    for start in range(0, len(baskets), step):
        counter.add(lists_of(baskets[start : start + step]))
    return counter.counters()


@pytest.fixture(params=["chosen", "rows", "bitmaps"])
def layout(request, monkeypatch):
    forced = {"rows": lambda branches, *_: len(branches), "bitmaps": lambda *_: 0}
    if request.param in forced:
        monkeypatch.setattr(tree_counts, "_first_dense", forced[request.param])


@pytest.mark.parametrize("seed", range(10))
def test_any_itemsets_are_counted_exactly(seed, layout):
    (baskets, item_count), rng = baskets_of(seed), random.Random(seed)
    itemsets = [rng.sample(basket, rng.randint(0, len(basket))) for basket in rng.choices(baskets, k=1500)]
    itemsets += [rng.choices(range(item_count), k=rng.randint(1, 4)) for _ in range(300)] + itemsets[:20]
    tree = ItemsetTree.of(lists_of(itemsets), item_count)
    count = counter_by_brute_force(baskets)
    for block_cells in 900, 1 << 20:
        counters = counters_of(tree, baskets, block_cells)
        assert tree.counts(counters).tolist() == [count(items) for items in itemsets]
        assert tree.item_counts(counters).tolist() == [count([item]) for item in range(item_count)]
        assert tree.border_bound(counters) == len(baskets)


@pytest.mark.parametrize("seed", range(10))
def test_the_bound_is_the_highest_count_in_the_border_and_folding_never_lowers_it(seed, layout):
    baskets, item_count, frequent, border = proposals_of(seed)
    count = counter_by_brute_force(baskets)
    counts, highest = [count(items) for items in frequent], max(map(count, border))
    whole = ItemsetTree.of(lists_of(frequent), item_count, with_border=True)
    for most_counters in whole.counter_count, whole.counter_count // 2, 0:
        tree = ItemsetTree.of(lists_of(frequent), item_count, with_border=True, most_counters=most_counters)
        assert tree.counter_count <= max(most_counters, 2 * tree.node_count)
        in_one_block, in_many = counters_of(tree, baskets), counters_of(tree, baskets, 2000)
        assert tree.counts(in_one_block).tolist() == tree.counts(in_many).tolist() == counts
        assert tree.border_bound(in_one_block) == highest
        assert highest <= tree.border_bound(in_many) <= (highest if most_counters == whole.counter_count else np.inf)


@pytest.mark.parametrize("seed", [0, 3, 4])
def test_the_walk_goes_on_after_its_arenas_have_grown(seed, monkeypatch):
    baskets, item_count, frequent, _ = proposals_of(seed)
    tree = ItemsetTree.of(lists_of(frequent), item_count, with_border=True)
    roomy, depths, walk = counters_of(tree, baskets), [], tree_counts.walk

    def walk_with_no_spare_room(tree, space, depth, counters):
        depths.append(depth)
        cells, words = needs.pop() if needs else space.stack[0][["cells_stop", "words_stop"]].item()
        depth, *needed = walk(
            tree, space._replace(cells=space.cells[:cells], words=space.words[:words]), depth, counters
        )
        if depth != tree_counts.DONE:
            needs.append((max(cells, needed[0]), max(words, needed[1])))
        return depth, *needed

    needs = []
    monkeypatch.setattr(tree_counts, "walk", walk_with_no_spare_room)
    assert np.array_equal(counters_of(tree, baskets), roomy)
    assert max(depths) > 0


def test_the_counters_of_separate_workers_add_up():
    baskets, item_count, frequent, _ = proposals_of(2)
    tree = ItemsetTree.of(lists_of(frequent), item_count, with_border=True)
    copy = pickle.loads(pickle.dumps(tree, protocol=5))
    assert np.array_equal(
        counters_of(tree, baskets[:999]) + counters_of(copy, baskets[999:]), counters_of(tree, baskets)
    )


def test_counts_carry_over_before_they_overflow(monkeypatch):
    baskets, item_count, frequent, _ = proposals_of(0)
    tree = ItemsetTree.of(lists_of(frequent), item_count, with_border=True)
    plain = counters_of(tree, baskets)
    monkeypatch.setattr(tree_counts, "_MOST_NARROW_COUNT", 1500)
    carried = counters_of(tree, baskets)
    assert carried.dtype == np.int64
    assert np.array_equal(carried, plain)


def test_a_wide_vocabulary_folds_its_pairs_and_keeps_the_bound_near():
    item_count, rng = 60_000, np.random.default_rng(1)
    baskets = rng.integers(item_count, size=(30_000, 6))
    baskets[::100, :2], baskets[1::600, :2] = (7, 59_999), (40_000, 50_000)
    tree = ItemsetTree.of(lists_of([[7, 59_999]]), item_count, with_border=True, most_counters=1 << 20)
    counters = counters_of(tree, baskets.tolist(), 40_000)
    assert len(counters) <= 1 << 20
    assert tree.counts(counters).tolist() == [300]
    assert 50 <= tree.border_bound(counters) <= 55


def test_very_long_itemsets_and_baskets_longer_than_a_block(layout):
    baskets = [list(range(1500))[::-1] * 2, list(range(1, 1500)), [5]] * 3
    tree = ItemsetTree.of(lists_of([range(1500), range(1, 1500), range(0, 1500, 5), [5]]), 1500)
    assert tree.counts(counters_of(tree, baskets, block_cells=1)).tolist() == [3, 6, 3, 9]


@pytest.mark.parametrize("with_border", [False, True])
@pytest.mark.parametrize(
    ("itemsets", "item_count", "baskets", "counts", "bound"),
    [
        ([], 0, [], [], 0),
        ([[]], 0, [[], []], [2], 0),
        ([], 2, [[0, 1], [1]], [], 1),
        ([[0, 1]], 2, [], [0], 0),
        ([[0, 1], [0, 0]], 2, [[], [0, 0]], [0, 1], 0),
    ],
)
def test_empty_cases(itemsets, item_count, baskets, counts, bound, with_border):
    tree = ItemsetTree.of(lists_of(itemsets), item_count, with_border=with_border)
    counters = counters_of(tree, baskets)
    assert tree.counts(counters).tolist() == counts
    assert tree.border_bound(counters) == (bound if with_border else len(baskets))


@pytest.mark.parametrize("itemsets", [[[0, 1, 2], [0, 2], [1, 2]], [[0, 1, 2], [0, 1], [1, 2]]])
def test_a_border_is_refused_where_its_bound_would_not_hold(itemsets):
    with pytest.raises(ValueError, match="every subset"):
        ItemsetTree.of(lists_of(itemsets), 3, with_border=True)


@pytest.mark.parametrize("rank", [-1, 3])
def test_ranks_outside_the_vocabulary_are_refused(rank):
    with pytest.raises(ValueError, match="from 0 to 2"):
        ItemsetTree.of(lists_of([[0, rank]]), 3)
