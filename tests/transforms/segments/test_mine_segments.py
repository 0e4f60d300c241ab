"""Each segment equals a run on its baskets alone, by every route."""

import datetime
import json

import pytest

from pipelines import load, mine
from tests import oracle
from tests.running import summary_of, table_in, write_baskets
from tests.segmented import itemsets_by_shop, itemsets_of, rules_by_shop, rules_of, shops, tenth_of, write_lines
from tests.transforms.sampling.test_any_size import flags_of, seasonal
from transforms import UserError
from transforms.segments import packs

BY_SHOP = "--input in.csv --basket_column order --item_column item --segment_column shop --output out"
SELECTIONS = [
    {},
    {"target": "closed", "max_length": 3},
    {"target": "maximal"},
    {"target": "generators", "min_length": 2},
    {"target": "closed", "require_item": ["a"]},
    {"top_k": 12},
    {"top_k": 7, "target": "generators"},
]


@pytest.mark.parametrize("memory", ["", "--memory 64K"], ids=["packed", "spread"])
@pytest.mark.parametrize(("seed", "options"), list(enumerate(SELECTIONS)))
def test_equals_brute_force(seed, options, memory, command, tmp_path):
    write_lines(tmp_path / "in.csv", by_shop := shops(seed))
    command(f"mreclat {BY_SHOP} {flags_of(options)} {memory} {'' if 'top_k' in options else '--min_support 10%'}")
    rows, summary = table_in(tmp_path / "out", "itemsets"), summary_of(tmp_path / "out")
    assert itemsets_of(rows) == itemsets_by_shop(by_shop, **options)
    assert all(row["support"] == row["count"] / len(by_shop[row["segment"]]) for row in rows)
    assert (summary["segments"], summary["itemsets"], summary["large_segments"] > 1) == (16, len(rows), bool(memory))
    assert {row["segment"]: (row["baskets"], row["itemsets"]) for row in table_in(tmp_path / "out", "segments")} == {
        shop: (len(own), sum(row["segment"] == shop for row in rows)) for shop, own in by_shop.items()
    }


@pytest.mark.parametrize(
    ("name", "memory", "options"),
    [
        ("mreclat", "", {"min_lift": 1.2}),
        ("mreclat", "", {"max_consequent_length": 2, "consequent": "a"}),
        ("mreclat", "--memory 64K", {"min_lift": 1.2, "max_consequent_length": 2}),
        ("apriori", "--memory 64K", {"max_length": 4}),
    ],
)
def test_rules_use_their_own_segments_counts(name, memory, options, command, tmp_path):
    write_lines(tmp_path / "in.csv", by_shop := shops(9))
    command(f"{name} {BY_SHOP} --min_support 10% --min_confidence 0.6 --measure p_value {flags_of(options)} {memory}")
    rules = table_in(tmp_path / "out", "rules")
    assert rules_of(rules) == rules_by_shop(by_shop, 0.6, **options)
    for row in rules:
        lift = row["count"] * len(by_shop[row["segment"]]) / row["antecedent_count"] / row["consequent_count"]
        assert row["lift"] == pytest.approx(lift)
    assert {row["segment"]: (row["min_count"], row["rules"]) for row in table_in(tmp_path / "out", "segments")} == {
        shop: (tenth_of(own), sum(row["segment"] == shop for row in rules)) for shop, own in by_shop.items()
    }


def test_large_segments_take_the_samples_route_each_by_itself(command, tmp_path):
    by_shop = {"north": seasonal(1), "south": seasonal(2)[:9000], "kiosk": [["a", "b"]] * 2}
    for shop, baskets in by_shop.items():
        write_baskets(tmp_path / "in" / f"shop={shop}" / "part.dat", baskets)
    command("mreclat --input in --segment_column shop --min_support 10% --memory 64K --output out")
    assert itemsets_of(table_in(tmp_path / "out", "itemsets")) == itemsets_by_shop(by_shop)


def test_counting_only_gives_each_segments_total(command, tmp_path):
    by_shop = shops(1) | {"wide": [[f"w{item}" for item in range(70)]] * 30}
    write_lines(tmp_path / "in.csv", by_shop)
    printed = command(f"mreclat {BY_SHOP} --min_support 10% --count_only").stdout
    del by_shop["wide"]
    assert summary_of(tmp_path / "out")["itemsets"] == len(itemsets_by_shop(by_shop)) + 2**70 - 1
    assert "17 segments" in printed
    assert not (tmp_path / "out" / "itemsets").exists()


