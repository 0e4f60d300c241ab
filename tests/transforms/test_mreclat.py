import random
from decimal import Decimal

import apache_beam as beam
import numpy as np
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms.window import FixedWindows
from apache_beam.typehints.schemas import named_fields_from_element_type

from tests import oracle
from tests.oracle import SHOP, frequent, random_baskets, selected
from tests.running import as_counts, collect, write_baskets
from transforms import Apriori, AssociationRules, Block, CountItems, MREclat, ReadBaskets, UserError
from transforms.counting import item_counts, layout, pair_counts
from transforms.eclat import eclat_per_group, weighing
from transforms.kernels.families import expand


def mine(baskets, **options):
    return as_counts(collect(lambda p: p | beam.Create(baskets) | MREclat(**options)))


@pytest.mark.parametrize("seed", range(32))
def test_equals_brute_force(seed, tmp_path):
    baskets, min_count = random_baskets(seed)
    rng = random.Random(seed)
    min_length, max_length = rng.choice([(1, None), (1, None), (1, 2), (2, 3), (3, None), (4, 5)])
    path = write_baskets(tmp_path / "in.dat", baskets)
    read = ReadBaskets(path, block_bytes=rng.choice([500, 5000, 1 << 20]))
    mined = MREclat(
        min_count=min_count,
        min_length=min_length,
        max_length=max_length,
        groups=rng.choice([None, 1, 3, 16, 200]),
        balance=rng.choice(["cost", "paper"]),
    )
    rows = collect(lambda p: p | read | mined, workers=rng.randint(1, 3))
    assert as_counts(rows) == frequent(baskets, min_count, min_length, max_length)
    assert all(row.support == row.count / len(baskets) for row in rows)


@pytest.mark.parametrize("groups", [1, 7])
def test_more_items_than_the_pair_table_holds(groups):
    rng = random.Random(1)
    baskets = [[(start + step) % 3000 for step in rng.sample(range(6), 4)] for start in [*range(3000)] * 3]
    baskets = [[*map(str, basket), *(["all"] if rng.random() < 0.5 else [])] for basket in baskets]
    assert mine([Block.of(baskets)], min_count=3, groups=groups) == frequent(baskets, 3)


def test_more_items_than_sixteen_bits_number():
    baskets = [[str(start), str(start + 1), str(start + 2)] for start in range(40_000)]
    assert mine([Block.of(baskets)], min_count=1, min_length=3) == frequent(baskets, 1, 3)


@pytest.mark.parametrize("unsieved", [0, 150])
@pytest.mark.parametrize("min_count", [1, 4, 10_000])
def test_sieving_many_names_changes_nothing(min_count, unsieved, tmp_path, monkeypatch):
    monkeypatch.setattr(item_counts, "MOST_NAMES_UNSIEVED", unsieved)
    baskets, _ = random_baskets(2)
    read = ReadBaskets(write_baskets(tmp_path / "in.dat", baskets), block_bytes=2000)
    rows = collect(lambda p: p | read | MREclat(min_count=min_count, max_length=2), workers=3)
    assert as_counts(rows) == frequent(baskets, min_count, 1, 2)
    assert all(row.support == row.count / len(baskets) for row in rows)


@pytest.mark.parametrize("late", [[], ["late"]])
def test_a_second_round_counts_items_only_if_one_is_in_doubt(late, monkeypatch):
    monkeypatch.setattr(item_counts, "MOST_NAMES_UNSIEVED", 50)
    baskets = [[f"rare{tid}", f"common{tid % 5}", *(late if tid > 500 else [])] for tid in range(600)]
    blocks, rounds = [Block.of(baskets[start : start + 100]) for start in range(0, 600, 100)], []
    sieve_of = item_counts._sieve_of
    monkeypatch.setattr(item_counts, "_sieve_of", lambda earlier: rounds.append(2) or sieve_of(earlier))
    rows = collect(lambda p: p | beam.Create(blocks, reshuffle=False) | MREclat(min_count=15), workers=1)
    assert as_counts(rows) == frequent(baskets, 15)
    assert bool(rounds) == bool(late)


