"""What must hold on both engines, local and standalone."""

import json
import os
from pathlib import Path

from pipelines.engines.processes import Processes
from tests.engines import toy
from tests.engines.probes import eventually, listening_hosts, with_descendants


def test_a_job_spreads_over_the_slots_and_listens_on_loopback_only(set_up, engine_flags, tmp_path, tmp_path_factory):
    launcher = toy.launch(tmp_path / "report.json", *engine_flags, f"--gate={tmp_path}")
    try:
        assert eventually(lambda: any(tmp_path.glob("waiting-*")))
        clusters = [Processes(folder) for folder in tmp_path_factory.getbasetemp().glob(f"{set_up}*")]
        roots = {launcher.pid, *(pid for cluster in clusters for pid in cluster.running().values())}
        hosts = listening_hosts(with_descendants(roots))
    finally:
        (tmp_path / "open").touch()
        outcome = toy.finish(launcher)
    assert outcome == (0, [])
    assert hosts == {"127.0.0.1"}
    bundles = json.loads((tmp_path / "report.json").read_text())
    assert [bundle["sizes"] for bundle in bundles] == [[[key, 3] for key in range(slot, 8, 2)] for slot in (0, 1)]
    if set_up.endswith("cluster"):
        assert len({bundle["pid"] for bundle in bundles} - {launcher.pid, os.getpid()}) == 2
        assert {(Path(bundle["install"]).parent.name, bundle["is_writable"]) for bundle in bundles} == {
            ("package", False)
        }


def test_large_elements_need_no_memory_flags(engine_flags, tmp_path):
    bundles = toy.run(tmp_path, *engine_flags, "--keys=1", "--value_bytes=100000000")
    assert [bundle["sizes"] for bundle in bundles] == [[[0, 300_000_000]]]


def test_a_workers_user_error_is_all_that_the_user_sees(engine_flags, tmp_path):
    message = 'Line 3 of "café.csv" has an open quote. Close it.'
    assert toy.finish(toy.launch(tmp_path / "report.json", *engine_flags, f"--fail={message}")) == (1, [message])
