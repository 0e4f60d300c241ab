"""A tiny memory budget forces each route for large data. All of them equal brute force."""

import random

import pytest

from tests import oracle
from tests.running import as_counts, collect, itemsets_in, rule_counts, summary_of, table_in, write_baskets
from transforms import Apriori, MREclat, ReadBaskets
from transforms.sampling import proposals, sample

N = 12_000


def seasonal(seed):
    """Sorted by time: each third has patterns of its own. Items are dense or sparse, and one implies another."""
    rng, baskets = random.Random(seed), []
    for _ in range(3):
        patterns = [rng.sample(range(25), rng.randint(2, 4)) for _ in range(5)]
        for _ in range(N // 3):
            items = {item for item in rng.choice(patterns) if rng.random() < 0.9} | {rng.randrange(40)}
            baskets.append([f"i{item}" for item in items] + ["with1"] * (1 in items) + ["common"] * rng.randint(0, 1))
    return baskets


@pytest.fixture
def mined(command, tmp_path):
    def run(baskets, options, name="mreclat"):
        for part in range(4):
            write_baskets(tmp_path / "in" / f"{part}.dat", baskets[part * len(baskets) // 4 :][: len(baskets) // 4])
        command(f"{name} --input in --memory 64K {options} --output out")
        return itemsets_in(tmp_path / "out"), summary_of(tmp_path / "out")

    return run


def flags_of(options):
    return " ".join(f"--{name} {value[0] if name == 'require_item' else value}" for name, value in options.items())


SELECTIONS = [
    {"min_count": 400},
    {"min_count": 400, "min_length": 2, "max_length": 2},
    {"min_count": 400, "target": "closed", "max_length": 3},
    {"min_count": 400, "target": "maximal"},
    {"min_count": 400, "target": "generators", "min_length": 2},
    {"min_count": 330, "target": "generators", "require_item": ["common"]},
    {"min_count": 330, "target": "closed", "require_item": ["common"]},
    {"top_k": 60},
    {"top_k": 20, "min_length": 3},
    {"top_k": 50, "target": "closed"},
    {"top_k": 50, "target": "generators"},
    {"top_k": 5, "target": "maximal", "min_count": 400},
]


@pytest.mark.parametrize(("seed", "options"), list(enumerate(SELECTIONS)))
def test_a_sample_serves_every_selection(seed, options, mined):
    baskets = seasonal(seed)
    found, summary = mined(baskets, flags_of(options))
    assert found == oracle.selected(baskets, **options)
    assert (summary["route"], summary["baskets"], summary["itemsets"]) == ("sample", N, len(found))


@pytest.mark.parametrize("name", ["mreclat", "apriori"])
def test_a_pattern_that_is_only_in_the_last_file_and_just_on_the_threshold(name, mined, tmp_path):
    baskets = seasonal(1)[:-799] + [["x", "y", "z"]] * 400 + [["x", "y", "w"]] * 399
    found, summary = mined(baskets, "--min_count 400 --min_confidence 0.5 --max_length 4", name)
    assert found == oracle.frequent(baskets, 400, max_length=4)
    assert (found["x", "y", "z"], summary["route"]) == (400, "sample")
    assert rule_counts(table_in(tmp_path / "out", "rules")) == oracle.rules(baskets, 400, 0.5, max_length=4)


@pytest.mark.parametrize("options", [{"min_count": 400}, {"min_count": 400, "target": "maximal"}, {"top_k": 60}])
def test_a_sample_that_misses_is_found_out(options, mined, monkeypatch):
    monkeypatch.setattr(sample, "lowered", lambda expected: max(1, int(1.5 * expected)))
    baskets = seasonal(2)
    found, summary = mined(baskets, flags_of(options))
    assert found == oracle.selected(baskets, **options)
    assert (summary["route"], summary["sample"]["is_complete"]) == ("direct", False)
    assert summary["sample"]["proposals"] > 0


def test_a_sample_that_proposes_too_much_is_given_up(mined, monkeypatch):
    monkeypatch.setattr(proposals, "_PROPOSALS", (1, 50))
    baskets = seasonal(3)
    found, summary = mined(baskets, "--min_count 400")
    assert found == oracle.frequent(baskets, 400)
    assert summary["sample"] == {"share": pytest.approx(1 / 3), "is_complete": False}


@pytest.mark.parametrize("target", ["all", "closed", "generators"])
def test_a_low_count_takes_many_small_groups_that_spill(target, mined):
    baskets = [[*basket, f"r{number % 150}", f"s{number % 400}"] for number, basket in enumerate(seasonal(4))]
    found, summary = mined(baskets, f"--min_count 20 --target {target}")
    assert found == oracle.selected(baskets, min_count=20, target=target)
    assert (summary["route"], "sample" in summary) == ("direct", False)
    assert len(summary["groups"]) > 2


@pytest.mark.parametrize("miner", [MREclat, Apriori])
def test_a_users_own_pipeline_takes_the_same_route(miner, tmp_path, monkeypatch):
    verified, verify = [], proposals.Proposals.verified
    monkeypatch.setattr(proposals.Proposals, "verified", lambda *given: verified.append(verify(*given)) or verified[-1])
    baskets = seasonal(5)
    read = ReadBaskets(write_baskets(tmp_path / "in.dat", baskets), block_bytes=20_000)
    rows = collect(lambda p: p | read | miner(min_count=400, max_length=4, memory="64K"), workers=3)
    assert as_counts(rows) == oracle.frequent(baskets, 400, max_length=4)
    assert sum(map(len, verified[0])) == len(rows)


def test_the_lowered_threshold_is_missed_no_more_often_than_stated():
    from scipy.stats import binom

    for count, share in [(300, 1 / 3), (10_000, 1 / 16), (100_000, 1 / 100)]:
        assert binom.cdf(sample.lowered(count * share) - 1, count, share) <= sample.MISS_CHANCE


def test_a_sample_that_is_flushed_within_a_bundle(mined, monkeypatch):
    monkeypatch.setattr(sample, "_CELLS_PER_BLOCK", 40)
    found, summary = mined(baskets := seasonal(6), "--min_count 400 --direct_num_workers 1")
    assert (found, summary["route"]) == (oracle.frequent(baskets, 400), "sample")