@pytest.mark.parametrize("tabled", [6, 2048])
@pytest.mark.parametrize("options", [{}, {"groups": 7}, {"target": "closed"}, {"target": "generators"}])
def test_a_plan_from_sampled_pairs_loses_no_class(options, tabled, monkeypatch):
    """The sample is the first rows of a block, and never sees the pairs that are planted in the last."""
    monkeypatch.setattr(layout, "MOST_TABLED_ITEMS", tabled)
    monkeypatch.setattr(pair_counts, "LEAST_SAMPLED_BASKETS", 1)
    monkeypatch.setattr(pair_counts, "LEAST_SAMPLED_COUNT", 1)
    rng = random.Random(5)
    baskets = [[*{f"i{int(rng.paretovariate(0.4)) % 150}" for _ in range(4)}] for _ in range(1500)]
    baskets += [[f"i{100 + shift}", f"x{shift}", f"y{shift}"] for shift in range(9) for _ in range(8)]
    expected = selected(baskets, min_count=8, target=options.get("target", "all"))
    assert mine([Block.of(baskets)], min_count=8, max_results=2 * len(frequent(baskets, 8)), **options) == expected


@pytest.mark.parametrize("options", [{}, {"target": "closed"}, {"groups": 9}])
@pytest.mark.parametrize("miner", [MREclat, Apriori])
def test_more_dense_items_than_the_table_of_pairs_holds(miner, options, monkeypatch):
    monkeypatch.setattr(layout, "MOST_TABLED_ITEMS", 7)
    rng = random.Random(4)
    shares = {f"i{item}": 0.01 + item / 300 for item in range(50)}
    baskets = [[item for item, share in shares.items() if rng.random() < share] for _ in range(1500)]
    blocks = [Block.of(baskets[:700]), Block.of(baskets[700:])]
    rows = collect(lambda p: p | beam.Create(blocks) | miner(min_count=3, **options), workers=3)
    assert as_counts(rows) == selected(baskets, min_count=3, target=options.get("target", "all"))


@pytest.mark.parametrize("target", ["all", "closed", "maximal", "generators"])
def test_heavy_pairs_that_groups_share_equal_brute_force(target, monkeypatch):
    cuts, tasks_of = [], weighing.tasks_of
    monkeypatch.setattr(weighing, "_SET_UPS_PER_SHARE", 0)
    monkeypatch.setattr(weighing, "tasks_of", lambda *given: cuts.append(tasks_of(*given)) or cuts[-1])
    rng = random.Random(6)
    baskets = [[f"i{item}" for item in range(10) if rng.random() < 0.45 + item / 16] for _ in range(200)]
    assert mine([Block.of(baskets)], min_count=3, groups=9, target=target) == selected(baskets, 3, target)
    assert cuts[-1][1]["shares"].max() == 9


def test_rows_have_a_schema():
    rows = beam.Pipeline("FnApiRunner") | beam.Create(SHOP) | MREclat(min_count=2)
    assert [name for name, _ in named_fields_from_element_type(rows.element_type)] == ["items", "count", "support"]


def test_rows_survive_a_shuffle():
    rows = collect(lambda p: p | beam.Create(SHOP) | MREclat(min_count=2) | beam.Reshuffle())
    assert as_counts(rows) == frequent(SHOP, 2)


@pytest.mark.parametrize("share", [0.07, "0.07", "7%", Decimal("0.07"), np.float64(0.07), 0.0601])
def test_support_is_exact_and_rounds_up(share):
    baskets = [["a"]] * 7 + [["b"]] * 6 + [[]] * 87
    assert mine([Block.of(baskets)], min_support=share) == {("a",): 7}


def test_items_become_clean_text():
    baskets = [[17, " the\u0301", None, "007"], (17.0, "thé ", float("nan"), "", 7), {"17", 2.5}, None, []]
    rows = collect(lambda p: p | beam.Create(baskets) | MREclat(min_count=1, max_length=1))
    assert as_counts(rows) == {("17",): 3, ("thé",): 2, ("007",): 1, ("7",): 1, ("2.5",): 1}
    assert max(row.support for row in rows) == 3 / 4


