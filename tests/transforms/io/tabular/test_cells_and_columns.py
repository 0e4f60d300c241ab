import json
import random

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables import as_csv, normal, read_directly, save, save_workbook
from transforms import UserError
from transforms.io.input_options import InputOptions
from transforms.io.tabular import bins, cells

LONG = {"basket_column": "order", "item_column": "product"}
TYPES = ["csv", "xlsx", "parquet", "jsonl"]
AWKWARD = [
    "a",
    "it's",
    'say "hi"',
    "both ' and \"",
    "x, y",
    "[z]",
    "back\\slash",
    "thé",
    "😀",
    "None",
    "long " * 20 + "end",
]


def random_carts(seed, names):
    rng = random.Random(seed)
    return [rng.sample(names, rng.randint(1, 5)) for _ in range(60)]


@pytest.mark.parametrize("extension", TYPES)
@pytest.mark.parametrize(
    ("separator", "spell"),
    [
        ("list", repr),
        ("list", json.dumps),
        ("list", lambda cart: repr(tuple(cart))),
        ("list", lambda cart: str(np.array(cart))),
        ("|", " | ".join),
        (" and/or ", " and/or ".join),
        ("•", "•".join),
    ],
)
def test_lists_in_a_cell(separator, spell, extension, tmp_path):
    carts = random_carts(1, AWKWARD)
    path = save(tmp_path / f"in.{extension}", [["order", "product"], *enumerate(map(spell, carts))])
    assert read_directly(path, item_separator=separator, block_bytes=300, **LONG) == normal(carts)
    assert read_directly(path, item_separator=separator, item_column="product") == normal(carts)


def test_entries_of_a_list_need_no_quotes_and_are_never_run(tmp_path):
    cells = ["[1, 2, None]", "{tea,green jam}", "[]", "", "[__import__('os').getpid()]"]
    path = save(tmp_path / "in.csv", [["order", "product"], *enumerate(cells)])
    wanted = [["1", "2"], ["tea", "green jam"], [], [], ["__import__('os').getpid()"]]
    assert read_directly(path, item_separator="list", **LONG) == normal(wanted)


@pytest.mark.parametrize("cell", ["tea", "['a', ['b']]", "['a]", "['a'x]", "[", "['a\\']"])
@pytest.mark.parametrize("options", [LONG, {"item_column": "product"}])
def test_refuses_a_cell_that_is_no_list(cell, options, tmp_path):
    path = save(tmp_path / "in.csv", [["order", "product"], [1, "['a']"], [2, cell]])
    with pytest.raises(UserError, match=r"line 3: .* is not a list"):
        read_directly(path, item_separator="list", **options)


@pytest.mark.parametrize("name", ["in.txt", "in.csv"])
def test_a_printed_list_on_each_line(name, tmp_path):
    path = save(tmp_path / name, "['green tea', 'jam']\n['jam']\n")
    assert read_directly(path, item_separator="list") == [["green tea", "jam"], ["jam"]]


def test_lists_in_categorical_cells_and_in_several_columns(tmp_path):
    path = save(tmp_path / "in.csv", "film,genre,cast\n1,war|drama,ann\n2,,bob|NA\n")
    options = {"item_separator": "|", "missing": "NA", "basket_column": "film"}
    assert read_directly(path, layout="categorical", **options) == [
        ["cast=ann", "genre=drama", "genre=war"],
        ["cast=bob"],
    ]
    assert read_directly(path, item_column=["genre", "cast"], **options) == [["ann", "drama", "war"], ["bob"]]


@pytest.mark.parametrize("block_bytes", [20, 1 << 20])
@pytest.mark.parametrize("mark", ",;\t")
def test_baskets_across_columns(mark, block_bytes, tmp_path):
    carts, rng = random_carts(2, [*AWKWARD[:9], "two\nlines"]), random.Random(2)
    rows = [[key, rng.choice(["", "x"]), "", *cart, *[""] * rng.randrange(3)] for key, cart in enumerate(carts)]
    path = save(tmp_path / "in.csv", as_csv([["TID", "note", "Item1", "Item2"], *rows], delimiter=mark))
    for options in (
        {"ignore_column": ["tid", "note"]},
        {"layout": "baskets", "basket_column": "TID", "ignore_column": "note"},
        {"item_column": ["Item1", "Item2"]},
    ):
        assert read_directly(path, block_bytes=block_bytes, **options) == normal(carts)
    noted = [cart for cart, row in zip(carts, rows, strict=True) if row[1]]
    assert read_directly(path, block_bytes=block_bytes, ignore_column=["tid", "note"], where="note=x") == normal(noted)


