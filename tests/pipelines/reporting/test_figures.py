"""The report's figures against brute force."""

import math
import random
from collections import Counter
from fractions import Fraction
from itertools import accumulate, chain

import pyarrow as pa
import pytest

from pipelines import load, mine
from pipelines.reporting import wording
from pipelines.reporting.digest import MOST_ITEMS, digest_of
from pipelines.reporting.tallies import BestRows, CommonestItems, FirstBaskets, support_curve
from tests import oracle
from tests.pipelines.reporting.conftest import BASKETS, MIN_COUNT, data_in, prose_in, rows_in
from tests.running import rule_counts, write_baskets
from transforms.options import Threshold
from transforms.results.itemsets import ITEMSETS

FREQUENT = oracle.frequent(BASKETS, MIN_COUNT)
RULES = oracle.rules(BASKETS, MIN_COUNT, 0.5)


def commonest(counts):
    return [[*entry] for entry in sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:MOST_ITEMS]]


def highest_counts(lists):
    return {item: count for items, count in sorted(lists, key=lambda entry: entry[1]) for item in items}


def assert_curve(curve, table, counts):
    assert max(step["count"] for step in curve if step[table]) == max(counts)
    assert [step[table] for step in curve] == [sum(count >= step["count"] for count in counts) for step in curve]


def test_a_whole_result(mined, tmp_path):
    mined.report(tmp_path / "r.html")
    data = data_in(tmp_path / "r.html")
    assert data["items"] == commonest(Counter(item for basket in BASKETS for item in set(basket)))
    assert {length: int(count) for length, count, _ in data["lengths"]} == Counter(map(len, FREQUENT))
    assert_curve(data["curve"], "itemsets", FREQUENT.values())
    assert_curve(data["curve"], "rules", [counts[0] for counts in RULES.values()])
    assert rule_counts(rows_in(data, "rules")) == RULES
    assert {tuple(row["items"]): row["count"] for row in rows_in(data, "itemsets")} == FREQUENT
    groups = mined.summary["groups"]
    for share, figure in (("predicted", "predicted_weight"), ("measured", "seconds")):
        total = sum(group[figure] for group in groups)
        assert [group[share] * total for group in data["groups"]] == pytest.approx([group[figure] for group in groups])


def test_too_many_rules_are_cut_to_the_best_in_each_order(mined, tmp_path):
    def first(*places):
        def key(rule):
            both, left, right = RULES[rule]
            measures = Fraction(both, left * right), Fraction(both, left), both
            return [-measures[place] for place in places], len(rule[0]), rule

        return sorted(RULES, key=key)[:7]

    mined.report(tmp_path / "r.html", max_rules=21)
    data, expected = data_in(tmp_path / "r.html"), {*first(0, 1, 2), *first(1, 2, 0), *first(2, 1, 0)}
    assert set(rule_counts(rows_in(data, "rules"))) == expected
    assert f"holds {len(expected)} of {len(RULES):,} rules" in prose_in(tmp_path / "r.html")
    assert sum(map(sum, data["density"]["rules"])) == data["curve"][0]["rules"] == len(RULES)


def test_the_digest_does_not_depend_on_how_rows_are_batched(mined):
    tables = {name: mined.to_arrow(name) for name in ("itemsets", "rules")}
    whole = {name: table.combine_chunks().to_batches() for name, table in tables.items()}
    pieces = {name: table.to_batches(17)[::-1] for name, table in tables.items()}
    assert digest_of(mined.summary, pieces, 30) == digest_of(mined.summary, whole, 30)


@pytest.mark.parametrize("limit", [1, 5, 40, 1000])
def test_tallies_break_ties_by_text(limit):
    rng = random.Random(limit)
    counts = {tuple(sorted(rng.sample("abcdefghijklmnop", rng.randint(1, 4)))): rng.randint(1, 3) for _ in range(300)}
    table = pa.table({"items": [*counts], "count": [*counts.values()], "support": [0.5] * len(counts)})
    best, items = BestRows(ITEMSETS.schema, ITEMSETS.order, limit), CommonestItems(min(limit, MOST_ITEMS))
    for batch in table.to_batches(23):
        best.add(batch.cast(best.rows.schema))
        items.add(batch["items"], batch["count"])
    assert (
        best.rows.to_pylist()
        == sorted(table.to_pylist(), key=lambda row: (-row["count"], len(row["items"]), row["items"]))[:limit]
    )
    assert [*map(list, items.counts.items())] == commonest(highest_counts(counts.items()))[:limit]


