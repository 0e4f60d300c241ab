"""The commands that start from a saved result, on both engines."""

import pytest

from tests.engines import jobs
from tests.engines.conftest import local_flags

pytestmark = [pytest.mark.engines, pytest.mark.parametrize("engine", ["flink", "spark"])]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    source = jobs.write_sparse(folder / "in.dat")
    jobs.run("mreclat", "--input", source, "--min_count=20", "--min_confidence=0.1", "--output", folder / "result")
    return folder


def test_rules(engine, saved, tmp_path):
    options = "--input", saved / "result", "--min_confidence=0.5", "--max_consequent_length=0", "--prune_redundant"
    jobs.run_and_compare(tmp_path, local_flags(engine), "rules", *options)


def test_recommendations(engine, saved, tmp_path):
    options = "--rules", saved / "result", "--input", saved / "in.dat"
    jobs.run_and_compare(tmp_path, local_flags(engine), "recommend", *options)
