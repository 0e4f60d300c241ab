import datetime
import random
from collections import defaultdict
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.tables import as_csv, normal, read, read_directly, save, save_workbook
from transforms import UserError
from transforms.io.long import grouping
from transforms.io.tabular import sheets

LONG = {"basket_column": "order", "item_column": "product"}
CART = [["rye bread", "thé", "007"], ["rye bread", "NA"], ["7", 'a "big", one']]
LINES = sorted(([key, item] for key, basket in enumerate(CART) for item in basket), key=lambda line: line[1])
TABLE = [["order", "product"], *LINES]
TYPES = ["csv", "tsv", "txt", "csv.gz", "parquet", "jsonl", "xlsx"]


@pytest.mark.parametrize("extension", TYPES)
def test_tables_of_each_layout_in_each_file_type(extension, tmp_path):
    path = tmp_path / f"in.{extension}"
    assert read(save(path, TABLE), **LONG) == normal(CART)
    flags = [["a", "b", "note"], [True, 2, "x"], [False, 0, "y"], [False, 1, "z"]]
    assert read(save(path, flags), layout="onehot", ignore_column="NOTE") == [[], ["a", "b"], ["b"]]
    people = [["id", "age", "town"], [1, 17, "Ely"], [2, 40, ""], [1, 18, "Ely"]]
    wanted = [["age=17", "age=18", "town=Ely"], ["age=40"]]
    assert read(save(path, people), layout="categorical", basket_column="id") == wanted


SAVED = {
    "semicolons and a BOM": "\ufeff" + as_csv(TABLE, delimiter=";"),
    "a sep line": "sep=|\n" + as_csv(TABLE, delimiter="|", lineterminator="\n"),
    "CR": as_csv(TABLE, lineterminator="\r"),
    "all quoted, no last line end": as_csv(TABLE, quoting=1).rstrip(),
    "titles and empty rows": as_csv(
        [["Sales, by line", ""], [], ["", ""], *TABLE[:3], [" "], ["", ""], *TABLE[3:], []]
    ),
    "other spellings of the header": as_csv([[" ORDER", "Product\xa0"], *LINES]),
    "padded cells": as_csv([TABLE[0], *([f" {key}" if len(item) % 2 else key, f"{item} "] for key, item in LINES)]),
    "line breaks in cells": as_csv([[key, "a\r\nb,\nc", item] for key, item in TABLE]),
}


@pytest.mark.parametrize("saved", SAVED)
def test_long_tables_as_people_save_them(saved, tmp_path):
    assert read_directly(save(tmp_path / "in.csv", SAVED[saved]), block_bytes=9, **LONG) == normal(CART)


def test_rows_of_a_basket_may_lie_in_any_file(tmp_path, monkeypatch):
    monkeypatch.setattr(grouping, "_MOST_BYTES_HELD", 3000)
    monkeypatch.setattr(grouping, "_CELLS_PER_BLOCK", 20)
    rng, baskets = random.Random(1), defaultdict(list)
    numbers = [*range(300), 2**40, 10**18 - 1, 10**18, -3]
    spelled = [*map(str, numbers), "01", "1.0", "+1", "C5", "é" * 9]
    for name, keys in [("a.csv", spelled), ("b.parquet", numbers), ("c.jsonl", numbers), ("d.parquet", range(9))]:
        lines = [[rng.choice(keys), f"item {rng.randrange(500)}"] for _ in range(1500)]
        save(tmp_path / name, [TABLE[0], *lines])
        for key, item in lines:
            baskets[str(key)].append(item)
    assert read(tmp_path, block_bytes=4000, **LONG) == normal(baskets.values())


def test_the_parts_of_a_compound_key_do_not_run_together(tmp_path):
    table = [
        ["a", "b", "i"],
        ["1", "23", "x"],
        ["12", "3", "y"],
        ['1", "2', "3", "v"],
        ["1", '2", "3', "w"],
        [1, 23, "z"],
    ]
    found = read(save(tmp_path / "in.csv", table), basket_column=["a", "b"], item_column="i")
    assert found == [["v"], ["w"], ["x", "z"], ["y"]]