def test_a_long_curve_is_thinned_and_stays_exact():
    counts = range(7, 3000)
    curve = support_curve({"rules": Counter(counts)}, 5)
    assert curve[0]["count"] == 5
    assert 100 < len(curve) <= 250
    assert_curve(curve, "rules", counts)


@pytest.mark.parametrize(
    ("selection", "is_exact", "caption"),
    [
        ({"target": "closed"}, True, "Closed itemsets by length"),
        ({"target": "generators"}, True, "Generators by length"),
        ({"top_k": 9}, True, "Only the top 9 itemsets are counted"),
        ({"target": "maximal"}, False, "would find other maximal itemsets"),
        ({"target": "closed", "max_length": 2}, False, "at least as common"),
        ({"min_length": 3}, False, "at least as common"),
        ({"require_item": [max(FREQUENT, key=len)[0]]}, False, "at least as common"),
    ],
)
def test_item_counts_are_called_exact_only_if_they_are(selection, is_exact, caption, tmp_path):
    mine(BASKETS, min_count=MIN_COUNT, **selection).report(tmp_path / "r.html")
    data, expected = data_in(tmp_path / "r.html"), oracle.selected(BASKETS, MIN_COUNT, **selection)
    assert data["items"] == commonest(highest_counts(expected.items()))
    assert data["itemsAre"] == ("exact" if is_exact else "floors")
    assert all(count == FREQUENT[item,] if is_exact else count <= FREQUENT[item,] for item, count in data["items"])
    assert_curve(data["curve"], "itemsets", expected.values())
    assert caption in prose_in(tmp_path / "r.html")


def test_results_made_from_a_saved_one(mined, command, tmp_path):
    mined.save("out")
    write_baskets(tmp_path / "carts.dat", BASKETS[:50])
    command("rules --input out --min_confidence 0.5 --output rules")
    command("recommend --rules rules --input carts.dat --output advice")
    for name in ("rules", "advice"):
        command(f"report --input {name} --output {name}.html")

    data = data_in(tmp_path / "rules.html")
    sides = [entry for rule, counts in RULES.items() for entry in zip(rule, counts[1:], strict=True)]
    assert (data["items"], data["itemsAre"]) == (commonest(highest_counts(sides)), "floors")
    assert rule_counts(rows_in(data, "rules")) == RULES
    advice = load("advice").recommendations
    data = data_in(tmp_path / "advice.html")
    assert data["items"] == commonest(Counter(advice["item"]))
    expected = sorted(advice.to_dict("records"), key=lambda row: (len(row["basket"]), row["basket"], row["rank"]))
    assert rows_in(data, "recommendations") == expected


@pytest.mark.parametrize("limit", [5, 6, 50, 1000])
def test_recommendations_are_cut_between_baskets_however_the_rows_arrive(limit):
    rng = random.Random(limit)
    baskets = [[{"basket": str(key), "rank": rank} for rank in range(1, rng.randint(2, 6))] for key in range(120)]
    rows = [*chain(*baskets)]
    first = FirstBaskets(limit)
    for batch in pa.Table.from_pylist(rng.sample(rows, len(rows))).to_batches(7):
        first.add(batch)
    assert first.rows() == rows[: max(end for end in accumulate(map(len, baskets)) if end <= limit)]


@pytest.mark.parametrize(
    ("count", "baskets"), [(10, 9835), (1, 3), (7, 100), (5, 5), (1234, 10**6), (10**11 + 1, 10**12)]
)
def test_a_minimum_support_on_the_page_means_the_same_count_when_given_back(count, baskets):
    assert Threshold(min_support=wording.min_support(count, baskets)).count_among(baskets) == count


def test_figures_are_rounded_down():
    shares = [10 / 9835, 0.29, 0.99999, 1.0, 0.0, math.nan]
    assert [*map(wording.percent, shares)] == ["0.101%", "29.0%", "99.9%", "100%", "0%", "\N{EN DASH}"]
    assert [*map(wording.ratio, [8.249, 1.13, 1234.0])] == ["8.24", "1.13", "1,234.00"]


def test_the_graph_starts_at_the_highest_lift_and_gives_each_node_a_place_of_its_own(mined, tmp_path):
    mined.report(tmp_path / "r.html")
    data = data_in(tmp_path / "r.html")
    graph = data["graph"]
    drawn = [rows_in(data, "rules")[number] for number in graph["rules"]]
    assert drawn[0]["lift"] == mined.rules["lift"].max()
    assert set(graph["items"]) == {item for rule in drawn for item in rule["antecedent"] + rule["consequent"]}
    for layout in graph["layouts"].values():
        assert len({*map(tuple, layout["places"])}) == len(drawn) + len(graph["items"])
