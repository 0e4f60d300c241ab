"""Each misread is refused, and the option that the message names then gives the right baskets."""

import random
import re
import shlex

import pytest

from tests.tables import as_csv, normal, read_directly, save
from transforms import UserError

NAMES = ["milk", "rye bread", "jam", "green tea", "rice", "soap"]
_rng = random.Random(3)
CARTS = [_rng.sample(NAMES, _rng.randint(1, 4)) for _ in range(40)]
NUMBERS = [[str(NAMES.index(item)) for item in cart] for cart in CARTS]
KEYED = [*enumerate(CARTS, 101)]
LINES = [[key, item] for key, cart in KEYED for item in cart]
FLAGS = [[int(name in cart) for name in NAMES] for cart in CARTS]
SUMS = [*map(sum, zip(*FLAGS, strict=True))]
LONG = {"basket_column": "order", "item_column": "product"}
ONEHOT = {"layout": "onehot"}


def padded(filler, carts=CARTS):
    return [cart + [filler] * (4 - len(cart)) for cart in carts]


def in_one_cell(spell):
    return [["order", "product"], *([key, spell(cart)] for key, cart in KEYED)]


def with_keys(rows):
    return [[key, *row] for key, row in enumerate(rows, 101)]


def first_remedy(message):
    """The options in the first sentence of advice, as keywords."""
    advice = re.search(r"(?:Give|with) (--.*?)(?:, |\.$|\. )", message)[1]
    words = shlex.split(
        advice.replace("--header=false", "--header false").replace("--header", "--header=true", advice == "--header")
    )
    words = [part for word in words for part in (word.split("=") if word.startswith("--") else [word])]
    return {name[2:]: value for name, value in zip(words[::2], words[1::2], strict=True)}


MISREADS = {
    "commas in a cell": (in_one_cell(",".join), LONG, "--item_separator"),
    "commas and spaces in a cell": (in_one_cell(", ".join), LONG, "--item_separator"),
    "bars in a cell": (in_one_cell("|".join), LONG, "--item_separator"),
    "lines in a cell": (in_one_cell("\n".join), LONG, "--item_separator"),
    "printed lists": (in_one_cell(repr), LONG, "--item_separator"),
    "printed sets": (in_one_cell(lambda cart: repr(frozenset(cart))), LONG, "--item_separator"),
    "whole lines in quotes": ([[",".join(cart)] for cart in CARTS], {}, "--item_separator"),
    "printed lists alone": ([[repr(cart)] for cart in CARTS], {}, "--item_separator"),
    "a header of numbers": ([[0, 1, 2, 3], *CARTS], {}, "--header"),
    "R's header": ([["V1", "V2", "V3", "V4"], *padded("")], {"layout": "baskets"}, "--header"),
    "a header in German": ([["Ware 1", "Ware 2", "Ware 3", "Ware 4"], *padded("")], {}, "--header"),
    "a header of one word": ([["items"], *CARTS], {}, "--header"),
    "pandas' index": ([["", 0, 1, 2, 3], *with_keys(padded(""))], {}, "--header"),
    "a title and a gap": ([["Corner shop", "Ely"], [], *CARTS], {}, "--skip_rows"),
    "two titles": ([["Sales report"], ["Printed 2024-03-01"], *CARTS], {}, "--skip_rows"),
    "a title above a header": ([["Shop"], [], ["Item1", "Item2"], *CARTS], {"header": True}, "--skip_rows"),
    "a row of units": ([["order", "product"], ["-", ""], *LINES], LONG, "--where"),
    "NA": (padded("NA"), {}, "--missing"),
    "nan under a header": ([["a", "b", "c", "d"], *padded("nan")], {"header": True}, "--missing"),
    "keys under a header": ([["TID", "a", "b", "c", "d"], *with_keys(padded(""))], {"header": True}, "--ignore_column"),
    "counts of items": ([["n", "a"], *([len(cart), *cart] for cart in CARTS)], {"header": True}, "--ignore_column"),
    "totals below baskets": ([*CARTS, ["Total", 97]], {}, "--where"),
    "totals below lines": ([["order", "product"], *LINES, ["Grand Total", ""]], LONG, "--where"),
    "totals below lists": (
        [*in_one_cell("|".join), ["Total", ""]],
        {"item_column": "product", "item_separator": "|"},
        "--where",
    ),
    "a footer": ([["order", "product"], *LINES, ["End of report", ""]], LONG, "--where"),
    "totals below flags": (
        [["id", *NAMES], *with_keys(FLAGS), ["Sum", *SUMS]],
        {"ignore_column": "id", **ONEHOT},
        "--where",
    ),
    "totals with no label": ([NAMES, *FLAGS, SUMS], ONEHOT, "--where"),
    "totals beside flags": ([[*NAMES, "Gesamt"], *([*row, sum(row)] for row in FLAGS)], ONEHOT, "--ignore_column"),
    "ids beside flags": ([["ref", *NAMES], *with_keys(FLAGS)], ONEHOT, "--ignore_column"),
    "flags": ([NAMES, *FLAGS], {}, "--layout"),
    "flags, with only a header named": ([NAMES, *FLAGS], {"header": True}, "--layout"),
}


