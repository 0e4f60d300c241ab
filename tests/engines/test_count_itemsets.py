import json

import pytest

from tests import oracle
from tests.engines.conftest import local_flags
from tests.running import as_counts, python, write_baskets


@pytest.mark.engines
@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_given_itemsets_are_counted_over_all_slots(engine, tmp_path):
    baskets, min_count = oracle.random_baskets(3)
    expected = oracle.frequent(baskets * 50, 50 * min_count) | {("absent", "i1"): 0}
    inputs = write_baskets(tmp_path / "baskets.dat", baskets * 50), write_baskets(tmp_path / "itemsets.dat", expected)
    output = tmp_path / "rows.json"
    done = python("-m", "tests.engines.count_itemsets", *inputs, output, *local_flags(engine), "--parallelism=2")
    assert done.returncode == 0, done.stderr
    assert as_counts(json.loads(output.read_text())) == expected
