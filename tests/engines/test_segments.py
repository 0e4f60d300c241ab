import json
import subprocess
import sys

import pytest

from tests import oracle
from tests.engines import jobs, stream
from tests.engines.conftest import local_flags
from tests.engines.probes import eventually
from tests.running import ROOT, rule_counts, table_in
from tests.segmented import itemsets_by_shop, itemsets_of, rules_by_shop, rules_of, shops, write_lines

pytestmark = pytest.mark.engines


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_small_and_large_segments_are_exact(engine, tmp_path):
    job = "--input", write_lines(tmp_path / "in.csv", by_shop := shops(1)), "--output", tmp_path / "out"
    flags = "--basket_column=order --item_column=item --segment_column=shop --min_support=10% --min_confidence=0.6"
    jobs.run("mreclat", *job, *flags.split(), "--memory=16K", *local_flags(engine), "--parallelism=2")
    assert itemsets_of(table_in(tmp_path / "out", "itemsets")) == itemsets_by_shop(by_shop)
    assert rules_of(table_in(tmp_path / "out", "rules")) == rules_by_shop(by_shop, 0.6)
    assert 1 < jobs.summary_of(tmp_path / "out")["large_segments"] < len(by_shop)


def test_each_window_of_an_endless_stream_arrives_while_flink_runs(tmp_path):
    command = [sys.executable, "-m", "tests.engines.stream", tmp_path, *local_flags("flink"), "--parallelism=2"]
    with (tmp_path / "log").open("w") as log, subprocess.Popen(command, cwd=ROOT, stdout=log, stderr=log) as job:
        try:
            eventually(lambda: len([*tmp_path.glob("rules-*")]) >= 8 or job.poll() is not None, seconds=180)
            assert job.poll() is None, (tmp_path / "log").read_text()[-5000:]
        finally:
            job.kill()
    starts = sorted(int(path.stem.partition("-")[2]) for path in tmp_path.glob("rules-*"))[:5]
    assert starts == [starts[0] + number * stream.WINDOW_SECONDS for number in range(5)]
    for start in starts:
        baskets = [basket for at in range(stream.WINDOW_SECONDS) for basket in stream.baskets_at(start + at)]
        itemsets, rules = (
            json.loads((tmp_path / f"{name}-{start}.json").read_text()) for name in ("itemsets", "rules")
        )
        assert {tuple(row["items"]): row["count"] for row in itemsets} == oracle.frequent(baskets, 10)
        assert rule_counts(rules) == oracle.rules(baskets, 10, 0.6)
