import csv
import json
import math
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipelines import load
from tests.oracle import SHOP, frequent, random_baskets
from tests.running import itemsets_in, messages, python, summary_of, write_baskets
from transforms.eclat import eclat_per_group

MINE = "mreclat --input in.dat"
WIDE = [[f"w{item:02}" for item in range(70)]]


@pytest.fixture(autouse=True)
def shop(tmp_path):
    write_baskets(tmp_path / "in.dat", SHOP)


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl", "fimi"])
def test_every_format_gives_items_back_unchanged(output_format, command, tmp_path):
    odd = ["=1+1", '"q"', "a,b", "back\\slash", "(3)", "\x1b[31m", "é", "😀", "\uffff", "007", "x" * 100]
    baskets = [odd[:6], odd[3:9], odd[5:], odd[5:]]
    write_baskets(tmp_path / "in.dat", baskets)
    outcome = command(f"{MINE} --delimiter space --min_count 1 --output out --output_format {output_format}")
    assert itemsets_in(tmp_path / "out") == frequent(baskets, 1)
    assert "\x1b" not in outcome.stdout


def test_columns_and_supports(command, tmp_path):
    for name in ("parquet", "csv", "jsonl"):
        command(f"{MINE} --min_count 4 --output {name} --output_format {name}")
    assert pq.read_table(tmp_path / "parquet/itemsets").to_pylist() == [
        {"items": ["coke"], "count": 4, "support": 4 / 6}
    ]
    (shard,) = (tmp_path / "jsonl/itemsets").iterdir()
    assert json.loads(shard.read_text()) == {"items": ["coke"], "count": 4, "support": 4 / 6}
    (shard,) = (tmp_path / "csv/itemsets").iterdir()
    assert [*csv.reader(shard.read_text().splitlines())] == [
        ["items", "count", "support"],
        ['["coke"]', "4", str(4 / 6)],
    ]


def test_an_empty_table_keeps_its_columns(command, tmp_path):
    command(f"{MINE} --min_count 9 --output out")
    table = pq.read_table(tmp_path / "out/itemsets")
    assert (table.num_rows, table.schema.types) == (0, [pa.list_(pa.string()), pa.int64(), pa.float64()])


def test_fimi_refuses_an_item_with_a_blank(command, tmp_path):
    (tmp_path / "in.dat").write_text("whole milk,jam\n")
    outcome = command(f"{MINE} --delimiter , --min_count 1 --output out --output_format fimi", status=2)
    assert '"whole milk" holds a blank' in outcome.stderr
    assert not (tmp_path / "out/summary.json").exists()


@pytest.mark.parametrize("seed", range(4))
def test_summary_and_first_rows_do_not_depend_on_the_groups(seed, command, tmp_path):
    baskets, min_count = random_baskets(seed)
    write_baskets(tmp_path / "in.dat", baskets)
    wanted = frequent(baskets, min_count, 3)
    printed = {
        command(f"{MINE} --min_count {min_count} --min_length 3 --groups {groups} --output {groups}").stdout
        for groups in (1, 5)
    }
    assert len(printed) == 1
    summary = summary_of(tmp_path / "5")
    assert (summary["baskets"], summary["min_count"], summary["itemsets"]) == (len(baskets), min_count, len(wanted))
    assert summary["itemsets_by_length"] == Counter(str(len(items)) for items in wanted)
    first = sorted(wanted, key=lambda items: (-wanted[items], len(items), items))[:10]
    assert [tuple(row["items"]) for row in summary["first_itemsets"]] == first
    assert summary["options"]["groups"] == 5
    assert sum(group["itemsets"] for group in summary["groups"]) == len(wanted)


def test_count_only_is_exact_past_64_bits_and_writes_only_the_summary(command, tmp_path):
    write_baskets(tmp_path / "in.dat", WIDE)
    command(f"{MINE} --min_count 1 --count_only=true --output out")
    summary = summary_of(tmp_path / "out")
    assert summary["itemsets"] == 2**70 - 1
    assert summary["itemsets_by_length"] == {str(length): math.comb(70, length) for length in range(1, 71)}
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["summary.json"]


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--min_count 5", "No item is in more than 4 of 6 baskets. Lower"),
        ("--min_count 2 --require_item pizza", "in 1 basket at most"),
        ("--min_count 2 --require_item piza", "Check its spelling"),
        ("--min_count 2 --min_length 3 --target closed", "Loosen --min_length"),
    ],
)
def test_an_empty_result_says_why(options, reason, command):
    assert reason in command(f"{MINE} {options}").stdout