@pytest.mark.parametrize("extension", ["csv", "csv.gz", "xlsx"])
def test_rows_are_skipped_whatever_they_hold(extension, tmp_path):
    rows = [["order", "product"], [], ["x"], ["order", "product"], [1, "a"], ["", "b"]]
    path = save(tmp_path / f"in.{extension}", rows)
    assert read_directly(path, skip_rows=3, where="order!=", **LONG) == [["a"]]
    assert read_directly(path, skip_rows=4, header=False, basket_column="1", item_column="2", where="1!=") == [["a"]]
    assert read_directly(path, skip_rows=99) == []
    with pytest.raises(UserError, match=r"(line|row) 6: the key"):
        read_directly(path, skip_rows=3, **LONG)


@pytest.mark.parametrize("extension", TYPES)
def test_missing_values_in_each_layout(extension, tmp_path):
    def read(rows, **options):
        return read_directly(save(tmp_path / f"in.{extension}", rows), missing=["?", -999], **options)

    assert read([["a", "b"], ["?", 1], ["yes", -999]], layout="onehot") == [["a"], ["b"]]
    assert read([["a", "b"], ["?", 1], ["x", -999]], layout="categorical", cut="b=5") == [["a=x"], ["b<5"]]
    lines = [["order", "product", "n"], ["1", "?", "2"], ["2", "tea", "?"], ["?", "jam", "3"], ["3", "bun", "1"]]
    assert read(lines, where=["order!=", "n>0"], **LONG) == [[], ["bun"]]


def test_a_line_of_missing_values_is_no_basket(tmp_path):
    assert read_directly(save(tmp_path / "in.dat", "a NA\nNA NA\nb\xa0c\n"), missing="NA") == [["a"], ["b", "c"]]


@pytest.mark.parametrize("damage", [b"\0", b"\xe9"])
@pytest.mark.parametrize(
    "options",
    [LONG, {"layout": "baskets", **LONG}, {"layout": "baskets", "basket_column": "order", "ignore_column": "day"}],
)
def test_damage_matters_only_in_a_column_that_is_used(damage, options, tmp_path):
    data = b"day,order,product\nmon,1,a\n\n%bmon,1,b\n" % damage
    assert read_directly(save(tmp_path / "in.csv", data), **options) == [["a", "b"]]
    with pytest.raises(UserError, match="line 5: .*" + ("Remove it" if damage == b"\0" else "--encoding")):
        read_directly(
            save(tmp_path / "in.csv", data.replace(damage, b"", damage == b"\0") + b"tue,2,c%b\n" % damage), **options
        )


def test_merged_cells_hold_their_value_in_every_row(tmp_path):
    rows = [[], [None, "Sales"], [None, "order", "product"], [None, 1, "a"], [None, None, "b"], [None, 2, "c"]]
    path = save_workbook(tmp_path / "in.xlsx", {"Sheet1": rows}, merged=["B2:C2", "B4:B5"])
    assert read_directly(path, **LONG) == [["a", "b"], ["c"]]


SHOPS = [
    ["order", "product", "Made in", "price in EUR", "day"],
    [1, "a", "France", "£2.50", "12/1/2010 8:26"],
    [2, "b", "Korea, South", "-$1", "1/12/2011 9:00"],
    [3, "c", "Spain", "1,200.00 €", "1/13/2011 9:00"],
    [4, "d", "", "", ""],
]


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        ("Made in in France, Spain", "ac"),
        ("made in NOT IN ('France', \"Korea, South\")", "cd"),
        ("product in 'a=b',d", "d"),
        ("order in 1.0,3,x", "ac"),
        ("price in EUR>0", "ac"),
        ("price in EUR<=€2.5", "ab"),
        ("day>=2011-01-01", "bc"),
        ("day=2011-01-12", "b"),
        ("day not in 2010-12-01,2011-01-13", "bd"),
    ],
)
def test_membership_currency_and_typed_dates(where, wanted, tmp_path):
    found = read_directly(save(tmp_path / "in.csv", SHOPS), where=where, date_format="%m/%d/%Y %H:%M", **LONG)
    assert found == [[item] for item in wanted]


def test_refuses_a_date_that_does_not_fit_the_format(tmp_path):
    with pytest.raises(UserError, match=r'line 4: .*"1/13/2011 9:00".*--date_format'):
        read_directly(save(tmp_path / "in.csv", SHOPS), where="day>2011-01-01", date_format="%d/%m/%Y %H:%M", **LONG)


