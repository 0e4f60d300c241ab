"""What must hold on both engines, local and standalone."""

import time
from pathlib import Path

import pytest

from pipelines.engines.standalone.processes import Processes
from tests.engines import jobs, toy
from tests.engines.probes import listening_hosts, with_descendants
from tests.running import summary_of


@pytest.fixture
def cluster_pids(set_up, engine_flags, tmp_path_factory):
    folders = tmp_path_factory.getbasetemp().glob(f"{set_up}*")
    return {pid for folder in folders for pid in Processes(folder).running().values()}


def test_sparse_data_is_mined_on_every_slot_and_on_loopback_only(engine_flags, cluster_pids, tmp_path):
    job = "mreclat", "--input", jobs.write_sparse(tmp_path / "in.dat"), "--min_count=8", "--min_confidence=0.6"
    hosts = set()
    with jobs.launched(*job, "--groups=4", "--output", tmp_path / "engine", *engine_flags) as launcher:
        deadline = time.monotonic() + 300
        while launcher.poll() is None and time.monotonic() < deadline:
            hosts |= listening_hosts(with_descendants({launcher.pid, *cluster_pids}))
            time.sleep(0.5)
        printed = jobs.finish(launcher)
    assert hosts == {"127.0.0.1"}
    assert printed == jobs.run(*job, "--output", tmp_path / "expected")
    jobs.assert_same_result(tmp_path / "engine", tmp_path / "expected")

    groups = summary_of(tmp_path / "engine")["groups"]
    assert all(group["predicted_weight"] > 0 and group["seconds"] > 0 for group in groups)
    workers = [group["worker"] for group in groups]
    assert workers[:2] == workers[2:]
    pids = {int(worker.split("/")[1]) for worker in workers}
    if cluster_pids:
        assert len(pids - {launcher.pid}) == 2
    else:
        assert pids == {launcher.pid}
        assert workers[0] != workers[1]


def test_dense_data_gives_the_in_process_result(engine_flags, tmp_path):
    source = jobs.write_dense(tmp_path / "in.dat")
    summary = jobs.run_and_compare(tmp_path, engine_flags, "mreclat", "--input", source, "--min_support=30%")
    assert len(summary["itemsets_by_length"]) > 10


def test_apriori_and_rules_with_long_consequents_give_the_in_process_result(set_up, engine_flags, tmp_path):
    options = (
        "--input",
        jobs.write_sparse(tmp_path / "a.dat"),
        jobs.write_dense(tmp_path / "b.dat", 11),
        "--min_count=8",
    )
    rules = "--min_confidence=0.6", "--max_consequent_length=0"
    summary = jobs.run_and_compare(tmp_path, engine_flags, "apriori", *options, *rules)
    assert [level["length"] for level in summary["levels"]][:5] == [2, 3, 4, 5, 6]
    assert summary["eclat_from_length"] == (11 if set_up.startswith("flink") else None)


def test_a_workers_input_error_is_the_same_short_message(engine_flags, tmp_path):
    source = jobs.write_sparse(tmp_path / "café.dat")
    with source.open("ab") as stream:
        stream.write("thé\n".encode("cp1252"))
    job = "mreclat", "--input", source, "--min_count=8"
    stdout, (message,) = jobs.run(*job, *engine_flags, status=2)
    assert "café.dat, line 20001" in message.replace("20,001", "20001")
    assert (stdout, [message]) == jobs.run(*job, status=2)


def test_large_elements_need_no_memory_flags_and_no_writable_install(set_up, engine_flags, tmp_path):
    (bundle,) = toy.run(tmp_path, *engine_flags, "--keys=1", "--value_bytes=100000000")
    assert bundle["sizes"] == [[0, 300_000_000]]
    if set_up.endswith("cluster"):
        assert not bundle["is_writable"]
        assert any(Path(bundle["install"]).parent.glob("mreclat-*.dist-info"))
