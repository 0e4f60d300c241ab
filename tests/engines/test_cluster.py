import json
import sys

import pytest

from pipelines.engines import cluster
from pipelines.engines.standalone.processes import Processes
from tests.engines.probes import alive
from transforms.errors import UserError

SLEEP = [sys.executable, "-c", "import time; time.sleep(60)"]


def test_a_folder_holds_one_cluster(tmp_path):
    processes = Processes(tmp_path)
    processes.start("node", SLEEP)
    try:
        with pytest.raises(UserError, match="Stop it first"):
            cluster.start("flink", tmp_path)
    finally:
        processes.stop()


def test_stop_spares_a_process_that_only_shares_a_recorded_id(tmp_path):
    processes = Processes(tmp_path)
    processes.start("node", SLEEP)
    try:
        pid = processes.running()["node"]
        (tmp_path / "old").mkdir()
        (tmp_path / "old" / "processes.json").write_text(json.dumps({"node": [pid, "long ago"]}))
        cluster.stop(tmp_path / "old")
        assert alive([pid])
    finally:
        processes.stop()
    assert not alive([pid])


def test_a_node_that_dies_at_the_start_is_reported_with_its_log(tmp_path):
    processes = Processes(tmp_path)
    processes.start("node", [sys.executable, "-c", "raise SystemExit(1)"])
    with pytest.raises(UserError, match=r"node\.log"):
        processes.wait_until(lambda: False)
