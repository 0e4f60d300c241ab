import pytest

from pipelines import UserError, load, mine
from tests import oracle
from tests.running import summary_of, write_baskets


def by_brute_force(mined, later, min_count, top_n, fill):
    rules, singles = oracle.rules(mined, min_count, 0.2, 3), oracle.frequent(mined, min_count, max_length=1)
    commonest = [items[0] for items, _ in sorted(singles.items(), key=lambda entry: (-entry[1], entry[0]))]
    trials = [(item, set(basket) - {item}) for basket in later if len(set(basket)) > 1 for item in set(basket)]
    lists, popular_lists = [], []
    for _, rest in trials:
        popular_lists.append([item for item in commonest if item not in rest][:top_n])
        by_rules = [item for item, _ in oracle.recommendations(rules, len(mined), rest, top_n)]
        lists.append(list(dict.fromkeys(by_rules + (popular_lists[-1] if fill else [])))[:top_n])
    places = [items.index(hidden) + 1 for (hidden, _), items in zip(trials, lists, strict=True) if hidden in items]
    popular_hits = sum(hidden in items for (hidden, _), items in zip(trials, popular_lists, strict=True))
    return {
        "trials": len(trials),
        "hit_rate": len(places) / len(trials),
        "mean_reciprocal_rank": pytest.approx(sum(1 / place for place in places) / len(trials)),
        "coverage": sum(map(bool, lists)) / len(trials),
        "popular_hit_rate": popular_hits / len(trials),
        "hits_by_rank": [places.count(place) for place in range(1, max(places, default=0) + 1)],
    }


@pytest.mark.parametrize("seed", range(7))
def test_equals_brute_force(seed):
    baskets, min_count = oracle.random_baskets(seed)
    earlier, min_count = baskets[:150], max(2, min_count // 10)
    later = [[*basket, *basket[:1], *["new", "newer"][: row % 3]] for row, basket in enumerate(baskets[-40:])]
    top_n, fill = [1, 3, 1000][seed % 3], "popular" if seed % 5 < 2 else None
    result = mine(earlier, min_count=min_count, min_confidence=0.2, max_length=3)
    assert result.evaluate(later, top_n, fill=fill).evaluation == by_brute_force(earlier, later, min_count, top_n, fill)


def test_derived_rules_remember_the_popular_items(command, tmp_path):
    write_baskets(tmp_path / "in.dat", oracle.SHOP)
    (tmp_path / "carts.dat").write_text("cracker\nsoup\n")
    command("mreclat --input in.dat --min_count 2 --output mined")
    command("rules --input mined --min_confidence 0.2 --output rules")
    assert "14 trials on 6 baskets" in command("evaluate --rules rules --input in.dat --top_n 1 --output out").stdout
    assert summary_of(tmp_path / "out")["evaluation"] == by_brute_force(oracle.SHOP, oracle.SHOP, 2, 1, None)

    assert "Coverage: 50.0%, or 1 of 2 baskets" in command("recommend --rules rules --input carts.dat").stdout
    assert (
        "chicken (popular)" in command("recommend --rules rules --input carts.dat --fill popular --output all").stdout
    )
    refused = command(
        "recommend --rules rules --input carts.dat --fill popular --output x --output_format csv", status=2
    )
    assert "need --output_format parquet" in refused.stderr
    command("export --input all --output all.csv")
    rows = load(tmp_path / "all").recommendations[["item", "confidence", "antecedent"]].values.tolist()
    assert rows[:4] == [
        ["beer", 2 / 3, ["cracker"]],
        ["coke", 2 / 3, ["cracker"]],
        ["chicken", 0.5, []],
        ["coke", 2 / 3, []],
    ]


def test_popular_items_are_never_guessed():
    result = mine(oracle.SHOP, min_count=2, min_confidence=0.5).derive_rules(min_confidence=0.5)
    del result.summary["popular_items"]  # As in rules that an older version saved.
    assert result.evaluate(oracle.SHOP).evaluation["popular_hit_rate"] is None
    with pytest.raises(UserError, match="support of every frequent item"):
        result.recommend(["beer"], fill="popular")


def test_baskets_that_say_nothing_are_named():
    result = mine(oracle.SHOP, min_count=2, min_confidence=0.5)
    assert "know none of the baskets' items" in repr(result.evaluate([["soup", "salt"]]))
    with pytest.raises(UserError, match="No basket of the input holds two items"):
        result.evaluate([["beer", "beer"]])
