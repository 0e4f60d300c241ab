import csv
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from pipelines import UserError, load, mine
from pipelines.jobs import exporting
from tests.oracle import SHOP

LABELS = {"beer": "Pale ale, 6 cans", "coke": "=Cola"}


@pytest.fixture(scope="module")
def labelled():
    result = mine([*SHOP, ["pizza", "chicken"]], min_count=2, min_confidence=0.6)
    result.summary["labels"] = LABELS
    return result


def test_flat(labelled):
    itemsets = labelled.flat("itemsets").set_index("item_codes")
    assert itemsets.loc["beer, coke", "items"] == '"Pale ale, 6 cans", =Cola'
    assert itemsets["count"].is_monotonic_decreasing
    assert labelled.flat()["lift"].tolist() == labelled.rules["lift"].tolist()
    assert list(mine(SHOP, min_count=9).flat("itemsets")) == ["items", "count", "support"]


def test_a_workbook_holds_the_flat_tables_and_no_formula(labelled, tmp_path):
    labelled.export(tmp_path / "out.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    assert book.sheet_names == ["Rules", "Itemsets"]
    for name in book.sheet_names:
        header, *rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python()
        flat = labelled.flat(name.lower()).replace(float("inf"), "inf")
        assert header == list(flat)
        assert rows == [pytest.approx(row) for row in flat.values.tolist()]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as parts:
        assert b"<f>" not in parts.read("xl/worksheets/sheet1.xml")


def test_the_command_writes_csv(labelled, command, tmp_path):
    labelled.save(tmp_path / "out")
    assert command("export --input out --output a.csv").stdout == f"Wrote {len(labelled.rules)} rules to a.csv.\n"
    assert "already exists" in command("export --input out --output a.csv", status=2).stderr
    command("export --input out --output a.csv --table itemsets --overwrite")
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert (len(rows), rows[1]["items"], rows[1]["count"]) == (len(labelled.itemsets), "'=Cola", "4")


def test_labels_are_shown_and_carried(labelled, command, tmp_path):
    labelled.save(tmp_path / "out")
    (tmp_path / "carts.dat").write_text("cracker beer\n")
    for line in ("rules --input out --min_confidence 0.6", "score --result out --input carts.dat"):
        assert '"Pale ale, 6 cans" -> =Cola' in command(line).stdout
    assert "=Cola (from" in command("recommend --rules out --input carts.dat --output advice").stdout
    assert load(tmp_path / "advice").flat("recommendations").loc[0, ["item", "item_code"]].tolist() == ["=Cola", "coke"]
    assert labelled.keep(labelled.rules[:1]).summary["labels"] == LABELS


def test_what_does_not_fit_is_refused_and_harms_no_file(labelled, tmp_path, monkeypatch):
    (path := tmp_path / "out.xlsx").write_text("older")
    with pytest.raises(UserError, match="too long for a cell"):
        mine([["x" * 40_000]], min_count=1).export(path, overwrite=True)
    monkeypatch.setattr(exporting, "_MOST_SHEET_ROWS", 3)
    with pytest.raises(UserError, match=r"rows that a sheet holds. Export to a \.csv"):
        labelled.export(path, overwrite=True)
    assert path.read_text() == "older"
    with pytest.raises(UserError, match=r"ends in \.xlsx or \.csv"):
        labelled.export(tmp_path / "out.xls")
    with pytest.raises(UserError, match="holds no recommendations"):
        labelled.export(tmp_path / "out.csv", table="recommendations")
