"""What follows mining, for a result that has segments, and labels and values from a long table."""

import csv
import random
from collections import Counter
from fractions import Fraction

import pandas as pd
import pytest

from pipelines import count, load, mine
from tests import oracle
from tests.segmented import itemsets_by_shop, rules_by_shop, rules_of, shops, tenth_of, write_lines
from transforms import UserError

LONG = {"basket_column": "order", "item_column": "item"}
BEFORE = shops(1)
LATER = {shop: own for shop, own in shops(2).items() if shop != "s3"} | {"new": [["a", "b"]]}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shops")
    return write_lines(folder / "before.csv", BEFORE), write_lines(folder / "later.csv", LATER)


@pytest.fixture(scope="module")
def mined(files):
    return mine(files[0], **LONG, segment_column="shop", min_support=0.1, min_confidence=0.6)


def count_in(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def test_a_segment_is_a_result_of_its_own(mined):
    alone, part = mine(BEFORE["007"], min_support=0.1, min_confidence=0.6), mined.segment("007")
    assert part.itemsets.equals(alone.itemsets)
    assert part.rules.equals(alone.rules)
    assert repr(alone).endswith(repr(part))
    assert part.suggest(["a"], fill="popular") == alone.suggest(["a"], fill="popular")
    with pytest.raises(UserError, match=r'no segment "bigg".*"big"'):
        mined.segment("bigg")
    with pytest.raises(UserError, match=r"result\.segment"):
        mined.recommend(["a"])


def test_rules_are_derived_within_each_segment(mined):
    derived = mined.derive_rules(min_confidence=0.5, min_lift=1.1, max_consequent_length=2, require_item="a")
    expected = rules_by_shop(BEFORE, 0.5, min_lift=1.1, max_consequent_length=2)
    expected = {rule: counts for rule, counts in expected.items() if "a" in rule[1] + rule[2]}
    assert rules_of(derived.to_arrow("rules").to_pylist()) == expected
    assert +Counter(dict(derived.segments[["segment", "rules"]].values)) == Counter(rule[0] for rule in expected)
    stricter = mined.derive_rules(min_confidence=0.6, min_support=0.5)
    assert {*rules_of(stricter.to_arrow("rules").to_pylist())} == {
        rule for rule, (both, *_) in rules_by_shop(BEFORE, 0.6).items() if 2 * both >= len(BEFORE[rule[0]])
    }
    with pytest.raises(UserError, match='segment "big" was mined at a count of 40'):
        mined.derive_rules(min_confidence=0.6, min_count=20)


def test_a_basket_meets_only_its_own_segments_rules(mined, files):
    found = mined.recommend(files[1], 3, **LONG, fill="popular")
    evaluation = mined.evaluate(files[1], 3, **LONG).evaluation
    hits = 0
    for shop, baskets in LATER.items():
        own = found[found["segment"] == shop].drop(columns="segment")
        if shop not in BEFORE:
            assert own.empty
            continue
        alone = mined.segment(shop).recommend(
            {str(order): basket for order, basket in enumerate(baskets)}, 3, fill="popular"
        )
        assert own.to_dict("records") == alone.sort_values(["basket", "rank"]).to_dict("records")
        rules = oracle.rules(BEFORE[shop], tenth_of(BEFORE[shop]), 0.6)
        for basket in filter(lambda basket: len(basket) > 1, baskets):
            lists = {item: oracle.recommendations(rules, len(BEFORE[shop]), {*basket} - {item}, 3) for item in basket}
            hits += sum(item in dict(best) for item, best in lists.items())
    assert sum(evaluation["hits_by_rank"]) == hits


def test_each_row_is_scored_in_its_own_segment(mined, files):
    scored = mined.score(files[1], **LONG)
    assert {(row.segment, tuple(row.items)): (row.count, row.saved_count) for row in scored.itemsets.itertuples()} == {
        (shop, items): (count_in(LATER.get(shop, []), items), saved)
        for (shop, items), saved in itemsets_by_shop(BEFORE).items()
    }
    assert scored.segment("big").rules["lift"].equals(mined.segment("big").score(LATER["big"]).rules["lift"])
    assert scored.segment("s3").itemsets["support"].isna().all()
    assert dict(scored.segments[["segment", "baskets"]].values) == {"s3": 0} | {
        shop: len(own) for shop, own in LATER.items()
    }


def test_a_plain_result_is_scored_in_every_period():
    carts = pd.DataFrame({"items": BEFORE["big"], "day": pd.date_range("2024-01-01", periods=400, freq="6h")})
    result = mine(BEFORE["big"], min_support=0.1, min_confidence=0.6)
    scored = result.score(carts, period_column="day", period="month")
    assert list(scored.segments["rules"]) == [len(result.rules)] * 4
    for month, own in carts.groupby(carts["day"].dt.strftime("%Y-%m")):
        columns = ["antecedent", "consequent", "count", "lift", "p_value", "saved_lift"]
        assert scored.segment(month).rules[columns].equals(result.score(own["items"]).rules[columns])


def test_kept_rows_and_exports_have_their_segment(mined, command, tmp_path):
    strong = mined.rules.query("lift > 1.5 and segment != 'big'")
    mined.keep(strong).save("out")
    assert load("out").rules.equals(strong.reset_index(drop=True))
    assert load("out").segments["rules"].sum() == len(strong)
    command("export --input out --output rules.csv")
    command("export --input out --output all.xlsx")
    with (tmp_path / "rules.csv").open(encoding="utf-8-sig") as stream:
        assert [row["segment"] for row in csv.DictReader(stream)] == sorted(strong["segment"])


@pytest.mark.parametrize("options", [{}, {"groups": 2}], ids=["core", "graph"])
def test_an_item_gets_its_commonest_label(options):
    rows = [(1, "a", "Mug"), (2, "A", "Cup"), (3, "A", "Cup"), (1, "b", "Tea"), (2, "b", "Jam"), (3, "b", None)]
    rows += [(4, "b", ""), (5, "b", " "), (1, "c", None), (2, "c", None), (1, "rare", "Rare"), (9, "a", "Mug")]
    lines = pd.DataFrame(rows, columns=["order", "item", "name"])
    settings = LONG | options | {"min_count": 2, "ignore_case": True, "where": "order<9"}
    result = mine(lines, **settings, label_column="name")
    assert result.summary["labels"] == {"a": "Cup", "b": "Jam"}
    assert result.itemsets.equals(mine(lines, **settings).itemsets)
    assert "Cup, Jam" in repr(result)


@pytest.mark.parametrize(("seed", "segments"), [(0, {}), (1, {}), (2, {"segment_column": "shop"})])
def test_value_equals_brute_force(seed, segments):
    rng, items = random.Random(seed), [f"i{item}" for item in range(8 if seed else 150)]
    rows = [
        (
            rng.choice("ns"),
            rng.randrange(150),
            rng.choice([*items, None]),
            rng.randint(-2, 9),
            rng.choice(["0.1", "2.55", ""]),
        )
        for _ in range(900)
    ]
    lines = pd.DataFrame(rows, columns=["shop", "order", "item", "n", "price"])
    result = mine(lines, **LONG, min_count=2, max_length=3, min_confidence=0.5)
    scored = result.score(lines, **LONG, **segments, value_column=["n", "price"])
    baskets = {}
    for shop, order, item, n, price in rows:
        basket = baskets.setdefault((shop if segments else None, order), Counter())
        basket.update({item: n * Fraction(price or 0)})
    for row in [*scored.to_arrow("itemsets").to_pylist(), *scored.to_arrow("rules").to_pylist()]:
        held = row.get("items") or row["antecedent"] + row["consequent"]
        own = [basket for (shop, _), basket in baskets.items() if shop == row.get("segment") and {*held} <= {*basket}]
        assert (row["count"], row["value"]) == (len(own), float(sum(basket[item] for basket in own for item in held)))


@pytest.mark.parametrize(
    ("amount", "message"), [("free", 'holds "free", but `value_column` needs a number'), ("1e13", "above 1e")]
)
def test_an_amount_that_cannot_be_summed_is_refused(amount, message):
    with pytest.raises(UserError, match=message):
        count(pd.DataFrame({"order": [1], "item": ["a"], "n": [amount]}), [["a"]], **LONG, value_column="n")
