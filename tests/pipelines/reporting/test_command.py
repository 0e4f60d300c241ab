import html
import shutil
from pathlib import Path

import pytest

from pipelines import UserError, load, mine
from pipelines.cli import commands
from pipelines.cli.command import Command
from pipelines.reporting.wording import PATH_OPTIONS
from tests.oracle import SHOP
from tests.pipelines.reporting.by_hand import with_summary
from tests.pipelines.reporting.conftest import AWKWARD_ITEMS, data_in, prose_in, rows_in
from transforms import option_types


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl", "fimi"])
def test_every_format_gives_the_page_that_python_does(output_format, mined, command):
    result = mine(SHOP, min_count=1) if output_format == "fimi" else mined
    result.save("out", output_format=output_format)
    result.report("expected.html")
    assert command("report --input out --output pages/r.html").stdout == "Wrote pages/r.html.\n"
    assert Path("pages/r.html").read_bytes() == Path("expected.html").read_bytes()


def test_a_report_is_replaced_only_on_request_and_another_file_never(awkward, command):
    awkward.save("out")
    command("report --input out --output r.html")
    assert "--overwrite" in command("report --input out --output r.html", status=2).stderr
    with pytest.raises(UserError, match="already holds a report"):
        awkward.report("r.html")
    assert "of 12 rules" in command("report --input out --output r.html --overwrite --max_rules 3").stdout
    assert len(rows_in(data_in(Path("r.html")), "rules")) <= 3

    Path("mine.html").write_text("<p>My own page</p>")
    assert "is not a report" in command("report --input out --output mine.html --overwrite", status=2).stderr
    assert Path("mine.html").read_text() == "<p>My own page</p>"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--output r.html", "--input is required"),
        ("--input out", "--output is required"),
        ("--input nowhere --output r.html", "holds no finished result"),
        ("--input out/summary.json --output r.html", "holds no finished result"),
        ("--input torn --output r.html", "is missing"),
        ("--input out --output out", "is a folder"),
        ("--input out --output out/summary.json/r.html", "Cannot write"),
        ("--input out --output r.html --max_rules 0", "--max_rules must be"),
        ("--input out --output r.html --max_rule 9", "Did you mean --max_rules?"),
    ],
)
def test_refusals(options, message, awkward, command):
    awkward.save("out")
    shutil.copytree("out", "torn", ignore=shutil.ignore_patterns("rules-*"))
    assert message in command(f"report {options}", status=2).stderr
    assert not Path("r.html").exists()


def test_a_corrupt_shard_is_named(awkward, command):
    awkward.save("out")
    (shard,) = Path("out/rules").iterdir()
    shard.write_bytes(b"PAR1" + bytes(200) + shard.read_bytes()[204:])
    assert f"{shard} is damaged" in command("report --input out --output r.html", status=2).stderr


def test_the_notebook_display_escapes_items(awkward):
    display = awkward._repr_html_()
    assert "<strong>33</strong> baskets" in display
    assert "<strong>12</strong> rules" in display
    assert "mathjax_ignore" in display
    for item in AWKWARD_ITEMS[:4]:
        assert f">{html.escape(item)}<" in display
    assert "<script" not in display


def test_control_characters_are_spelled_out_and_joiners_kept(tmp_path):
    mine([["a\x1b[31m\u202eb", "می\u200cخواهم"]], min_count=1).report(tmp_path / "r.html")
    assert data_in(tmp_path / "r.html")["items"] == [[r"a\x1b[31m\u202eb", 1], ["می\u200cخواهم", 1]]


def test_the_page_names_its_input_but_not_the_folder(tmp_path):
    (tmp_path / "in.dat").write_text("a b\n")
    mine(tmp_path / "in.dat", min_count=1, output=tmp_path / "out").report(tmp_path / "r.html")
    assert "--input in.dat" in prose_in(tmp_path / "r.html")
    assert str(tmp_path) not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_recommendations_name_no_folder_and_keep_files_of_one_name_apart(command, tmp_path):
    for folder in ("private/monday", "private/tuesday"):
        Path(folder).mkdir(parents=True)
        Path(folder, "carts.dat").write_text("a\n")
    Path("private/map.csv").write_text("item,name\nc,b\n")
    mine([["a", "b"]], min_count=1, min_confidence=1).save("private/mined")
    inputs = f"--input {tmp_path}/private/monday/carts.dat --input private/tuesday/carts.dat"
    command(f"recommend --rules {tmp_path}/private/mined {inputs} --item_map private/map.csv --output private/advice")
    command("report --input private/advice --output r.html")
    baskets = [row["basket"] for row in rows_in(data_in(Path("r.html")), "recommendations")]
    assert baskets == ["carts.dat:1", "carts.dat (2):1"]
    for text in (Path("r.html").read_text(encoding="utf-8"), load("private/advice")._repr_html_()):
        assert "carts.dat (2):1" in text
        assert not [folder for folder in ("private/", "monday/", "tuesday/", str(tmp_path)) if folder in text]


def test_a_key_that_looks_like_a_path_is_kept(command):
    mine([["a", "b"]], min_count=1, min_confidence=1).save("mined")
    Path("orders.csv").write_text("order,item\n2024/07:1,a\n")
    command("recommend --rules mined --input orders.csv --basket_column order --item_column item --output advice")
    command("report --input advice --output r.html")
    assert rows_in(data_in(Path("r.html")), "recommendations")[0]["basket"] == "2024/07:1"


def test_every_option_that_takes_a_path_is_known_as_one():
    kinds = [kind for one in vars(commands).values() if isinstance(one, Command) for kind in one.kinds]
    paths = {name for kind in kinds for name, option, _ in kind.declared() if option.check is option_types.path}
    assert "input" in paths
    assert paths <= set(PATH_OPTIONS)


def test_labels_are_escaped_and_only_those_of_shown_items_are_in_the_page(awkward, tmp_path):
    labelled = with_summary(awkward, labels={"007": "<i>agent</i>\x1b", "absent": "never shown"})
    labelled.report(tmp_path / "r.html")
    assert data_in(tmp_path / "r.html")["labels"] == [["007", r"<i>agent</i>\x1b"]]
    for text in ((tmp_path / "r.html").read_text(encoding="utf-8"), labelled._repr_html_()):
        assert r"&lt;i&gt;agent&lt;/i&gt;\x1b (007)" in text
        assert "never shown" not in text