def test_no_baskets_give_no_itemsets():
    assert mine([], min_support=0.5) == {}


@pytest.mark.parametrize("basket", ["milk", b"milk", 7, {"milk": 1}, ["a", ["b"]], ["a", ("b",)]])
def test_refuses_what_is_no_basket(basket):
    with pytest.raises(UserError, match="must be"):
        mine([basket], min_count=1)


def test_refuses_to_pool_keyed_baskets():
    with pytest.raises(UserError, match=r"\(key, basket\) pairs"):
        mine([("UK", ["a", "b"]), ("FR", ["a"])], min_count=1)


def test_a_row_is_a_basket_only_if_it_has_one_list():
    def mine_rows(row_of):
        return as_counts(collect(lambda p: p | beam.Create(SHOP) | beam.Map(row_of) | MREclat(min_count=2)))

    assert mine_rows(lambda basket: beam.Row(order=1, items=basket, shop="x")) == frequent(SHOP, 2)
    with pytest.raises(UserError, match="ToBaskets"):
        mine_rows(lambda basket: beam.Row(order="1", item=basket[0]))


@pytest.mark.parametrize("options", [{}, {"target": "generators", "top_k": 5}, {"require_item": ["coke"]}])
@pytest.mark.parametrize("miner", [MREclat, Apriori])
def test_passes_beams_check_of_types(miner, options):
    with beam.Pipeline("FnApiRunner", argv=["--runtime_type_check"]) as pipeline:
        rows = pipeline | beam.Create(SHOP) | miner(min_count=2, max_length=3, **options)
        wanted = selected(SHOP, 2, max_length=3, **options)
        assert_that(rows | beam.Map(lambda row: (tuple(row.items), row.count)), equal_to([*wanted.items()]))
        rules = pipeline | "Again" >> beam.Create(SHOP) | "Every" >> miner(min_count=2, max_length=3)
        longest = 2 if options else 1
        rules |= AssociationRules(min_confidence=0.6, max_consequent_length=longest)
        assert_that(
            rules | beam.combiners.Count.Globally(),
            equal_to([len(oracle.rules(SHOP, 2, 0.6, 3, max_consequent_length=longest))]),
            label="Rules",
        )


def test_the_limit_holds_for_all_groups_together(monkeypatch):
    listed = []
    monkeypatch.setattr(
        eclat_per_group, "expand", lambda *given: (listed.append(len(found[1])) or found for found in expand(*given))
    )
    baskets, _ = random_baskets(1)
    assert len(frequent(baskets, 1, 3)) > 5000
    with pytest.raises(UserError, match="max_results"):
        mine([Block.of(baskets)], min_count=1, min_length=3, groups=32, max_results=2500)
    assert 0 < sum(listed) <= 2500


def test_a_step_refuses_windows_at_construction():
    windowed = beam.Pipeline("FnApiRunner") | beam.Create(SHOP) | beam.WindowInto(FixedWindows(60))
    with pytest.raises(UserError, match="windowed"):
        windowed | CountItems(min_count=1)


def test_refuses_a_mistyped_option_at_construction():
    with pytest.raises(UserError, match="Did you mean --max_length"):
        MREclat(min_count=1, max_lenght=2)


def test_the_limit_is_on_the_total_and_inclusive():
    baskets, min_count = random_baskets(1)
    total = len(frequent(baskets, min_count))
    assert len(mine([Block.of(baskets)], min_count=min_count, groups=4, max_results=total)) == total
    with pytest.raises(UserError, match="max_results"):
        mine([Block.of(baskets)], min_count=min_count, groups=4, max_results=total - 1)


def test_refuses_an_endless_result_that_has_no_perfect_extensions():
    all_but_one = [[item for item in range(200) if item != missing] for missing in range(200)]
    with pytest.raises(UserError, match="max_results"):
        mine(all_but_one, min_count=1)


def test_long_itemsets_are_found_without_the_short():
    wide = [f"w{item:02}" for item in range(50)]
    assert len(mine([wide], min_count=1, min_length=49)) == 51
