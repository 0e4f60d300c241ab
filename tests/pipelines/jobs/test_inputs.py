import json
import pickle

import pandas as pd
import pyarrow as pa
import pytest

from pipelines import load, mine
from tests.running import collect, itemsets_in, summary_of
from tests.tables import read, save
from transforms import CountItems, ReadBaskets, UserError
from transforms.io.as_mined import options_as_mined
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import read_item_map
from transforms.io.misreads.advice import WarnOfColumns
from transforms.io.tabular import quantiles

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


def test_quantiles_are_exact_over_all_files_and_are_saved(command, tmp_path, monkeypatch):
    monkeypatch.setattr(quantiles, "_MOST_NUMBERS_HELD", 10)
    (tmp_path / "in").mkdir()
    save(
        tmp_path / "in/a.csv", [["x", "y", "ok"], *([n * n, n, "t"] for n in range(60)), [10**9, 0, "f"], ["?", 0, "t"]]
    )
    save(tmp_path / "in/b.parquet", [["x", "y", "ok"], *([n * n, n, "t"] for n in range(60, 100))])
    options = "--layout categorical --where ok=t --missing ? --quantiles x=4 --cut y=50"
    command(f"mreclat --input in {options} --min_count 1 --max_length 1 --output out")
    ranges = {items[0]: count for items, count in itemsets_in(tmp_path / "out").items() if "x" in items[0]}
    assert ranges == {"x<625": 25, "625<=x<2500": 25, "2500<=x<5625": 25, "x>=5625": 25}
    summary = summary_of(tmp_path / "out")
    assert summary["edges"] == {"x": [625, 2500, 5625], "y": [50]}

    later = options_as_mined(summary, InputOptions(layout="categorical", quantiles="X=2"))
    assert read(save(tmp_path / "new.csv", "x\n700\n701\n"), **without_input(later)) == [["625<=x<2500"]] * 2
    with pytest.raises(UserError, match="y=50"):
        options_as_mined(summary, InputOptions(layout="categorical", cut="y=60"))


def test_new_rows_are_cut_at_the_saved_edges_and_may_lack_the_column_to_predict(command, tmp_path):
    save(tmp_path / "in.csv", [["age", "spend"], *([age, 100 * age] for age in range(20, 60))])
    command("mreclat --input in.csv --layout categorical --quantiles age=2 spend=2 --min_count 5 --output mined")
    command("rules --input mined --min_confidence 1 --consequent_column spend --output rules")
    save(tmp_path / "new.csv", "age\n39\n40\n90\n")
    command("recommend --rules rules --input new.csv --layout categorical --output out")
    wanted = ["spend<4000", "spend>=4000", "spend>=4000"]
    assert advice(tmp_path / "out") == [(f"new.csv:{line}", item) for line, item in enumerate(wanted, 2)]


def without_input(options):
    return {name: value for name, value in options.as_dict().items() if name != "input"}


def test_warns_of_a_filter_or_an_exclusion_that_matches_nothing(command, tmp_path, caplog):
    save(tmp_path / "in.csv", "order,product,n\n1,POST,1\n1,tea,2\n")
    command(f"mreclat --input in.csv {LONG} --exclude_item tea POSTAGE --min_count 1")
    assert [record.message for record in caplog.records if "exclude" in record.message] == [
        '--exclude_item "POSTAGE" is in no basket. The nearest item is "POST".'
    ]
    reader = ReadBaskets(
        tmp_path / "in.csv", basket_column="order", item_column="product", where=["n>1", "product=POST", "n>0"]
    )
    caplog.clear()
    collect(lambda p: (p | reader.with_summaries())[0])
    assert [record.message.partition(" left")[0] for record in caplog.records if "--where" in record.message] == [
        '--where "product=POST"'
    ]


def test_warns_of_columns_with_no_frequent_item(tmp_path, caplog):
    path = save(tmp_path / "in.csv", [["age", "rooms", "name"], *([20 + n, 2, f"n{n}"] for n in range(9))])

    def build(pipeline):
        blocks, summaries = pipeline | ReadBaskets(path, layout="categorical").with_summaries()
        return (blocks | CountItems(min_count=2), *summaries) | WarnOfColumns(["rooms", "churn"])

    collect(build)
    assert 'frequent item in "age". Group' in caplog.text
    assert '--consequent_column "churn"' in caplog.text
    assert "rooms" not in caplog.text


@pytest.mark.parametrize(
    "form",
    [
        dict,
        pd.Series,
        lambda pairs: pd.DataFrame([*pairs.items()]),
        lambda pairs: pa.table([[*pairs], [*pairs.values()]], ["a", "b"]),
    ],
)
def test_an_item_map_may_be_given_in_python(form):
    options = InputOptions(item_map=form({1: "Tea", 2: "Tea "}))
    assert read_item_map(pickle.loads(pickle.dumps(options)).item_map, True, "utf-8") == {"1": "tea", "2": "tea"}


def test_mine_takes_a_dict_for_a_map_and_text_for_baskets():
    result = mine(pd.Series(["1|jam", "2", None]), item_separator="|", item_map={1: "tea", 2: "tea"}, min_count=2)
    assert result.itemsets["count"].tolist() == [2]
    assert json.loads(json.dumps(result.summary))["item_map"] == {"1": "tea", "2": "tea"}


def test_mine_takes_half_floats():
    assert len(mine(pd.DataFrame({"a": [1, 0], "b": [1, 1]}, dtype="float16"), min_count=1).itemsets) == 3