@pytest.mark.parametrize("extension", ["csv", "tsv", "csv.gz", "xlsx"])
@pytest.mark.parametrize("case", MISREADS)
def test_the_remedy_that_a_refusal_names_is_right(case, extension, tmp_path):
    rows, options, option = MISREADS[case]
    path = save(tmp_path / f"in.{extension}", rows)
    with pytest.raises(UserError, match=rf"(line|row) \d+: .* looks like .*{option}") as refusal:
        read_directly(path, **options)
    assert read_directly(path, **options | first_remedy(str(refusal.value))) == normal(CARTS)


@pytest.mark.parametrize("case", ["bars in a cell", "totals with no label", "totals beside flags", "ids beside flags"])
@pytest.mark.parametrize("extension", ["parquet", "jsonl"])
def test_typed_files_are_checked_too(case, extension, tmp_path):
    rows, options, option = MISREADS[case]
    with pytest.raises(UserError, match=option):
        read_directly(save(tmp_path / f"in.{extension}", rows), **options)


@pytest.mark.parametrize(("rows", "options"), [MISREADS["totals below baskets"][:2], MISREADS["a footer"][:2]])
def test_a_last_row_is_found_in_a_file_of_many_blocks(rows, options, tmp_path):
    rows = [rows[0], *rows[1:-1] * 50, rows[-1]]
    with pytest.raises(UserError, match=f"line {len(rows)}: "):
        read_directly(save(tmp_path / "in.csv", rows), block_bytes=3000, **options)


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ("".join("\t".join(cart) + "\n" for cart in CARTS), CARTS),
        ("Chess endgames\n" + "".join(" ".join(cart) + "\n" for cart in NUMBERS), NUMBERS),
        ("items\n" + "".join(" ".join(cart) + "\n" for cart in NUMBERS), NUMBERS),
    ],
    ids=["tabs", "title", "header"],
)
def test_misreads_of_plain_text(content, wanted, tmp_path):
    path = save(tmp_path / "in.txt", content)
    with pytest.raises(UserError) as refusal:
        read_directly(path)
    assert read_directly(path, **first_remedy(str(refusal.value))) == normal(wanted)