@pytest.mark.parametrize("extension", TYPES)
def test_cut(extension, tmp_path):
    path = save(
        tmp_path / f"in.{extension}", [["Age", "k"], [-1.0, "x"], [2.5, "x"], [49.9, "x"], [50.0, "x"], [None, "x"]]
    )
    wanted = [["Age<2.5"], ["2.5<=Age<50"], ["2.5<=Age<50"], ["Age>=50"], []]
    assert read_directly(path, layout="categorical", cut={"age": [2.5, 50]}, ignore_column="k") == normal(wanted)


@pytest.mark.parametrize("seed", range(20))
def test_no_other_edge_is_nearer_to_its_quantile(seed):
    rng = np.random.default_rng(seed)
    numbers, ranges = rng.geometric(rng.uniform(0.02, 0.5), 97).astype(float), int(rng.integers(2, 8))
    values, counts = np.unique(numbers, return_counts=True)
    wanted = {min(values[1:], key=lambda v: abs((numbers < v).sum() * ranges - 97 * k)) for k in range(1, ranges)}
    assert bins.quantile_edges(values, counts, ranges) == sorted(wanted)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cut": "age=30"}, "--layout categorical"),
        ({"cut": "age=50,30", "layout": "categorical"}, "rising edges"),
        ({"quantiles": "age=1", "layout": "categorical"}, "from 2"),
        ({"quantiles": "age=2", "cut": "AGE=3", "layout": "categorical"}, "named twice"),
        ({"date_format": "dd/mm/yyyy"}, "strptime"),
        ({"item_separator": ",", "layout": "onehot"}, "not for --layout onehot"),
        ({"item_map": 3}, "a dict"),
    ],
)
def test_refuses_wrong_options(options, message):
    with pytest.raises(UserError, match=message):
        InputOptions(**options)


@pytest.mark.parametrize("first", ['[null,"a"]', '[null,null,"a"]'])
def test_a_json_list_may_start_with_null(first, tmp_path):
    path = save(tmp_path / "in.jsonl", f'{{"items":{first}}}\n{{"items":["a","b"]}}\n')
    assert read_directly(path) == [["a"], ["a", "b"]]


@pytest.mark.parametrize("block_bytes", [100, 1 << 20])
def test_a_one_hot_table_wider_than_it_is_long(block_bytes, tmp_path):
    rng, names = random.Random(4), [f"item {number}" for number in range(3000)]
    carts = [rng.sample(names, length) for length in (5, 0, 70, 1)]
    rows = [
        [rng.choice(["1", "yes", 2]) if name in cart else absent for name in names]
        for cart, absent in zip(carts, ["", 0, "no", ""], strict=True)
    ]
    assert read_directly(save(tmp_path / "in.csv", [names, *rows]), block_bytes, layout="onehot") == normal(carts)


def test_half_floats(tmp_path):
    halves = pa.array(np.array([1, 0, 2.5], np.float16))
    pq.write_table(pa.table({"order": halves, "product": halves, "n": halves}), path := tmp_path / "in.parquet")
    assert read_directly(path, where="n>0", **LONG) == [["1"], ["2.5"]]
    assert read_directly(path, layout="onehot", ignore_column=["order", "n"]) == [[], ["product"], ["product"]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("a,b\n1,0\n1\n", {"layout": "onehot"}, "line 3: the row has 1 cells"),
        ("a,b\n1,0\n1,0,,\n", {"layout": "onehot"}, "line 3: the row has 4 cells"),
        ("x,y\ntea\nx,y\n", {"header": True}, "line 3: the header appears again"),
        ("a,b,note\ntea,jam,x,y\n", {"item_column": ["a", "b"]}, "line 2: the row has 4 cells"),
        ("age\n3\nold\n", {"layout": "categorical", "cut": "age=2"}, 'line 3: .*"old".*--missing'),
    ],
)
def test_refuses_rows_that_do_not_fit(content, options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read_directly(save(tmp_path / "in.csv", content), **options)


@pytest.mark.parametrize(
    ("floats", "texts"),
    [
        ([7.0, -0.0, -3.0], ["7", "0", "-3"]),
        ([7.0, 2.0**63], ["7", "9223372036854775808"]),
        ([7.0, 1.5], ["7", "1.5"]),
        ([7.0, float("nan"), float("inf")], ["7", "", "inf"]),
    ],
)
def test_a_whole_number_has_no_fraction_whatever_shares_its_column(floats, texts):
    assert cells.column_of(floats, "id").to_pylist() == texts