def test_without_output_nothing_is_left(command, tmp_path):
    assert command(f"{MINE} --min_support 33%").stdout.startswith("8 itemsets in at least 2 of 6 baskets\n")
    assert [path.name for path in tmp_path.iterdir()] == ["in.dat"]


def test_a_repeatable_option_takes_a_json_list(command, tmp_path):
    write_baskets(tmp_path / "[more].dat", SHOP)
    for inputs in ["""'["in.dat", "[more].dat"]'""", "in.dat [more].dat"]:
        assert "of 12 baskets" in command(f"mreclat --min_count 1 --input {inputs}").stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "--min_support"),
        ("--min_support 0", "--min_support must be"),
        ("--min_support 10", "--min_count"),
        ("--min_support nan", "--min_support must be"),
        ("--min_support 1e-999999999", "--min_support must be"),
        ("--min_count 0", "--min_count must be"),
        ("--min_count 1.5", "--min_count must be"),
        ("--min_count", "--min_count"),
        ("--min_count 1 --min_length 3 --max_length 2", "--min_length 3"),
        ("--min_count 1 --max_lenght 2", "Did you mean --max_length"),
        ("--min_count 1 --runer=DirectRunner", "Did you mean --runner"),
        ("--min_count 1 --runner=Flunk", "--runner"),
        ("--min_count 1 --direct_num_workers many", "--direct_num_workers"),
        ("--min_count 1 stray", "stray"),
        ("--min_count 1 --balance even", "cost or paper"),
        ("--min_count 1 --encoding klingon", "--encoding must be"),
        ("--min_count 1 --encoding hex", "--encoding must be"),
        ("--min_count 1 --delimiter ::", "--delimiter must be"),
        ("--min_count 1 --overwrite=maybe", "true or false"),
        ("--min_count 1 --input absent.dat", "absent.dat matches no file"),
        ("--min_count 1 --input nowhere://x", "nowhere://x"),
        ("--min_count 1 --output in.dat", "in.dat"),
        ("--min_count 1 --max_results 3", "--max_results"),
    ],
)
def test_refusals_are_one_line_and_leave_no_result(options, cause, command, tmp_path):
    outcome = command(f"{MINE} --output out {options}", status=2)
    (message,) = messages(outcome.stderr)
    assert cause in message
    assert outcome.stdout == ""
    assert not (tmp_path / "out/summary.json").exists()


def test_a_result_is_replaced_only_on_request_and_only_by_a_finished_one(command, tmp_path):
    command(f"{MINE} --min_count 1 --output out --output_format csv")
    own_files = [tmp_path / "out/notes.md", tmp_path / "out/itemsets/part-0.csv"]
    for path in own_files:
        path.write_text("mine")
    assert "--overwrite" in command(f"{MINE} --min_count 2 --output out", status=2).stderr
    command(f"{MINE} --min_count 1 --output out --overwrite --max_results 6", status=2)
    assert itemsets_in(tmp_path / "out") == frequent(SHOP, 1)

    command(f"{MINE} --min_count 2 --output out --overwrite")
    assert itemsets_in(tmp_path / "out") == frequent(SHOP, 2)
    assert all(path.exists() for path in own_files)
    assert not (tmp_path / "out/_staging").exists()


def test_the_output_folder_is_not_read_as_input(command):
    for _ in range(2):
        assert "of 6 baskets" in command("mreclat --input . --min_count 1 --output out --overwrite").stdout


@pytest.mark.parametrize("runner", [[], ["--runner=DirectRunner"]])
def test_in_process_runs_use_no_network_and_print_no_noise(runner, tmp_path):
    script = f"""
import os, runpy, sys
def forbid(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request"):
        os._exit(9)
sys.addaudithook(forbid)
import grpc
grpc.server = lambda *arguments, **keywords: os._exit(9)
sys.argv[1:] = ["--input", "in.dat", "--min_count", "2", *{runner}]
runpy.run_module("pipelines.mreclat", run_name="__main__")
"""
    done = python("-c", script, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert messages(done.stderr) == []


def test_a_count_of_thousands_of_digits_is_saved_whole(command, tmp_path, monkeypatch):
    # A basket that has so many subsets takes minutes to count.
    monkeypatch.setattr(
        eclat_per_group, "count_by_length", lambda found, *_: Counter({2: 10**5000 * len(found.counts)})
    )
    write_baskets(tmp_path / "in.dat", [["a", "b"]])
    printed = command("mreclat --input in.dat --min_count 1 --count_only --output out").stdout
    assert printed.startswith("100" + ",000" * 1665 + ",002 itemsets")
    assert load("out").summary["itemsets"] == 10**5000 + 2
    assert f'"2": 1{"0" * 5000}\n' in command("mreclat --input in.dat --min_count 1 --count_only --json").stdout