@pytest.mark.parametrize("options", [{}, ONEHOT])
@pytest.mark.parametrize("extension", ["csv", "xlsx"])
def test_flags_with_no_header(extension, options, tmp_path):
    path = save(tmp_path / f"in.{extension}", FLAGS)
    with pytest.raises(UserError, match="--layout onehot --header=false"):
        read_directly(path, **options)
    assert read_directly(path, layout="onehot", header=False) == normal(
        [str(int(n) + 1) for n in cart] for cart in NUMBERS
    )


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("in.arff", "@relation shop\n", "ARFF"),
        ("in.csv", "% A remark\n\n@RELATION shop\n@attribute tea {t}\n@data\nt\n", "ARFF"),
        ("in.txt", "@CONVERTED_FROM_TEXT\n1 -1 2 3 -1 -2\n2 -1 -2\n", "sequences"),
        ("in.txt", "3 5 1:30:5 10 15\n2:4:4\n", "utilities"),
    ],
)
def test_other_formats_are_named(name, content, kind, tmp_path):
    with pytest.raises(UserError, match=kind):
        read_directly(save(tmp_path / name, content))


ORDINARY = {
    "small numbers": [["0", "1", "2", "3"], *NUMBERS],
    "numbers from one": [["1", "2", "3"], ["4"], ["2", "5"]],
    "numbered names": [["item1", "item2"], ["item3", "item4", "item5"], ["item6"]],
    "NA as an item": [["NA"], ["tea", "NA"], ["NA", "jam", "tea"], *CARTS],
    "Total as an item": [["Total", "diesel"], *CARTS, ["Total"]],
    "names with commas": [["nuts, salted", "tea"], ["nuts, salted"], ["ham, smoked", "nuts, raw"]],
    "a rare first item": [["smoked eel"], *CARTS],
    "vintages": [["Rioja 2019"], ["Merlot 2020", "cheese"], ["Rioja 2018", "olives"], ["Merlot 2020"]],
    "double spacing": [row for cart in [["smoked eel"], *CARTS] for row in (cart, [])],
}


@pytest.mark.parametrize("case", ORDINARY)
def test_ordinary_baskets_are_not_refused(case, tmp_path):
    assert read_directly(save(tmp_path / "in.csv", as_csv(ORDINARY[case]))) == normal(filter(None, ORDINARY[case]))


@pytest.mark.parametrize(
    "names",
    [
        ["nuts, salted", "nuts, raw", "milk, whole, fresh", "ham, raw", "tea"],
        ["Food|Dairy|Milk", "Food|Dairy", "Food|Fruit|Apple|Red", "Home|Soap", "Home"],
        ["milk 1,5l", "juice 1,5l", "tea"],
        ["RED HEART MUG", "HEART RED BAG", "BAG RED", "MUG"],
        ["Total", "NA", "(none)", "[old] tea"],
    ],
)
def test_ordinary_names_in_shuffled_lines_are_not_refused(names, tmp_path):
    lines = [[key, names[key % len(names)]] for key in range(41)]
    assert read_directly(save(tmp_path / "in.csv", [["order", "product"], *lines]), **LONG) == normal(
        [n] for _, n in lines
    )


def test_a_flag_column_named_total_is_an_item(tmp_path):
    names = ["Total", *NAMES[1:]]
    wanted = normal([name for name, flag in zip(names, row, strict=True) if flag] for row in FLAGS)
    assert read_directly(save(tmp_path / "in.csv", [names, *FLAGS]), **ONEHOT) == wanted


def test_each_refusal_can_be_overruled(tmp_path):
    for case, options in [
        ("a header of one word", {"header": False}),
        ("NA", {"missing": "", "header": False}),
        ("two titles", {"header": False}),
    ]:
        rows = MISREADS[case][0]
        assert read_directly(save(tmp_path / "in.csv", rows), **options) == normal(rows)
    rows = in_one_cell("|".join)
    assert read_directly(save(tmp_path / "in.csv", rows), item_separator="none", **LONG) == normal(
        row[1:] for row in rows[1:]
    )


@pytest.mark.parametrize(
    ("keys", "advice"), [("1  2  3 ", "Fill it down"), ("112 33", "--where"), ("11      ", "name another")]
)
def test_advice_on_empty_keys_fits_their_pattern(keys, advice, tmp_path):
    with pytest.raises(UserError, match=advice):
        read_directly(save(tmp_path / "in.csv", [["order", "product"], *([key, "tea"] for key in keys)]), **LONG)
