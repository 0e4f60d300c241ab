import math
import random

import pytest
from scipy.stats import fisher_exact

from pipelines import UserError, count, load, mine
from tests import oracle
from tests.running import as_counts, rule_counts, summary_of, write_baskets
from transforms.scoring import score as scoring


def holding(baskets, items):
    return sum(set(items) <= set(basket) for basket in baskets)


def split_in_time(seed):
    """Baskets to mine, and later ones in which an item is no longer sold and another is new."""
    baskets, min_count = oracle.random_baskets(seed)
    gone = baskets[0][0]
    later = [[item if item != gone else "new" for item in basket] for basket in baskets[len(baskets) // 2 :][:80]]
    return baskets[:120], later, max(2, min_count // 10)


@pytest.mark.parametrize("seed", range(4))
def test_scores_equal_brute_force(seed, monkeypatch):
    monkeypatch.setattr(scoring, "_ROWS_PER_BATCH", 37)
    earlier, later, min_count = split_in_time(seed)
    options = {"min_confidence": 0.3, "max_length": 3, "max_consequent_length": 1 + seed % 2}
    scored = mine(earlier, min_count=min_count, measure="phi", **options).score(later)

    itemsets = {tuple(row.items): (row.count, row.saved_count) for row in scored.itemsets.itertuples()}
    frequent = oracle.frequent(earlier, min_count, max_length=3)
    assert itemsets == {items: (holding(later, items), saved) for items, saved in frequent.items()}
    assert len(itemsets) == len(scored.itemsets) == sum(scored.summary["itemsets_by_length"].values())

    rules, rows = oracle.rules(earlier, min_count, **options), scored.rules.to_dict("records")
    assert rule_counts(rows) == {(x, y): tuple(holding(later, side) for side in (x + y, x, y)) for x, y in rules}
    for row in random.Random(seed).sample(rows, min(25, len(rows))):
        both, left, right = row["count"], row["antecedent_count"], row["consequent_count"]
        table = [[both, left - both], [right - both, len(later) - left - right + both]]
        assert row["p_value"] == pytest.approx(fisher_exact(table, alternative="greater").pvalue, rel=1e-9)
        assert row["adjusted_p_value"] == min(1, row["p_value"] * len(rows))
        assert row["confidence"] == both / left if left else math.isnan(row["confidence"])
        saved_both, saved_left, _ = rules[tuple(row["antecedent"]), tuple(row["consequent"])]
        assert (row["saved_count"], row["saved_confidence"]) == (saved_both, saved_both / saved_left)
    for table, sides in (("itemsets", ["items"]), ("rules", ["antecedent", "consequent"])):
        first = [[row[side] for side in sides] for row in scored.summary[f"first_{table}"]]
        assert first == getattr(scored, table)[sides].head(10).values.tolist()


@pytest.fixture
def mined(command, tmp_path):
    write_baskets(tmp_path / "in.dat", oracle.SHOP)
    write_baskets(tmp_path / "later.dat", [["Beer", "coke"], ["beer"], ["tea"]])
    command("mreclat --input in.dat --min_count 2 --min_confidence 0.6 --ignore_case --output mined")


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl"])
def test_undefined_measures_survive_every_format(output_format, mined, command, tmp_path):
    shown = command(f"score --result mined --input later.dat --output out --output_format {output_format}").stdout
    assert "8 itemsets counted in 3 baskets" in shown
    assert "    1       50.0%             66.7%  1.50        1.00  beer -> coke" in shown
    rules = load(tmp_path / "out").rules
    unseen = rules[rules["antecedent_count"] == 0]
    assert len(unseen) == 3
    assert unseen[["confidence", "lift", "conviction"]].isna().all(axis=None)
    assert (unseen["p_value"] == 1).all()


def test_a_scored_result_gives_rules_and_recommendations(mined, command, tmp_path):
    command("score --result mined --input later.dat --output scored")
    assert command("rules --input scored --min_confidence 1").stdout.endswith("coke -> beer\n")
    assert load(tmp_path / "scored").recommend(["chicken", "beer"])["confidence"].tolist() == [0.5]


def test_listed_itemsets(mined, command, tmp_path):
    (tmp_path / "sets.dat").write_text("coke beer beer\n\nbeer coke\nsoup\nCOKE\n")
    command("score --itemsets sets.dat --input in.dat --ignore_case --output out")
    itemsets = load(tmp_path / "out").itemsets
    assert list(itemsets) == ["items", "count", "support"]
    assert as_counts(itemsets.itertuples(index=False)) == {("beer", "coke"): 2, ("soup",): 0, ("coke",): 4}
    assert summary_of(tmp_path / "out")["itemsets_by_length"] == {"1": 2, "2": 1}
    assert '{"beer"} is missing' in command("rules --input out --min_confidence 0", status=2).stderr


def test_count():
    assert count([[1, 2], [2]], [[2, 1], {3}]).itemsets.values.tolist() == [[["1", "2"], 1, 0.5], [["3"], 0, 0]]
    frequent = mine(oracle.SHOP, min_count=2).itemsets
    assert count(oracle.SHOP, frequent).itemsets.equals(frequent)
    assert len(count(oracle.SHOP, []).itemsets) == 0
    assert "hold none of these items" in repr(count(oracle.SHOP, [["soup"]]))


@pytest.mark.parametrize(
    ("data", "itemsets", "message"),
    [([], [["a"]], "no basket"), ([["a"]], ["a"], "lists of items"), ([["a"]], [["a"], [" "]], "Itemset 1 holds no")],
)
def test_count_refuses(data, itemsets, message):
    with pytest.raises(UserError, match=message):
        count(data, itemsets)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "Give either --result"),
        ("--result mined --itemsets in.dat", "Give either --result"),
        ("--result mined --output mined --overwrite", "which this run reads"),
        ("--result mined --output out --output_format fimi", "fimi cannot hold"),
    ],
)
def test_the_command_refuses(options, message, mined, command):
    assert message in command(f"score --input later.dat {options}", status=2).stderr
