"""Rules and recommendations through the commands."""

import csv
import json
import re

import pytest

from tests import oracle
from tests.running import itemsets_in, rule_counts, summary_of, table_in, write_baskets
from transforms.io.output.saved import SavedResult
from transforms.results.itemsets import ITEMSETS
from transforms.rules.batches import rules_table
from transforms.rules.recommending import RECOMMENDATIONS

BASKETS = [list(basket) for basket in ["abc", "abcd", "abd", "ac", "bcd", "bc", "abcd", "e", "ae"]]
MINE = "mreclat --input in.dat --min_count 2"
ODD = [["=1+1", "x;=2", "'a"], ["=1+1", "x;=2", '"q"', "(3)"], ["=1+1", "'a", "é\\"], ["=1+1", "-5", "@x", "(3)"]]


@pytest.fixture(autouse=True)
def baskets(tmp_path):
    write_baskets(tmp_path / "in.dat", BASKETS)


@pytest.mark.parametrize("algorithm", ["mreclat", "apriori"])
def test_filters_on_itemsets_leave_the_rules_alone(algorithm, command, tmp_path):
    command(f"{algorithm} --input in.dat --min_count 2 --min_length 3 --max_length 3 --min_confidence 60% --output out")
    wanted, summary = oracle.rules(BASKETS, 2, 0.6, max_length=3), summary_of(tmp_path / "out")
    assert rule_counts(table_in(tmp_path / "out", "rules")) == wanted
    assert itemsets_in(tmp_path / "out") == oracle.frequent(BASKETS, 2, 3, 3)
    assert (summary["rules"], summary["itemsets_by_length"]) == (len(wanted), {"3": 4})


@pytest.mark.parametrize("selection", [{"target": "maximal"}, {"top_k": 3}, {"require_item": "d"}])
def test_a_selection_of_itemsets_stands_beside_the_rules(selection, command, tmp_path):
    ((name, value),) = selection.items()
    command(f"{MINE} --{name} {value} --min_confidence 0.5 --prune_redundant --output out")
    assert itemsets_in(tmp_path / "out") == oracle.selected(BASKETS, 2, **selection)
    every, required = oracle.rules(BASKETS, 2, 0.5, prune_redundant=True), set(selection.get("require_item", ""))
    wanted = {sides: counts for sides, counts in every.items() if required <= {*sides[0], *sides[1]}}
    assert rule_counts(table_in(tmp_path / "out", "rules")) == wanted


def test_count_only_counts_rules_too(command, tmp_path):
    command(f"{MINE} --min_confidence 0.5 --max_consequent_length 0 --count_only --max_results 1 --output out")
    assert summary_of(tmp_path / "out")["rules"] == len(oracle.rules(BASKETS, 2, 0.5, max_consequent_length=0))
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["summary.json"]


def test_the_first_rules_are_those_of_highest_lift(command, tmp_path):
    baskets, min_count = oracle.random_baskets(3)
    write_baskets(tmp_path / "in.dat", baskets)
    command(f"mreclat --input in.dat --min_count {min_count} --min_confidence 0.2 --output out")
    every = sorted(
        table_in(tmp_path / "out", "rules"),
        key=lambda rule: (
            -rule["lift"],
            -rule["confidence"],
            -rule["count"],
            len(rule["antecedent"]),
            rule["antecedent"],
            rule["consequent"],
        ),
    )
    first = summary_of(tmp_path / "out")["first_rules"]
    assert list(rule_counts(first)) == list(rule_counts(every[:10]))
    assert first[0]["lift"] == max(rule["lift"] for rule in every)


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--min_confidence 0.9 --consequent a --max_length 2", "The best confidence was 0.75. Lower --min_confidence"),
        ('--min_confidence 0.9 --antecedent a --consequent \'["b", "d"]\' --max_consequent_length 0', "was 0.6666."),
        ("--min_confidence 0.5 --min_lift 9", "was 1. No confident rule passed --min_lift"),
        ("--min_confidence 0.5 --consequent e", "No frequent itemset of two items or more fits --antecedent"),
    ],
)
def test_says_why_no_rule_passed(options, reason, command, tmp_path):
    assert reason in command(f"{MINE} {options} --output out").stdout
    assert table_in(tmp_path / "out", "rules") == []


def test_too_many_rules_are_refused_before_any_is_written(command, tmp_path):
    write_baskets(tmp_path / "in.dat", [list("abcdefghijklmnopqr")])
    options = "--min_count 1 --min_confidence 0.5 --max_consequent_length 0 --max_results 1000000"
    assert "more than 1,000,000 rules" in command(f"mreclat --input in.dat {options} --output out", status=2).stderr
    assert not (tmp_path / "out/summary.json").exists()


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl", "fimi"])
def test_rules_from_a_saved_result(output_format, command, tmp_path):
    write_baskets(tmp_path / "in.dat", ODD)
    command(f"mreclat --input in.dat --delimiter space --min_count 1 --output saved --output_format {output_format}")
    saved = SavedResult.open("saved").read(ITEMSETS).to_pylist()
    assert {tuple(sorted(row["items"])): row["count"] for row in saved} == oracle.frequent(ODD, 1)
    command("rules --input saved --min_confidence 0.5 --max_consequent_length 2 --output out")
    assert rule_counts(table_in(tmp_path / "out", "rules")) == oracle.rules(ODD, 1, 0.5, max_consequent_length=2)