def test_a_count_of_one_in_a_small_segment_is_refused_by_name(command, tmp_path):
    write_lines(tmp_path / "in.csv", shops(2) | {"kiosk": [[f"w{item}" for item in range(40)], ["a"], ["b"]]})
    error = command(f"mreclat {BY_SHOP} --min_support 10%", status=2).stderr
    assert 'In the segment "kiosk", the threshold is a count of 1 among 3 baskets. --min_count' in error
    command(f"mreclat {BY_SHOP} --min_support 10% --min_count 2")


def test_the_limit_holds_for_all_segments_together(command, tmp_path):
    write_lines(tmp_path / "in.csv", by_shop := shops(3))
    total = len(itemsets_by_shop(by_shop))
    assert "between them" in command(f"mreclat {BY_SHOP} --min_support 10% --max_results {total - 1}", status=2).stderr
    command(f"mreclat {BY_SHOP} --min_support 10% --max_results {total}")


def test_a_large_result_is_counted_before_it_is_listed(command, tmp_path, monkeypatch):
    monkeypatch.setattr(packs, "MOST_RESULTS_UNCOUNTED", 5)
    write_lines(tmp_path / "in.csv", by_shop := shops(4))
    command(f"mreclat {BY_SHOP} --min_support 10% --min_confidence 0.6")
    assert itemsets_of(table_in(tmp_path / "out", "itemsets")) == itemsets_by_shop(by_shop)
    assert rules_of(table_in(tmp_path / "out", "rules")) == rules_by_shop(by_shop, 0.6)


@pytest.mark.parametrize(
    ("period", "names"),
    [
        ("day", ["2020-12-31", "2021-01-03", "2021-04-01"]),
        ("week", ["2020-W53", "2021-W13"]),
        ("month", ["2020-12", "2021-01", "2021-04"]),
        ("quarter", ["2020-Q4", "2021-Q1", "2021-Q2"]),
        ("year", ["2020", "2021"]),
    ],
)
def test_periods_are_named_as_written(period, names, tmp_path):
    (path := tmp_path / "in.csv").write_text(
        "day,a,b\n31/12/2020 23:59,x,y\n03/01/2021 00:00,x,y\n01/04/2021 10:00,x,z\n,x,y\n"
    )
    options = {"layout": "categorical", "period_column": "day", "period": period, "min_count": 1}
    result = mine(path, **options, date_format="%d/%m/%Y %H:%M")
    assert list(result.segments["segment"]) == ["", *names]
    assert {item.partition("=")[0] for items in result.itemsets["items"] for item in items} == {"a", "b"}
    if period == "day":
        with pytest.raises(UserError, match=r'line 2: the column "day" holds "31/12/2020 23:59".*`date_format`'):
            mine(path, **options)


def test_a_segment_of_several_parts_is_a_list_with_the_period_last():
    import pandas as pd

    days = [datetime.date(2024, 1, 5), datetime.date(2024, 1, 9), datetime.date(2024, 2, 1)]
    carts = pd.DataFrame({"day": days, "shop": [7, 7, 7], "till": ["é", "é", '"'], "items": [["a", "b"], ["a"], ["b"]]})
    result = mine(carts, segment_column=["shop", "till"], period_column="day", period="month", min_support=1)
    assert [(json.loads(row.segment), row.items) for row in result.itemsets.itertuples()] == [
        (["7", '"', "2024-02"], ["b"]),
        (["7", "é", "2024-01"], ["a"]),
    ]


@pytest.mark.parametrize("output_format", ["csv", "jsonl"])
def test_every_format_keeps_the_segments(output_format, command, tmp_path):
    write_lines(tmp_path / "in.csv", shops(5) | {"=1+1": oracle.SHOP})
    command(f"mreclat {BY_SHOP} --min_support 10% --min_confidence 0.6")
    command(f"mreclat {BY_SHOP}2 --min_support 10% --min_confidence 0.6 --output_format {output_format}")
    for table in ("itemsets", "rules", "segments"):
        assert getattr(load("out2"), table).equals(getattr(load("out"), table))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--period month", "--period and --period_column go together"),
        ("--segment_column item", "never an item"),
        ("--output_format fimi", "no rules or segments"),
        ("--value_column order", "--value_column is for score"),
        ("--segment_column town", 'has no column "town"'),
    ],
)
def test_refusals(options, message, command, tmp_path):
    write_lines(tmp_path / "in.csv", {"north": oracle.SHOP})
    assert message in command(f"mreclat {BY_SHOP} --min_count 1 {options}", status=2).stderr
