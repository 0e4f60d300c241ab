import sys
from pathlib import Path

import pytest

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Measure, peers
from benchmarks.compare import SUITES, run_cases
from benchmarks.standings import Standing, ranking
from benchmarks.timing import Conditions, ProcessError, Timing, time_once

TASK = jobs.Task(Path("baskets.dat"), 5)
OURS = Measure(Timing(2, 0, ""), 7)


@pytest.fixture
def peer_runs(monkeypatch):
    """Stands in for peers named `seconds-found`, and records each run's peer and cap."""
    runs = []

    def counted(_, module, name, *arguments, conditions):
        runs.append((name, conditions.cap))
        seconds, found = map(int, name.split("-"))
        if seconds > conditions.cap:
            return Measure(Timing(conditions.cap, 0, None), None)
        return Measure(Timing(seconds, 0, ""), found)

    monkeypatch.setattr(Bench, "counted", counted)
    return runs


def test_a_peer_runs_once_and_only_while_it_can_be_the_best(tmp_path, peer_runs):
    bench = Bench(tmp_path, cap=60)
    for _ in range(2):
        standing = bench.beside(TASK, OURS, peers("20-7", "50-7", "10-7"), lambda: 1)
    assert (standing.peer, standing.ratio) == ("10-7", 5)
    assert peer_runs == [("20-7", 60), ("50-7", 20), ("10-7", 20)]
    assert bench.beside(TASK, OURS, peers("50-7"), lambda: 1).ratio == 25


def test_a_count_that_differs_is_an_error(tmp_path, peer_runs):
    with pytest.raises(ValueError, match="found 8, not 7"):
        Bench(tmp_path).beside(TASK, OURS, peers("1-8"))


def test_a_failed_case_is_reported_and_the_rest_run(capsys):
    fine = Case("fine", lambda: Standing(2, 1, "peer", Timing(20, 0, "")))
    assert run_cases([Case("broken", lambda: 1 / 0), fine]) == 1
    printed = capsys.readouterr().out
    assert "ZeroDivisionError" in printed
    assert "fine: 10.0 times" in printed
    assert run_cases([fine]) == 0


def test_the_ranking_puts_the_worst_first_and_allows_short_jobs_a_start_up():
    seconds = {"good": (2, 20), "poor": (10, 20), "near": (1.9, 1), "late": (2.5, 1)}
    standings = {name: Standing(ours, 1, "peer", Timing(theirs, 0, "")) for name, (ours, theirs) in seconds.items()}
    _, poor, good, _, late, near = ranking(standings)
    assert [line.split(":")[0].strip() for line in (poor, good, late, near)] == ["poor", "good", "late", "near"]
    assert "0.50 s PAST" in late
    assert "within" in near


def test_every_case_has_a_title_of_its_own(tmp_path):
    for suite in SUITES.values():
        titles = [case.title for case in suite(Bench(tmp_path))]
        assert 0 < len(titles) == len(set(titles))


def test_a_process_is_stopped_at_the_cap():
    timing = time_once([sys.executable, "-c", "import time; time.sleep(60)"], Conditions(cap=0.1))
    assert str(timing).startswith("over ")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_the_memory_cap_is_enforced():
    with pytest.raises(ProcessError, match="MemoryError"):
        time_once([sys.executable, "-c", "bytes(10**9)"], Conditions(memory_bytes=5 * 10**8))


def test_a_threshold_is_exact_and_rises_on_a_scaled_job():
    assert jobs.T10.sized(100).at("7").min_count == 7
    assert jobs.HEAVY_T10.scaled(1) == jobs.HEAVY_T10
    small = jobs.HEAVY_T10.scaled(0.01)
    assert (small.baskets, small.min_count) == (60_000, 60)
