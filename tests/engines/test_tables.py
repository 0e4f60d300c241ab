"""A long table needs a shuffle of its own, since a basket's rows may lie in any file."""

import pytest

from tests.engines import jobs
from tests.engines.conftest import local_flags


@pytest.mark.engines
@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_baskets_that_span_files_give_the_in_process_result(engine, tmp_path):
    baskets = [*map(str.split, jobs.write_sparse(tmp_path / "in.dat").read_text().splitlines())]
    firsts = jobs.write_long(tmp_path / "firsts.csv", [basket[:2] for basket in baskets])
    others = jobs.write_long(tmp_path / "others.parquet", [basket[2:] for basket in baskets])
    options = "--input", firsts, others, "--basket_column=order", "--item_column=item", "--min_count=8"
    assert jobs.run_and_compare(tmp_path, local_flags(engine), "mreclat", *options)["baskets"] == len(baskets)
