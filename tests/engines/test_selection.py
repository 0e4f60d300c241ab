import pytest

from tests.engines import jobs
from tests.engines.conftest import local_flags


@pytest.mark.engines
@pytest.mark.parametrize("engine", ["flink", "spark"])
@pytest.mark.parametrize("selection", [["--target=closed", "--min_count=8"], ["--top_k=500"]], ids=["closed", "top k"])
def test_a_selection_gives_the_in_process_result(selection, engine, tmp_path):
    inputs = jobs.write_sparse(tmp_path / "a.dat"), jobs.write_dense(tmp_path / "b.dat", 11)
    summary = jobs.run_and_compare(tmp_path, local_flags(engine), "mreclat", "--input", *inputs, *selection)
    assert summary["itemsets"] >= 500
