"""Each of MREclat's steps gives what the paper defines."""

import math
import pickle
from collections import Counter, defaultdict
from itertools import combinations

import apache_beam as beam
import numpy as np
import pytest
from pyroaring import BitMap, FrozenBitMap

from tests.oracle import SHOP, frequent, random_baskets
from tests.running import as_counts, collect
from transforms import (
    Block,
    CountItems,
    CountPairs,
    EclatPerGroup,
    EmitPairs,
    GroupTidLists,
    ItemsetBatch,
    MREclat,
    PartitionGroups,
    TidListGroup,
    UserError,
    text,
)
from transforms.counting import pair_counts
from transforms.counting.vocabulary import ItemNames
from transforms.eclat import partition_groups
from transforms.kernels.arrays import Lists
from transforms.runtime import workers


class Steps:
    """The steps composed by hand, with each one's output at hand."""

    def __init__(self, baskets, min_count, **grouping):
        self.baskets, self.min_count, self.grouping = baskets, min_count, grouping
        (self.plan,) = self.output("plan")
        self.order = self.plan.vocabulary.names.to_pylist()

    def output(self, step):
        def build(pipeline):
            blocks = pipeline | beam.Create([Block.of(self.baskets[::2]), Block.of(self.baskets[1::2])])
            vocabulary = blocks | CountItems(min_count=self.min_count)
            pair_counts = blocks | CountPairs(vocabulary)
            plan = pair_counts | PartitionGroups(vocabulary, **self.grouping)
            pairs = blocks | EmitPairs(plan)
            groups = pairs | GroupTidLists(plan)
            itemsets = groups | EclatPerGroup() | beam.FlatMap(list)
            return {"counts": pair_counts, "plan": plan, "pairs": pairs, "groups": groups, "itemsets": itemsets}[step]

        return collect(build)

    def ranked(self, basket):
        return sorted(set(basket) & set(self.order), key=self.order.index)

    def frequent_pairs(self):
        return {tuple(self.ranked(pair)): n for pair, n in frequent(self.baskets, self.min_count, 2, 2).items()}

    def seconds_by_tid(self, prefix):
        """The class as the paper has it, in a form that does not depend on the numbering of tids."""
        pairs = self.frequent_pairs()
        held = (frozenset(item for item in b if (prefix, item) in pairs) for b in self.baskets if prefix in b)
        return Counter(filter(None, held))


@pytest.fixture(scope="module", params=[0, 2])
def steps(request):
    return Steps(*random_baskets(request.param), groups=3, balance="paper")


def test_items_are_ranked_by_rising_count(steps):
    counts = frequent(steps.baskets, steps.min_count, 1, 1)
    assert steps.order == [item for (item,) in sorted(counts, key=lambda single: (counts[single], single))]


def test_pair_counts(steps):
    batches = [batch.as_dict(steps.plan.vocabulary) for batch in steps.output("counts")]
    assert {pair: count for batch in batches for pair, count in batch.items()} == steps.frequent_pairs()


def test_partition_follows_equation_1_and_the_greedy_rule(steps):
    lengths = defaultdict(list)
    for (prefix, _), count in steps.frequent_pairs().items():
        lengths[prefix].append(count)
    weight = {p: math.log(len(ns) - 1) + math.log(sum(ns)) if len(ns) > 1 else 0 for p, ns in lengths.items()}
    loads = [0, 0, 0]
    for heaviest in sorted(weight.values(), reverse=True):
        loads[loads.index(min(loads))] += heaviest

    prefixes = [steps.plan.prefixes(group) for group in range(3)]
    assert sorted(prefix for own in prefixes for prefix in own) == sorted(weight)
    assert steps.plan.weights == pytest.approx([sum(map(weight.get, own)) for own in prefixes])
    assert sorted(steps.plan.weights) == pytest.approx(sorted(loads))


def test_emit_pairs_gives_each_pair_of_each_basket_to_its_prefixs_group(steps):
    group_of = {prefix: group for group in range(3) for prefix in steps.plan.prefixes(group)}
    pairs = (pair for basket in steps.baskets for pair in combinations(steps.ranked(basket), 2))
    wanted = Counter((group_of[pair[0]], pair) for pair in pairs if pair[0] in group_of)
    emitted = ((group, pair) for group, batch in steps.output("pairs") for pair, _ in batch.pairs(steps.plan))
    assert Counter(emitted) == wanted


def test_groups_hold_the_tid_lists_of_their_frequent_pairs(steps):
    found = {}
    for group in steps.output("groups"):
        assert group.shuffled_bytes > 0
        classes = defaultdict(lambda: defaultdict(set))
        for (prefix, second), tids in group:
            assert isinstance(tids, BitMap)
            found[prefix, second] = len(tids)
            for tid in tids:
                classes[prefix][tid].add(second)
        assert sorted(classes) == sorted(steps.plan.prefixes(group.number))
        for prefix in list(classes)[:10]:
            assert Counter(map(frozenset, classes[prefix].values())) == steps.seconds_by_tid(prefix)
    assert found == steps.frequent_pairs()


def test_steps_composed_by_hand_equal_mreclat(steps):
    whole = collect(lambda p: p | beam.Create(steps.baskets) | MREclat(min_count=steps.min_count, min_length=2))
    assert sorted(steps.output("itemsets")) == sorted(whole)
    assert as_counts(whole) == frequent(steps.baskets, steps.min_count, 2)


def mine_groups(groups, **selection):
    return collect(lambda p: p | beam.Create(groups) | EclatPerGroup(**selection) | beam.FlatMap(list))


