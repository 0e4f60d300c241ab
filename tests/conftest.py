import importlib
import shlex
from typing import NamedTuple

import pytest


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a line such as `mreclat --input in.dat` in this process, from `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        name, *argv = shlex.split(line)
        outcome = Outcome(importlib.import_module(f"pipelines.{name}").run(argv), *capsys.readouterr())
        assert outcome.status == status, outcome.stderr
        return outcome

    return run
