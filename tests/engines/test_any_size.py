from math import comb

import pytest

from tests.engines import jobs
from tests.engines.conftest import local_flags
from tests.running import python, summary_of, write_baskets
from tests.transforms.sampling.test_any_size import seasonal

pytestmark = [pytest.mark.engines, pytest.mark.parametrize("engine", ["flink", "spark"])]


def test_a_slot_may_emit_more_than_goes_through_the_engine(engine, tmp_path):
    """22M itemsets go from one slot to the rules' join, mostly through scratch files, beside a heap of 1 GB.

    On commit 817fa27, this job's slot emits 2.5 GB.
    """
    items = [f"i{item}" for item in range(25)]
    source = write_baskets(tmp_path / "in.dat", [items] * 200 + [items[1:]] * 100)
    flags = "--min_count=200", "--max_length=13", "--min_confidence=0.6", "--consequent=i0", "--count_only"
    heap = "--parallelism=1", "--job_server_jvm_property=-Xmx1g"
    jobs.run("mreclat", "--input", source, *flags, "--output", tmp_path / "out", *local_flags(engine), *heap)
    summary = summary_of(tmp_path / "out")
    assert summary["itemsets"] == sum(comb(25, length) for length in range(1, 14))
    assert summary["rules"] == sum(comb(24, length) for length in range(1, 13))
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["summary.json"]


def test_a_users_own_pipeline_may_emit_more_than_goes_through_the_engine(engine, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    flags = *local_flags(engine), "--parallelism=1", "--job_server_jvm_property=-Xmx1g", f"--temp_location={scratch}"
    done = python("-m", "tests.engines.large_blocks", *flags)
    assert done.returncode == 0, done.stderr
    assert not any(scratch.iterdir())


def test_a_sample_proposes_and_all_baskets_verify(engine, tmp_path):
    job = "--input", write_baskets(tmp_path / "in.dat", seasonal(1)), "--min_count=400", "--min_confidence=0.5"
    jobs.run("mreclat", *job, "--output", tmp_path / "expected")
    jobs.run("mreclat", *job, "--memory=64K", "--output", tmp_path / "out", *local_flags(engine), "--parallelism=2")
    assert summary_of(tmp_path / "out")["route"] == "sample"
    jobs.assert_same_result(tmp_path / "out", tmp_path / "expected")


def test_a_result_past_the_limit_is_refused_in_one_line(engine, tmp_path):
    job = "--input", write_baskets(tmp_path / "in.dat", [[*"abcdefgh"]]), "--min_count=1", "--max_results=100"
    _, (line,) = jobs.run("mreclat", *job, "--output", tmp_path / "out", *local_flags(engine), status=2)
    assert line.startswith("Error: ")
    assert "--max_results" in line