@pytest.mark.parametrize(
    ("column", "wanted"),
    [
        (pa.array([17.0, 2.5, float("nan"), None]), ["17", "2.5"]),
        (pa.array([Decimal("17.00"), Decimal("2.50")]), ["17", "2.50"]),
        (
            pa.array([datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 8)]),
            ["2024-01-02", "2024-01-02 08:00:00"],
        ),
        (pa.array([b"a", None]), ["a"]),
        (pa.array([["a", None], None, ["b"]]), ["a", "b"]),
    ],
)
def test_typed_items_become_text(column, wanted, tmp_path):
    pq.write_table(pa.table({"order": [1.0] * len(column), "product": column}), tmp_path / "in.parquet")
    assert read_directly(tmp_path / "in.parquet", **LONG) == [wanted]


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        ('{"items": ["2024-01-02T00:00:00"]}\n{"items": []}\n{"items": null}\n{}\n', [[], ["2024-01-02T00:00:00"]]),
        ('{"items": [1, "b", 2.0]}\n\n', [["1", "2", "b"]]),
        ('{"items": [123456789012345678901]}', [["123456789012345678901"]]),
        ('["a", "b"]\r\nnull\r\n[]\r\n', [[], ["a", "b"]]),
        ('{"items": ["a"]}\nnull\n', [["a"]]),
    ],
)
@pytest.mark.parametrize("block_bytes", [3, 1000])
def test_lists_in_json_lines(content, wanted, block_bytes, tmp_path):
    assert read_directly(save(tmp_path / "in.jsonl", content), block_bytes=block_bytes) == wanted


def test_sheets(tmp_path, monkeypatch):
    book = {
        "Empty": [],
        "Carts": [[], [None, "tea", 17.0], [], [None, "jam"]],
        "Lines": [["March"], [], *TABLE, [], [None, "x"]],
    }
    path = save_workbook(tmp_path / "in.xlsx", book)
    assert read(path, sheet="carts") == [["17", "tea"], ["jam"]]
    for options, message in [
        ({}, '"Carts", "Lines". Name one with --sheet'),
        ({"sheet": "June"}, 'no sheet "June"'),
        ({"sheet": "Lines", **LONG}, 'row 12: the key "order" is empty'),
    ]:
        with pytest.raises(UserError, match=message):
            read(path, **options)
    monkeypatch.setattr(sheets, "LARGEST_WORKBOOK", 100)
    with pytest.raises(UserError, match="Save the sheet as CSV"):
        read(path)


PRICED = "order;product;price;day;code\n1;a;2,50;2024-01-31 09:00;007\n2;b;-1;2024-02-01;7\n3;c;;;9007199254740993\n"


@pytest.mark.parametrize(
    ("where", "wanted"),
    [
        ("price>0", "a"),
        ("Price = 2.5", "a"),
        ("price!=2.5", "bc"),
        ("price!=", "ab"),
        ("code=007", "a"),
        ("code=7", "ab"),
        ("code='7'", "b"),
        ("code=9007199254740992", ""),
        ("day<=2024-01-31", "a"),
        ("day>2024-01-31T08:59", "ab"),
        (["product!=a", "price<9"], "b"),
    ],
)
def test_where(where, wanted, tmp_path):
    assert read_directly(save(tmp_path / "in.csv", PRICED), where=where, **LONG) == [[item] for item in wanted]


@pytest.mark.parametrize(
    ("mark", "price"), [(",", "1,200.75"), (";", "1.200,75"), (";", "1\xa0200,75"), (";", "1200.75")]
)
def test_where_reads_what_leaves_no_doubt(mark, price, tmp_path):
    table = [["order", "product", "price", "day"], [1, "a", price, "2024/01/15"], [2, "b", 3, "2024/01/15"]]
    path = save(tmp_path / "in.csv", as_csv(table, delimiter=mark))
    assert read_directly(path, where=["price=1200.75", "day>2024-01-14"], **LONG) == [["a"]]


