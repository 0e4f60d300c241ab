import json
import os
import signal
import sys

import pytest

from pipelines.engines import cluster
from pipelines.engines.processes import Processes
from tests.engines import toy
from tests.engines.probes import alive, eventually, with_descendants
from transforms.errors import UserError

SLEEP = [sys.executable, "-c", "import time; time.sleep(60)"]


@pytest.mark.engines
def test_a_job_outlives_a_task_manager_and_nothing_outlives_the_cluster(flink_cluster, tmp_path):
    processes = Processes(flink_cluster.folder)
    launcher = toy.launch(tmp_path / "report.json", *flink_cluster.flags, f"--gate={tmp_path}")
    try:
        assert eventually(lambda: len(list(tmp_path.glob("waiting-*"))) == 2)
        family = with_descendants(processes.running().values())
        os.kill(processes.running()["taskmanager-1"], signal.SIGKILL)
    finally:
        (tmp_path / "open").touch()
        outcome = toy.finish(launcher)
    assert outcome == (0, [])
    bundles = json.loads((tmp_path / "report.json").read_text())
    assert sorted(size for bundle in bundles for size in bundle["sizes"]) == [[key, 3] for key in range(8)]
    cluster.stop(flink_cluster.folder)
    assert eventually(lambda: not alive(family), seconds=10)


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
