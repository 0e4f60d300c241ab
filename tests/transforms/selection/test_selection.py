"""Targets, top k and required items, in every combination."""

import random
from collections import Counter
from itertools import combinations, islice

import apache_beam as beam
import pytest

from tests import oracle
from tests.running import as_counts, collect, itemsets_in, summary_of, write_baskets
from transforms import Apriori, Block, EclatPerGroup, MREclat, UserError
from transforms.counting import item_counts
from transforms.selection import top_trials

WIDE = [f"w{item:02}" for item in range(40)]


def mine(baskets, miner=MREclat, workers=2, **options):
    blocks = [Block.of(baskets[::2]), Block.of(baskets[1::2])]
    return as_counts(collect(lambda p: p | beam.Create(blocks) | miner(**options), workers))


def random_selection(seed):
    rng = random.Random(seed)
    baskets, min_count = oracle.random_baskets(seed)
    baskets = baskets[: rng.choice([30, 300, 3000])]
    # Items that imply others, and one that is always alone.
    baskets = [[*basket, "twin"] if "i1" in basket else basket for basket in baskets] + [["alone"]] * 4
    common = [item for item, _ in Counter(item for basket in baskets for item in basket).most_common(6)]
    target = ["all", "closed", "maximal", "generators"][seed // 4 % 4]
    top_k = rng.choice([None, None, 1, 7, 60, 900])
    min_length, max_length = rng.choice([(1, None), (1, None), (1, 1), (1, 2), (2, 3), (3, None)])
    return baskets, {
        "min_count": None if top_k and target != "maximal" and rng.random() < 0.5 else 1 + min_count // 3,
        "target": target,
        "top_k": top_k,
        "min_length": min_length,
        "max_length": max_length,
        "require_item": rng.sample(common, rng.choice([0, 0, 0, 1, 2])),
    }


@pytest.mark.parametrize("seed", range(48))
def test_equals_brute_force(seed):
    baskets, options = random_selection(seed)
    rng = random.Random(-seed)
    grouping = {"groups": rng.choice([None, 1, 5, 40]), "balance": rng.choice(["cost", "cost", "paper"])}
    found = mine(baskets, rng.choice([MREclat, MREclat, Apriori]), rng.randint(1, 4), **options, **grouping)
    assert found == oracle.selected(baskets, **options)


@pytest.mark.parametrize("seed", range(100, 116, 2))
def test_the_summary_counts_what_is_written(seed, command, tmp_path):
    baskets, options = random_selection(seed)
    write_baskets(tmp_path / "in.dat", baskets)
    wanted = oracle.selected(baskets, **options)
    flags = " ".join(
        f"--{name} {' '.join(value) if name == 'require_item' else value}" for name, value in options.items() if value
    )
    command(f"mreclat --input in.dat {flags} --output out")
    command(f"mreclat --input in.dat {flags} --output counted --count_only")
    assert itemsets_in(tmp_path / "out") == wanted
    for summary in map(summary_of, (tmp_path / "out", tmp_path / "counted")):
        assert summary["itemsets_by_length"] == Counter(str(len(items)) for items in wanted)
        assert summary["baskets"] == len(baskets)
        if len(wanted) == options["top_k"]:
            assert summary["min_count"] == min(wanted.values())


@pytest.mark.parametrize("target", ["closed", "maximal"])
def test_a_wide_basket_is_one_itemset(target):
    assert mine([WIDE], min_count=1, target=target) == {tuple(WIDE): 1}


def test_a_wide_baskets_generators_are_its_items():
    assert mine([WIDE], min_count=1, target="generators") == {(item,): 1 for item in WIDE}


@pytest.mark.parametrize("length", [2, 20])
def test_top_k_among_trillions_of_ties(length):
    wanted = dict.fromkeys(islice(combinations(WIDE, length), 50), 1)
    assert mine([WIDE[::-1]], top_k=50, min_length=length) == wanted


@pytest.mark.parametrize(
    "options", [{}, {"min_length": 3}, {"target": "closed"}, {"target": "generators"}, {"require_item": ["0"]}]
)
def test_top_k_among_thousands_of_items(options):
    rng = random.Random(1)
    baskets = [[*map(str, rng.sample(range(9), 3) + rng.sample(range(9, 9000), 3))] for _ in range(3000)]
    assert mine(baskets, top_k=100, **options) == oracle.selected(baskets, top_k=100, **options)


@pytest.mark.parametrize("top_k", [3, 400, 5000])
@pytest.mark.parametrize("options", [{}, {"target": "closed"}, {"require_item": ["0"], "max_length": 3}])
def test_top_k_among_sieved_items(top_k, options, monkeypatch):
    monkeypatch.setattr(item_counts, "MOST_NAMES_UNSIEVED", -1)
    monkeypatch.setattr(item_counts, "FULLEST_BUCKETS", 8)
    rng = random.Random(2)
    baskets = [[str(int(rng.paretovariate(0.4)) - 1) for _ in range(4)] for _ in range(1500)]
    assert mine(baskets, top_k=top_k, **options) == oracle.selected(baskets, top_k=top_k, **options)


@pytest.mark.parametrize("margin", [0.05, 20])
@pytest.mark.parametrize("groups", [1, 7])
def test_top_k_recovers_from_a_poor_guess(margin, groups, monkeypatch):
    monkeypatch.setattr(top_trials, "_MARGIN", margin)
    rng = random.Random(3)
    baskets = [[f"i{item}" for item in range(14) if rng.random() < 0.3 + item / 30] for _ in range(200)]
    assert mine(baskets, top_k=2000, groups=groups) == oracle.selected(baskets, top_k=2000)


def test_a_required_item_that_is_rare_or_unknown_leaves_nothing():
    assert mine(oracle.SHOP, min_count=2, require_item="pizza") == mine(oracle.SHOP, top_k=3, require_item="x") == {}


def test_maximal_needs_a_threshold():
    with pytest.raises(UserError, match="--target maximal needs --min_support"):
        MREclat(top_k=5, target="maximal")


def test_one_step_alone_refuses_a_target():
    with pytest.raises(UserError, match="Give them to MREclat"):
        EclatPerGroup(target="closed")