def test_stricter_limits_apply_to_a_saved_result(command, tmp_path):
    command(f"{MINE} --output saved")
    command("rules --input saved --min_confidence 0 --min_support 1/3 --output out", status=2)
    command("rules --input saved --min_confidence 0 --min_support 33% --max_length 2 --output out")
    assert rule_counts(table_in(tmp_path / "out", "rules")) == oracle.rules(BASKETS, 3, 0, max_length=2)
    assert summary_of(tmp_path / "out")["min_count"] == 3


def test_every_format_keeps_rules_and_recommendations_whole(command, tmp_path):
    write_baskets(tmp_path / "in.dat", ODD)
    reading, tables = "--input in.dat --delimiter space", {}
    for form in ["parquet", "csv", "jsonl"]:
        measures = "--measure odds_ratio --measure phi"
        command(f"mreclat {reading} --min_count 1 --min_confidence 0 {measures} --output {form} --output_format {form}")
        command(f"recommend --rules {form} {reading} --output {form}-advice --output_format {form}")
        rules = SavedResult.open(form).read(rules_table(["odds_ratio", "phi"]))
        advice = SavedResult.open(f"{form}-advice").read(RECOMMENDATIONS)
        tables[form] = sorted(map(repr, rules.to_pylist() + advice.to_pylist()))
    assert tables["parquet"] == tables["csv"] == tables["jsonl"]
    assert all(any(word in row for row in tables["csv"]) for word in ("inf", "nan", "'item': 'x;=2'"))

    for shard in tmp_path.glob("jsonl*/*/*.jsonl"):
        for line in shard.read_text().splitlines():
            json.loads(line, parse_constant=pytest.fail)
    for shard in tmp_path.glob("csv*/*/*.csv"):
        cells = [cell for row in csv.reader(shard.read_text().splitlines()) for cell in row]
        texts = [cell for cell in cells if not re.fullmatch(r"-?[\d.e+-]+", cell)]
        assert not any(piece.startswith(tuple("=+-@")) for cell in texts for piece in cell.split(";"))


def test_recommend_labels_baskets_by_file_and_line(command, tmp_path):
    command(f"{MINE} --min_confidence 0.5 --output saved")
    (tmp_path / "carts.dat").write_text("d\n\nz\nb d\n")
    assert command("recommend --rules saved --input carts.dat --top_n 1 --output out").stdout.startswith("2 recomm")
    rows = sorted(table_in(tmp_path / "out", "recommendations"), key=str)
    assert [list(row.values()) for row in rows] == [
        ["carts.dat:1", 1, "b", 1.0, 1.5, ["d"]],
        ["carts.dat:4", 1, "c", 5 / 6, 1.25, ["b"]],
    ]


@pytest.mark.parametrize(
    ("mined", "line", "cause"),
    [
        ("", f"{MINE} --min_lift 2", "--min_confidence"),
        ("", f"{MINE} --min_confidence 50", "--min_confidence must be"),
        ("", f"{MINE} --min_confidence 0.5 --measure luck", "--measure must be"),
        ("", f"{MINE} --min_confidence 0.5 --output_format fimi", "fimi"),
        ("", "rules --input saved", "--min_confidence"),
        ("", "rules --min_confidence 0.5", "--input"),
        ("", "rules --input in.dat --min_confidence 0.5", "no finished result"),
        ("", "rules --input saved --min_confidence 0.5 --min_count 1", "a count of 2"),
        ("", "rules --input saved --min_confidence 0.5 --output saved --overwrite", "this run reads"),
        ("", "rules --input saved --min_confidence 0.5 --output . --overwrite", "this run reads"),
        ("--max_length 2", "rules --input saved --min_confidence 0.5 --max_length 3", "--max_length 2"),
        ("--min_length 2", "rules --input saved --min_confidence 0.5", "--min_length"),
        ("--target closed", "rules --input saved --min_confidence 0.5", "--target closed"),
        ("--top_k 5", "rules --input saved --min_confidence 0.5", "--top_k"),
        ("--require_item a", "rules --input saved --min_confidence 0.5", "--require_item"),
        ("", "mreclat --input in.dat --top_k 5 --min_confidence 0.5", "--min_confidence needs --min_support"),
        ("--count_only", "rules --input saved --min_confidence 0.5", "--count_only"),
        ("", "recommend --rules saved --input in.dat", "holds no rules"),
        ("--min_confidence 0.5", "recommend --rules saved --input in.dat --top_n 0", "--top_n"),
        ("--min_confidence 0.5", "recommend --rules saved --input in.dat --output saved --overwrite", "this run reads"),
    ],
)
def test_refusals(mined, line, cause, command, tmp_path):
    command(f"{MINE} --output saved {mined}")
    before = summary_of(tmp_path / "saved")
    assert cause in command(line, status=2).stderr
    assert summary_of(tmp_path / "saved") == before


@pytest.mark.parametrize(("harm", "cause"), [("unlink", "is missing"), ("write_text", "is damaged")])
def test_a_broken_result_is_refused(harm, cause, command, tmp_path):
    command(f"{MINE} --output saved")
    getattr(next((tmp_path / "saved/itemsets").iterdir()), harm)("junk")
    assert cause in command("rules --input saved --min_confidence 0.5", status=2).stderr


def test_overwriting_drops_the_old_rules(command, tmp_path):
    command(f"{MINE} --min_confidence 0.5 --output out")
    command(f"{MINE} --output out --overwrite")
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["itemsets", "summary.json"]