def test_eclat_mines_hand_built_bitmaps():
    far = 2**32 - 1
    tid_lists = {
        ("z", "b"): BitMap([1, 2, 3, far]),
        ("z", "c"): FrozenBitMap([2, 3, 9, far]),
        ("z", "d"): BitMap([3, far]),
        ("z", "rare"): BitMap([3]),
        ("b", "c"): BitMap([2, 3, 4, far]),
    }
    rows = mine_groups([TidListGroup.from_tid_lists(tid_lists.items(), min_count=2, baskets=10)])
    wanted = {"bz": 4, "cz": 4, "dz": 2, "bcz": 3, "bdz": 2, "cdz": 2, "bcdz": 2, "bc": 4}
    assert as_counts(rows) == {tuple(items): count for items, count in wanted.items()}
    assert {row.support for row in rows} == {0.2, 0.3, 0.4}


def test_a_group_can_be_rebuilt_from_its_tid_lists(steps):
    groups = [
        TidListGroup.from_tid_lists(group, min_count=steps.min_count, baskets=len(steps.baskets))
        for group in steps.output("groups")
    ]
    assert as_counts(mine_groups(groups, max_length=3)) == frequent(steps.baskets, steps.min_count, 2, 3)


def test_a_pair_may_be_in_one_class_only():
    with pytest.raises(UserError, match="two classes"):
        TidListGroup.from_tid_lists([(("a", "b"), BitMap([1])), (("b", "a"), BitMap([1]))], min_count=1, baskets=1)


def test_a_heavy_class_is_split_and_the_groups_come_out_even():
    rng = np.random.default_rng(1)
    baskets = [[f"i{item}" for item in np.flatnonzero(rng.random(12) < 0.9)] for _ in range(200)]
    steps = Steps(baskets, 20, groups=4)
    groups_of_rarest = [group for group in range(4) if steps.order[0] in steps.plan.prefixes(group)]
    assert len(groups_of_rarest) > 1
    assert steps.plan.weights.max() < 1.15 * steps.plan.weights.mean()
    assert as_counts(steps.output("itemsets")) == frequent(baskets, 20, 2)


def test_a_split_class_is_listed_once_and_can_be_rebuilt():
    rng = np.random.default_rng(2)
    baskets = [[f"i{item}" for item in np.flatnonzero(rng.random(10) < 0.9)] for _ in range(200)]
    steps = Steps(baskets, 20, groups=4)
    assert sum(steps.order[0] in steps.plan.prefixes(group) for group in range(4)) > 1
    groups = steps.output("groups")
    assert sorted((pair, len(tids)) for group in groups for pair, tids in group) == sorted(
        steps.frequent_pairs().items()
    )
    emitted = Counter(pair for _, batch in steps.output("pairs") for pair, _ in batch.pairs(steps.plan))
    assert emitted == steps.frequent_pairs()
    rebuilt = [TidListGroup.from_tid_lists(group, min_count=20, baskets=200) for group in groups]
    assert as_counts(mine_groups(rebuilt)) == frequent(baskets, 20, 2)


def test_a_batch_carries_only_the_names_that_it_uses():
    names = ItemNames(text.strings([f"item {rank}" for rank in range(20_000)]), 10)
    batch = ItemsetBatch(names, Lists.of_matrix(np.array([[19_000, 7], [7, 1000]])), np.array([3, 4]))
    assert len(pickle.dumps(batch)) < 4000
    assert list(pickle.loads(pickle.dumps(batch))) == [
        (["item 19000", "item 7"], 3, 0.3),
        (["item 1000", "item 7"], 4, 0.4),
    ]


def test_where_the_workers_are_unknown_the_data_decides(monkeypatch):
    for module in (partition_groups, pair_counts):
        monkeypatch.setattr(module, "known_workers", lambda _: None)
    monkeypatch.setattr(partition_groups, "usable_cores", lambda: 1)
    baskets, min_count = random_baskets(1)
    assert len(Steps(baskets, min_count).plan.tasks) == 1
    monkeypatch.setattr(workers, "LEAST_SHARD_BYTES", 500)
    steps = Steps(baskets, min_count)
    assert len(steps.plan.tasks) > 4
    assert as_counts(steps.output("itemsets")) == frequent(baskets, min_count, 2)


def test_there_are_never_more_groups_than_parts():
    assert len(Steps(SHOP, 2, groups=50, balance="paper").plan.tasks) == 3


def test_groups_are_added_until_they_fit(monkeypatch):
    baskets, min_count = random_baskets(1)
    roomy = Steps(baskets, min_count).plan
    monkeypatch.setattr(partition_groups, "COMFORTABLE_GROUP_BYTES", roomy.predicted_bytes.max() // 3)
    tight = Steps(baskets, min_count)
    assert len(tight.plan.tasks) > len(roomy.tasks) == 2
    assert max(group.shuffled_bytes for group in tight.output("groups")) <= partition_groups.COMFORTABLE_GROUP_BYTES


def test_a_group_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(partition_groups, "MOST_GROUP_BYTES", 100)
    with pytest.raises(UserError, match="Raise --groups"):
        Steps(*random_baskets(1), groups=1)


def test_a_vast_prediction_does_not_send_all_other_work_to_one_group():
    weights = np.array([1e15, 4e14, 3e14, *[1e6] * 100])
    assert np.bincount(partition_groups._divide_by_magnitude(weights, 2)[3:]).tolist() == [50, 50]
