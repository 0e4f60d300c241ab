"""The console script and the process around a command. `tests/test_install.py` runs the installed script."""

import re

import pytest

from pipelines.cli import script
from pipelines.cli.lean_imports import _is_for_dataflow
from tests.running import ROOT, python


@pytest.fixture
def mreclat(tmp_path):
    path = tmp_path / "mreclat"
    path.write_text("from pipelines.cli.script import main\nmain()")
    return lambda *arguments: python(path, *arguments)


def test_help_lists_every_command_with_what_it_does(mreclat):
    commands = {path.stem for path in (ROOT / "pipelines").glob("[a-z]*.py")} - {"mreclat"}
    listed = re.findall(r"^    (\w+)(?: \(mreclat\))?\s+[a-z].+", mreclat().stdout, re.MULTILINE)
    assert listed[0] == "mine"
    assert set(listed) == {"mine", "cluster", "jars", *commands}


@pytest.mark.parametrize("name", ["mine", "cluster"])
def test_usage_shows_the_name_that_was_typed(name, mreclat):
    done = mreclat(name, "--help")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith(f"usage: mreclat {name} ")
    assert "python -m" not in done.stdout


@pytest.mark.parametrize("arguments", [["mien"], ["--input", "in.dat"]])
def test_a_missing_command_is_refused_with_the_choices(arguments, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["mreclat", *arguments])
    monkeypatch.setenv("PYTHONSAFEPATH", "")
    with pytest.raises(SystemExit, match="2"):
        script.main()
    assert "'recommend'" in capsys.readouterr().err


def test_a_command_imports_no_package_that_it_does_not_use():
    arguments = "--input", "examples/shop.txt", "--min_support=5%"
    done = python("-m", "pipelines.mreclat", *arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode == 0
    # A hidden package is still listed once, as an attempt, so look for its parts.
    assert not re.findall(r"\| +((?:pandas|pymongo|IPython|google\.cloud\.dataflow_v1beta3)\.\S+)", done.stderr)


def test_only_the_runner_says_whether_dataflow_is_needed():
    assert _is_for_dataflow(["--runner", "DataflowRunner"])
    assert not _is_for_dataflow(["--input", "dataflow.csv", "--runner"])
