import gc
import importlib
import os
import shlex
from typing import NamedTuple

import pytest

# Set for this process and its children: no cloud client may ask a metadata address, or use anyone's real account.
for _name in [name for name in os.environ if name.startswith(("AWS_", "GOOGLE_", "GCE_", "CLOUDSDK_"))]:
    del os.environ[_name]
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Hundreds of child processes would each compile the package.
os.environ.update(
    NO_GCE_CHECK="true",
    GOOGLE_APPLICATION_CREDENTIALS=os.path.join(os.path.dirname(__file__), "cloud", "made_up_credentials.json"),
    GOOGLE_CLOUD_PROJECT="made-up",
    CLOUDSDK_CONFIG=os.devnull,
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ACCESS_KEY_ID="made-up",
    AWS_SECRET_ACCESS_KEY="made-up",
    AWS_DEFAULT_REGION="us-east-1",
    AWS_CONFIG_FILE=os.devnull,
    AWS_SHARED_CREDENTIALS_FILE=os.devnull,
)


def pytest_collection_finish():
    """Building a graph makes many small objects, and each collection would walk all that the tests have imported."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def _checked_graphs(monkeypatch):
    from apache_beam import Pipeline

    from tests.graphs import steps_that_read_a_side_input_late

    def run(pipeline, *given, run=Pipeline.run, **keywords):
        assert steps_that_read_a_side_input_late(pipeline) == []
        return run(pipeline, *given, **keywords)

    monkeypatch.setattr(Pipeline, "run", run)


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