HEAD = "order,product\n"
ONEHOT = {"layout": "onehot"}


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("in.csv", HEAD + '1,"a\nb"\n\n2,b,c\n', LONG, "line 5: the row has 3 cells.*line 1 has 2"),
        ("in.csv", "sep=,\nTitle\n" + HEAD + "1,a\n,\n\n ,b\n", LONG, 'line 7: the key "order" is empty.*order!='),
        ("in.csv", "order,product,note\n,,x\n", LONG, "line 2: the key"),
        ("in.csv", HEAD + '1,"6 pot\n2,a\n3,"8 pan\n', LONG, "line 2: text follows the quote"),
        ("in.csv", HEAD + '1,a\n2,"b\n3,c\n', LONG, "line 3: a quoted cell is never closed"),
        ("in.csv", HEAD + "1,a\n" + HEAD, LONG, "line 3: the header appears again"),
        ("in.csv", "order,sku\n1,a\n", LONG, 'no column "product". Its columns are "order", "sku"'),
        ("in.csv", "order,product,product\n1,a,b\n", LONG, '2 columns named "product"'),
        ("in.csv", HEAD + "1,a\n", {"basket_column": "order"}, "give --item_column"),
        ("in.csv", HEAD + "1,a\n", {"item_column": "product"}, "give --basket_column"),
        ("in.csv", "order;product;n\n1;a;1.234\n", {"where": "n>0", **LONG}, 'line 2: .*"1.234".*--where'),
        ("in.csv", 'order,product,n\n1,a,"1,234"\n', {"where": "n=1234", **LONG}, 'line 2: .*"1,234"'),
        ("in.csv", "order,product,d\n1,a,2024-02-30\n", {"where": "d>2024-01-01", **LONG}, "line 2: .*2024-02-30"),
        ("in.csv", HEAD, {"where": "product>tea", **LONG}, "--where must be .* a number or a date"),
        ("in.csv", "a,b\n1,0\n1,-1\n", ONEHOT, 'line 3: the column "b" holds "-1"'),
        ("in.csv", "id,b\n1,0\n2,1\n3,1\n", ONEHOT, '"id" .* like an id.*--ignore_column'),
        ("in.csv", "a,b\nyes,no\nno,no\n", {}, "--layout onehot"),
        ("in.csv", "Beleg;Ware\n1;a\n1;b\n2;a\n", {}, "--basket_column"),
        ("in.csv", "Beleg,Ware\n" + "".join(f"B{n},W{n // 2}\n" for n in range(30)), {}, "--basket_column"),
        ("in.csv", "1,a\n1,b\n2,a\n2,c\n3,a\n", {}, "--basket_column"),
        ("in.csv", "Item 1,Item 2\na,b\nc\n", {}, "no header above"),
        ("in.csv", "a,b;c\nd;e,f\n", {}, "--delimiter"),
        ("in.parquet", TABLE, {}, "--basket_column"),
        ("in.parquet", [["a", "b"], [["x"], ["y"]]], {}, "--item_column"),
        ("in.parquet", [TABLE[0], [1, {"a": 1}]], LONG, '"product" holds struct'),
        ("in.parquet", [TABLE[0], *[[1, "a"]] * 70, [None, "b"]], LONG, "row 71: the key"),
        ("in.parquet", HEAD, LONG, "not a whole Parquet file"),
        ("in.xlsx", HEAD, LONG, "cannot be read as a workbook"),
        ("in.jsonl", '{"items": ["a"]}\n\n{"items": ["b"\n', {}, "line 3: this is not JSON"),
        ("in.jsonl", '{"items": "tea"}\n', {"item_column": "items"}, 'line 1: .*"tea", not a list'),
        ("in.jsonl", '{"items": ["a"]}\n{"items": "tea"}\n', {}, "mixes lists with single values"),
    ],
)
def test_refuses_what_would_be_misread(name, content, options, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read_directly(save(tmp_path / name, content), **options)


def test_an_explicit_layout_is_obeyed(tmp_path):
    assert read(save(tmp_path / "in.csv", "a,b\nyes,no\n"), layout="baskets") == [["a", "b"], ["no", "yes"]]


@pytest.mark.parametrize("mark", [",", ";", "\t"])
def test_the_separator_of_baskets_is_found(mark, tmp_path):
    assert read(save(tmp_path / "in.csv", as_csv(CART, delimiter=mark, quoting=1)), block_bytes=7) == normal(CART)


@pytest.mark.parametrize(("name", "options"), [("in.dat", {}), ("in.csv", LONG)])
def test_items_are_lowered_then_mapped_then_excluded(name, options, tmp_path):
    content = "order,product\n1,A\n1,b\n1,ΟΔΟΣ\n2,c\n" if options else "A b ΟΔΟΣ\nc\n"
    item_map = save(tmp_path / "map.xlsx", [["sku", "aisle"], ["a", "Dairy"], ["B", "dairy"], ["c", "Bags"]])
    found = read(save(tmp_path / name, content), ignore_case=True, item_map=item_map, exclude_item="BAGS", **options)
    assert found == [[], ["dairy", "οδος"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("i,n\na,x\na,x\na,y\n", 'line 4: .*"a" two targets'),
        ("i,n\na,\n", "line 2: .*alone"),
        ("1,x\n2,y\n", "a header"),
    ],
)
def test_refuses_an_unclear_item_map(content, message, tmp_path):
    with pytest.raises(UserError, match=message):
        read(save(tmp_path / "in.dat", "a\n"), item_map=save(tmp_path / "map.csv", content))
