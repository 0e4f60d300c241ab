"""Processes are killed while shards are being written."""

import os
import re
import signal
import time

import pytest

from pipelines.engines import cluster, rest
from pipelines.engines.standalone.processes import Processes
from tests.engines import jobs
from tests.engines.conftest import local_flags
from tests.engines.probes import alive, eventually, with_descendants
from tests.running import messages, write_baskets

pytestmark = pytest.mark.engines


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("failures")


@pytest.fixture(scope="module")
def job(folder):
    """It has about a million itemsets, so that writing them lasts long enough to be cut short."""
    job = "mreclat", "--input", jobs.write_dense(folder / "in.dat", items=20), "--min_support=10%"
    jobs.run(*job, "--output", folder / "expected")
    return job


def await_mining(launcher, output):
    """The first shard holds the single items, so a second shows that a group is being mined."""
    assert eventually(lambda: len(list(output.glob("_staging/itemsets-*"))) > 1 or launcher.poll() is not None)
    assert launcher.poll() is None, launcher.communicate()


def test_an_interrupted_job_is_cancelled_on_standalone_flink(flink_cluster, tmp_path):
    endless = [[f"w{item}" for item in range(70) if item != missing] for missing in range(70)]
    job = "mreclat", "--input", write_baskets(tmp_path / "in.dat", endless), "--min_count=1", "--max_results=0"
    flags = *flink_cluster.flags, "--execution_mode_for_batch=BATCH_FORCED"
    with jobs.launched(*job, "--output", tmp_path / "out", *flags) as launcher:
        await_mining(launcher, tmp_path / "out")
        launcher.send_signal(signal.SIGTERM)
        _, stderr = launcher.communicate(timeout=120)
    assert launcher.returncode == 143
    job_id, api = re.search(r"] Flink job (\w+) at (\S+)", stderr).groups()
    assert messages(stderr) == [f"WARNING: Cancelling Flink job {job_id} at {api}.", "Interrupted."]
    assert re.search(r"Running on Flink: \d+ of \d+ steps done", stderr)
    assert rest.call(f"{api}/jobs/{job_id}")["state"] == "CANCELED"
    assert rest.call(f"{api}/jobs/{job_id}/config")["name"].startswith("mreclat-")
    left = list((tmp_path / "out").rglob("*"))
    time.sleep(3)
    assert left == list((tmp_path / "out").rglob("*")) == []


def test_on_a_cluster_a_job_outlives_its_launcher_and_a_task_manager(flink_cluster, job, folder, tmp_path):
    with jobs.launched(*job, "--output", tmp_path / "orphan", *flink_cluster.flags) as launcher:
        await_mining(launcher, tmp_path / "orphan")
    assert eventually((tmp_path / "orphan/summary.json").exists)
    jobs.assert_same_result(tmp_path / "orphan", folder / "expected")

    nodes = Processes(flink_cluster.folder).running()
    family = with_descendants(nodes.values())
    with jobs.launched(*job, "--output", tmp_path / "out", *flink_cluster.flags) as launcher:
        await_mining(launcher, tmp_path / "out")
        os.kill(nodes["taskmanager-1"], signal.SIGKILL)
        assert jobs.finish(launcher)[1] == []
    assert "RUNNING to RESTARTING" in (flink_cluster.folder / "jobmanager.log").read_text()
    jobs.assert_same_result(tmp_path / "out", folder / "expected")

    cluster.stop(flink_cluster.folder)
    assert eventually(lambda: not alive(family), seconds=10)


@pytest.mark.parametrize("engine", ["flink", "spark"])
def test_a_killed_local_launcher_leaves_no_result_or_process_and_can_rerun(engine, job, folder, monkeypatch, tmp_path):
    scratch, output = tmp_path / "scratch", tmp_path / "out"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    job = *job, "--output", output, *local_flags(engine)
    with jobs.launched(*job) as launcher:
        await_mining(launcher, output)
        launcher.send_signal(signal.SIGSTOP)
        family = with_descendants([launcher.pid])
    assert len(family) >= 3
    assert eventually(lambda: not alive(family), seconds=10)
    assert not [name for name in os.listdir(scratch) if name.startswith(("beam-job-server", engine))]
    assert not (output / "summary.json").exists()

    jobs.run(*job)
    jobs.assert_same_result(output, folder / "expected")
    assert sorted(os.listdir(output)) == ["itemsets", "summary.json"]
