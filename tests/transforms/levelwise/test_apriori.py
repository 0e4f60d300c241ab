import random

import apache_beam as beam
import pytest

from tests.oracle import SHOP, frequent, random_baskets
from tests.running import as_counts, collect, itemsets_in, summary_of, write_baskets
from transforms import Apriori, Block, CountItems, CountPairs, MREclat, RankItems, ReadBaskets, apriori
from transforms.levelwise import levels
from transforms.levelwise.levels import CountCandidates, JoinAndPrune, Level
from transforms.options import Selection
from transforms.runtime.elements import apart


def steps_of(baskets, min_count):
    """The first three levels, composed by hand, as sets of sorted items."""

    def spelled(name):
        def spell(element, vocabulary):
            if name == "L1":
                return [(name, (item,)) for item in vocabulary.names.to_pylist()]
            lines = element.runs.itemsets(0, element.runs.itemset_count) if element.runs.itemset_count else []
            return [(name, tuple(sorted(vocabulary.names.take(line).to_pylist()))) for line in lines]

        return spell

    def build(pipeline):
        blocks = pipeline | "Baskets" >> beam.Create([Block.of(baskets[at::3]) for at in range(3)])
        vocabulary = blocks | CountItems(min_count=min_count)
        ranked = blocks | RankItems(vocabulary)
        pairs = ranked | CountPairs(vocabulary) | beam.Map(lambda counts: Level.of_pairs(counts))
        candidates = pipeline | "Shards" >> beam.Create(range(3)) | JoinAndPrune(pairs, Selection())
        triples, _ = ranked | CountCandidates(candidates, vocabulary)
        steps = {"L1": vocabulary, "L2": pairs, "C3": candidates, "L3": triples}
        names = beam.pvalue.AsSingleton(vocabulary)
        return [
            apart(step, name) | name >> beam.FlatMap(spelled(name), names) for name, step in steps.items()
        ] | beam.Flatten()

    found = collect(build, workers=3)
    return {name: sorted(items for step, items in found if step == name) for name in ("L1", "L2", "C3", "L3")}


def test_the_papers_example_level_by_level(command, tmp_path):
    assert steps_of(SHOP, 2) == {
        "L1": [("beer",), ("chicken",), ("coke",), ("cracker",)],
        "L2": [("beer", "coke"), ("beer", "cracker"), ("chicken", "coke"), ("coke", "cracker")],
        "C3": [("beer", "coke", "cracker")],
        "L3": [],
    }
    write_baskets(tmp_path / "in.dat", SHOP)
    command("apriori --input in.dat --min_support 33% --output out")
    assert summary_of(tmp_path / "out")["levels"] == [
        {"length": 2, "candidates": 6, "frequent": 4},
        {"length": 3, "candidates": 1, "frequent": 0},
    ]


def test_candidates_are_the_sets_whose_subsets_are_all_frequent():
    baskets, min_count = random_baskets(3)
    steps = steps_of(baskets, min_count)
    pairs = set(steps["L2"])
    assert steps["C3"] == sorted((a, b, c) for a, b in pairs for (c,) in steps["L1"] if {(a, c), (b, c)} <= pairs)
    assert steps["L3"] == sorted(frequent(baskets, min_count, 3, 3))
    assert len(steps["C3"]) > len(steps["L3"]) > 0


@pytest.mark.parametrize("seed", range(100, 112))
def test_equals_mreclat_and_brute_force(seed, tmp_path):
    baskets, min_count = random_baskets(seed)
    rng = random.Random(seed)
    min_length, max_length = rng.choice([(1, None), (1, 10), (1, 2), (2, 3), (3, 5), (1, 1)])
    options = {"min_count": min_count, "min_length": min_length, "max_length": max_length}
    read = ReadBaskets(write_baskets(tmp_path / "in.dat", baskets), block_bytes=rng.choice([500, 1 << 20]))
    rows = collect(lambda p: p | read | Apriori(**options), workers=rng.randint(1, 3))
    assert as_counts(rows) == frequent(baskets, min_count, min_length, max_length)
    assert sorted(rows) == sorted(collect(lambda p: p | beam.Create([Block.of(baskets)]) | MREclat(**options)))


def test_many_blocks_in_one_bundle(monkeypatch, tmp_path):
    monkeypatch.setattr("transforms.counting.ranking._ENOUGH_BASKETS", 1)
    monkeypatch.setattr(apriori, "_ENOUGH_BASKETS", 100)
    baskets, min_count = random_baskets(2)
    read = ReadBaskets(write_baskets(tmp_path / "in.dat", baskets), block_bytes=700)
    rows = collect(lambda p: p | read | Apriori(min_count=min_count, max_length=5))
    assert as_counts(rows) == frequent(baskets, min_count, 1, 5)


@pytest.mark.parametrize(
    ("limit", "value", "length"), [("DEEPEST_LEVEL", 4, 5), ("MOST_CANDIDATE_ITEMS", 10, 3), ("DEEPEST_LEVEL", 9, None)]
)
def test_what_outlives_the_levels_goes_to_eclat(limit, value, length, command, tmp_path, monkeypatch):
    monkeypatch.setattr(levels, limit, value)
    baskets = [list("abcdefgh"), list("abcdefgi"), list("bcdefghi"), list("ab")]
    write_baskets(tmp_path / "in.dat", baskets)
    outcome = command("apriori --input in.dat --min_count 2 --output out")
    assert itemsets_in(tmp_path / "out") == frequent(baskets, 2)
    assert summary_of(tmp_path / "out")["eclat_from_length"] == length
    assert summary_of(tmp_path / "out")["itemsets"] == len(frequent(baskets, 2))
    assert ("over to Eclat" in outcome.stdout) == bool(length)


def test_is_complete_past_twenty_levels(command, tmp_path):
    write_baskets(tmp_path / "in.dat", [list("abcdefghijklmnopqrstuv")])
    command("apriori --input in.dat --min_count 1 --min_length 20 --output out")
    assert len(itemsets_in(tmp_path / "out")) == 231 + 22 + 1
    assert summary_of(tmp_path / "out")["eclat_from_length"] == 21


def test_a_wide_basket_is_counted_or_refused(command, tmp_path):
    write_baskets(tmp_path / "in.dat", [[f"w{item}" for item in range(40)]])
    assert command("apriori --input in.dat --min_count 1 --count_only").stdout.startswith(f"{2**40 - 1:,} itemsets")
    assert "--max_results" in command("apriori --input in.dat --min_count 1", status=2).stderr
