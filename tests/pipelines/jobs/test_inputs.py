import pytest

from pipelines import load
from tests.running import summary_of
from tests.tables import save

LONG = "--basket_column order --item_column product"


def advice(folder):
    return [*load(folder).recommendations[["basket", "item"]].itertuples(index=False, name=None)]


def test_every_row_is_accounted_for(command, tmp_path):
    save(tmp_path / "in.csv", "order,product,n\n1,a,1\n1,a ,2\n,,\n2,,1\n3,b,0\n4,b,0\n")
    printed = command(f"mreclat --input in.csv {LONG} --where n>0 --min_count 1 --output out").stdout
    assert printed.startswith("5 rows read, 2 filtered out, 1 repeated, 1 with no item\n")
    summary = summary_of(tmp_path / "out")
    assert [summary[key] for key in ("rows_read", "rows_filtered", "rows_repeated", "baskets")] == [5, 2, 1, 2]


@pytest.mark.parametrize(("options", "warns"), [("2", True), ("3", False), ("2 --ignore_case", False)])
def test_warns_if_a_frequent_item_has_another_case(options, warns, command, tmp_path, caplog):
    save(tmp_path / "in.dat", "Thé x\nThé x\nTHÉ x\n")
    command(f"mreclat --input in.dat --direct_num_workers 5 --min_count {options}")
    assert ('"THÉ" and "Thé"' in caplog.text) == warns


def test_warns_of_a_no_break_space(command, tmp_path, caplog):
    save(tmp_path / "in.csv", "rye bread,jam\nrye\xa0bread,jam\n")
    command("mreclat --input in.csv --min_count 1")
    assert '"rye bread" and "rye\\xa0bread". They are counted apart. Merge them with --item_map' in caplog.text


def test_a_result_keeps_its_case_and_item_map(command, tmp_path):
    save(tmp_path / "in.dat", "1 Jam\n1 JAM\n")
    item_map = save(tmp_path / "map.csv", "sku,name\n1,Tea\n")
    command("mreclat --input in.dat --min_count 1 --ignore_case --item_map map.csv --output mined")
    item_map.unlink()
    command("rules --input mined --min_confidence 1 --consequent JAM --output rules")
    save(tmp_path / "carts.csv", "day,who,product\n1,ann,1\n2,ann,TEA\n2,ann,jAm\n")
    command("recommend --rules rules --input carts.csv --basket_column day who --item_column product --output out")
    assert advice(tmp_path / "out") == [('["1", "ann"]', "jam")]


@pytest.mark.parametrize(
    ("name", "content", "options", "labels"),
    [
        ("c.csv", 'sep=;\r\n\r\n"x\ny";b\n ; \na;z\n', "", ["c.csv:6"]),
        ("c.dat", "b\n\n" * 40_000 + "a\n", "", ["c.dat:80001"]),
        ("c.csv", "Title\na,b\n0,0\n,\n1,0\n", "--layout onehot", ["c.csv:5"]),
        ("c.parquet", [["items"], [None], [["a"]]], "", ["c.parquet:2"]),
        ("c.csv", "order,product\n01,a\n1,a\nx,b\n", LONG, ["01", "1"]),
    ],
    ids=["quotes", "several ranges", "one-hot", "lists", "keys"],
)
def test_recommendations_name_their_basket(name, content, options, labels, command, tmp_path):
    save(tmp_path / "in.dat", "a c\n")
    command("mreclat --input in.dat --min_count 1 --min_confidence 1 --output mined")
    command(f"recommend --rules mined --input {save(tmp_path / name, content).name} {options} --output out")
    assert advice(tmp_path / "out") == [(label, "c") for label in labels]
