"""What the report says of scored and evaluated results."""

import math
from pathlib import Path

import pytest
from scipy.stats import chi2_contingency

from pipelines import count, mine
from pipelines.reporting.digest import digest_of
from tests.oracle import random_baskets
from tests.pipelines.reporting.by_hand import with_values
from tests.pipelines.reporting.conftest import AFTER, BASKETS, COURSES, data_in, prose_in, rows_in


def digest(result, max_rules=6000, rows_per_batch=13):
    tables = {name: result.to_arrow(name).to_batches(rows_per_batch) for name in ("itemsets", "rules")}
    return digest_of(result.summary, tables, max_rules)


def sides(rules):
    return {(tuple(rule["antecedent"]), tuple(rule["consequent"])) for rule in rules}


def test_each_rule_gets_its_trend(changed):
    found = digest(changed)
    trends = {rule["antecedent"][0].removeprefix("if "): rule["trend"] for rule in found.rows["rules"]}
    assert trends == {name: name for name in COURSES} | {"vanished": "failed"}
    assert found.trends["rules"] == {"rose": 1, "steady": 1, "fell": 1, "failed": 2, "untested": 1}
    gone = {item for row in found.rows["itemsets"] if row["trend"] == "failed" for item in row["items"]}
    assert gone == {"if vanished", "then vanished", "if untested", "then untested"}


def test_a_z_score_is_the_root_of_chi_squared(changed):
    for rule in digest(changed).rows["rules"]:
        counts = COURSES[rule["antecedent"][0].removeprefix("if ")]
        if rule["antecedent_count"]:
            root = math.sqrt(chi2_contingency([counts[:2], counts[2:]], correction=False).statistic)
            assert rule["z_score"] == pytest.approx(math.copysign(root, rule["change"]))


def test_a_confident_rule_fails_if_its_consequent_is_now_as_common_without_it():
    result = mine([["a", "b"]] * 5 + [["c"]] * 5, min_count=1, min_confidence=0.5, antecedent=["a"])
    assert [rule["trend"] for rule in digest(result.score([["a", "b"], ["b"]])).rows["rules"]] == ["failed"]


def test_nothing_changes_on_the_mined_baskets(mined):
    trends = digest(mined.score(BASKETS)).trends
    assert [trends[name]["steady"] for name in ("itemsets", "rules")] == [len(mined.itemsets), len(mined.rules)]


def test_a_page_that_is_cut_keeps_the_clearest_changes_and_the_highest_values(mined):
    later = [[str(item) for item in basket] for basket in random_baskets(4)[0][:12]]
    result = with_values(mined.score(later), lambda items: sum(map(ord, "".join(items))))
    whole, cut = digest(result, 10**5), digest(result, 60)
    assert any(math.isnan(rule["lift"]) for rule in whole.rows["rules"])
    assert len(cut.rows["rules"]) <= 60 < len(whole.rows["rules"])
    assert cut.trends == whole.trends
    assert sides(cut.rows["rules"]) == sides(digest(result, 60, rows_per_batch=10**6).rows["rules"])
    for name, sign in (("z_score", 1), ("z_score", -1), ("value", 1), ("lift", 1)):
        kept, expected = (
            sorted(sign * rule[name] for rule in one.rows["rules"] if not math.isnan(rule[name]))[-10:]
            for one in (cut, whole)
        )
        assert kept == expected


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl"])
def test_a_saved_score_gives_the_page_that_python_does(output_format, changed, command):
    changed.save("out", output_format=output_format)
    changed.report("expected.html")
    command("report --input out --output r.html")
    assert data_in(Path("r.html")) == data_in(Path("expected.html"))
    assert "2 failed Confidence is under 50%" in prose_in(Path("r.html"))
    assert "No basket has" in prose_in(Path("r.html"))
    assert "\N{EN DASH}" in changed._repr_html_()


def test_listed_itemsets_have_no_changes(tmp_path):
    count(AFTER, [["if rose"], ["absent"]]).report(tmp_path / "r.html")
    assert [row["count"] for row in rows_in(data_in(tmp_path / "r.html"), "itemsets")] == [100, 0]
    assert "Changes" not in prose_in(tmp_path / "r.html")


def test_kept_rows_are_not_taken_for_a_whole_result(before, tmp_path):
    before.keep(before.itemsets[3:]).report(tmp_path / "some.html")
    assert data_in(tmp_path / "some.html")["itemsAre"] == "floors"
    before.keep(before.rules[:0]).report(tmp_path / "none.html")
    assert "chosen in Python" in prose_in(tmp_path / "none.html")
    assert "No rule passed" not in prose_in(tmp_path / "none.html")


@pytest.mark.parametrize(
    ("mining", "basket", "verdict"),
    [
        ({}, ["a", "b"], "The rules hit, and the baseline never does."),
        ({}, ["c", "x"], "The rules hit less often than the baseline."),
        ({}, ["x", "y"], "The rules hit exactly as often as the baseline."),
        ({"target": "maximal"}, ["a", "b"], "There is no baseline"),
    ],
)
def test_the_verdict_of_an_evaluation(mining, basket, verdict, tmp_path):
    result = mine([["a", "b"]] * 2 + [["c"]] * 3, min_count=1, min_confidence=0.5, **mining)
    result.evaluate([basket], top_n=1).report(tmp_path / "r.html")
    assert verdict in prose_in(tmp_path / "r.html")
