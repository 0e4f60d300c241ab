import shutil
import sys

import pytest

from tests.tables import read, read_directly, save, save_delta_table
from transforms import UserError

LONG = {"basket_column": "order", "item_column": "product"}


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    return save(path, content)


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "xlsx"])
def test_partition_folders_are_columns(extension, tmp_path):
    root = tmp_path / "run=7" / "sales"
    for folder, item in [
        ("shop=a%2Fb/year=2023", "x"),
        ("shop=a%2Fb/year=2024", "y"),
        ("shop=__HIVE_DEFAULT_PARTITION__/year=2024", "z"),
    ]:
        put(root / folder / f"part.{extension}", [["order", "product"], [1, item]])
    assert read_directly(root, basket_column=["order", "year"], item_column="product") == [["x"], ["y", "z"]]
    assert read_directly(root, where="shop=a/b", **LONG) == [["x", "y"]]
    assert read_directly(root / "shop=a%2Fb", basket_column="order", item_column="year", where="shop!=") == [
        ["2023", "2024"]
    ]
    wanted = [["product=y", "shop=a/b", "year=2024"], ["product=z", "year=2024"]]
    assert read_directly(f"{root}/*/*/*", layout="categorical", ignore_column="order", where="year>2023") == wanted


def test_where_skips_folders_unread(tmp_path):
    put(tmp_path / "shop=x" / "0.dat", "a b\nc\n")
    put(tmp_path / "shop=y" / "0.parquet", "not Parquet")
    assert read(tmp_path, where="shop in x,z") == [["a", "b"], ["c"]]
    assert read_directly(tmp_path, where="shop=x", layout="baskets", basket_column="shop") == [["a", "b", "c"]]


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_a_partition_is_no_one_hot_item(extension, tmp_path):
    put(tmp_path / "day=1" / f"0.{extension}", [["a", "b"], [1, 0]])
    for options in ({}, {"where": "day=1"}, {"basket_column": "day"}, {"ignore_column": "day"}):
        assert read_directly(tmp_path, layout="onehot", **options) == [["a"]]


@pytest.fixture
def table(tmp_path):
    return save_delta_table(tmp_path / "my table")


def test_a_delta_table_is_read_as_its_current_version(table):
    assert read(table, **LONG) == [["a", "b"], ["d"], ["e"]]
    assert read_directly(table.parent, where="shop=x y%", **LONG) == [["a", "b"]]
    assert read_directly(table, where="n>0", **LONG) == [["d"]]
    assert read_directly(f"{table}/shop=x*/*.parquet", **LONG) == [["a", "b"]]


def test_refuses_a_delta_table_that_cannot_be_read_rightly(table, monkeypatch):
    shutil.rmtree(table / "shop=z")
    with pytest.raises(UserError, match="missing from its Delta table"):
        read_directly(table, **LONG)
    put(
        table / "_delta_log" / f"{3:020}.json",
        '{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["future"],"writerFeatures":["future"]}}\n',
    )
    with pytest.raises(UserError, match="is a Delta table"):
        read_directly(table, **LONG)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(UserError, match="pip install deltalake"):
        read_directly(table, **LONG)


@pytest.mark.parametrize(
    ("mark", "kind"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")]
)
@pytest.mark.parametrize("named", ["", "t", "t/data", "t/data/*.parquet", "t/data/0.parquet"])
def test_refuses_other_table_formats(mark, kind, named, tmp_path):
    put(tmp_path / "t" / mark, "{}")
    put(tmp_path / "t/data/0.parquet", [["order", "product"], [1, "a"]])
    with pytest.raises(UserError, match=kind):
        read_directly(tmp_path / named, **LONG)
