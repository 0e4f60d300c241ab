"""Scoring and evaluating, on both engines."""

import pytest

from tests.engines import jobs
from tests.engines.conftest import local_flags
from tests.engines.test_saved_jobs import saved  # noqa: F401

pytestmark = [pytest.mark.engines, pytest.mark.parametrize("engine", ["flink", "spark"])]


@pytest.fixture
def result_and_baskets(saved):  # noqa: F811
    return saved / "result", "--input", saved / "in.dat"


def test_score(engine, result_and_baskets, tmp_path):
    summary = jobs.run_and_compare(tmp_path, local_flags(engine), "score", "--result", *result_and_baskets)
    assert [row["count"] for row in summary["first_rules"]] == [row["saved_count"] for row in summary["first_rules"]]


def test_evaluate(engine, result_and_baskets, tmp_path):
    summary = jobs.run_and_compare(tmp_path, local_flags(engine), "evaluate", "--rules", *result_and_baskets)
    assert summary["evaluation"]["hit_rate"] > summary["evaluation"]["popular_hit_rate"] > 0
