"""The suites for data that outgrows memory. Each input is copies of a smaller one, whose result says what is exact."""

import contextlib
import json
import os
import shutil
import signal
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, Measure, Peer, check_count, show
from benchmarks.jobs import Job, Task
from benchmarks.paper.projection import SampledRun, projected_sampling
from benchmarks.timing import Conditions

_BUDGET = "--memory", "4G"
_RULES = "--min_confidence", 0.5
_MOST_ROWS_SORTED = 10_000_000
_PATIENT = Conditions(cap=3600)


class Copies(NamedTuple):
    job: Job
    times: int
    flags: tuple[object, ...] = ()
    layout: str = "baskets"

    @property
    def title(self) -> str:
        baskets = self.job.sized(self.job.baskets * self.times).title
        return " ".join(map(str, [baskets, *self.flags, *(["as a long table"] if self.layout == "long" else [])]))

    def task(self, bench: Bench) -> Task:
        once = bench.task(self.job)
        folder = once.path.with_suffix(f".{self.times}x{self.layout}")
        jobs.make(folder, "benchmarks.copies", str(once.path), str(self.times), self.layout)
        return Task(folder, once.min_count * self.times, self.layout)


_T10 = jobs.HEAVY_T10.sized(10_000_000)
_DENSE = jobs.HEAVY_DENSE.at("15")
_RETAIL = Job("Retail-shaped", "catalogue --items 16500 --tilt_percent 90 --seed 30", 10_000_000, "0.01")


def _contents(result: Path, times: int = 1) -> list[Any]:
    """The summary's figures, and the sides and counts of each table that is small enough to sort, multiplied."""
    summary = json.loads((result / "summary.json").read_text())
    found = [summary["baskets"] * times, *map(summary.get, ("itemsets_by_length", "rules", "best_confidence"))]
    for name in summary["shards"]:
        if summary[name] > _MOST_ROWS_SORTED:
            found.append(pc.sum(pq.read_table(result / name, columns=["count"])["count"]).as_py() * times)
            continue
        table = pq.read_table(result / name)
        sides = {side: pc.binary_join(table[side], " ") for side in table.column_names[: 1 + (name == "rules")]}
        counted = pa.table(sides | {"count": pc.multiply(table["count"], times)})
        found.append(counted.sort_by([(side, "ascending") for side in sides]))
    return found


def _mine(bench: Bench, name: str, task: Task, expected: list[Any], *flags: object) -> Measure:
    ours = replace(bench, repeats=1).mine(task, *flags, conditions=_PATIENT)
    if _contents(bench.output) != expected:
        raise ValueError(f"The result of {name} is not exact")
    show(name, f"{ours.timing}, found {ours.found:,} by the route {bench.summary()['route']}")
    return ours


def _expected(bench: Bench, copies: Copies) -> list[Any]:
    """One copy is small enough to be mined with no sample."""
    replace(bench, repeats=1).mine(bench.task(copies.job), *copies.flags, "--memory", "16G")
    if bench.summary()["route"] != "direct":
        raise ValueError("One copy was sampled too, so it proves less")
    return _contents(bench.output, copies.times)


def _mine_copies(bench: Bench, copies: Copies, *flags: object) -> Measure:
    return _mine(bench, f"{copies.times} copies", copies.task(bench), _expected(bench, copies), *copies.flags, *flags)


def billion(bench: Bench) -> Cases:
    def growth() -> None:
        tenth = _mine_copies(bench, copies := Copies(_T10, 10, _RULES), *_BUDGET)
        replace(bench, repeats=1).beside_baseline(tenth, copies.task(bench), *_RULES)
        whole = _mine_copies(bench, copies._replace(times=100), *_BUDGET)
        show("growth", f"{whole.seconds / tenth.seconds:.1f} times as long")

    def beside_rusket(copies: Copies) -> None:
        ours = _mine_copies(bench, copies, *_BUDGET)
        if not bench.no_peers:
            # It reserves far more address space than it uses, so it does not get the other peers' limit on that.
            arguments = Peer("rusket-fpminer").module_and_arguments(copies.task(bench), bench.scratch / "peer")
            theirs = bench.counted(*arguments, conditions=_PATIENT)
            show("rusket-fpminer", f"{theirs.timing}, {theirs.seconds / ours.seconds:.1f} times as long")
            check_count("rusket", theirs.found, ours.found)

    yield Case(Copies(_T10, 100, _RULES).title, growth)
    for copies in (Copies(_T10, 4), Copies(_T10, 7)):
        yield Case(f"{copies.title}, beside rusket", partial(beside_rusket, copies))


def other_shapes(bench: Bench) -> Cases:
    def run(copies: Copies) -> None:
        _mine_copies(bench, copies, *_BUDGET)

    for copies in (
        Copies(_DENSE, 200),
        Copies(_RETAIL, 20, ("--target", "closed")),
        Copies(_T10, 5, layout="long"),
    ):
        yield Case(copies.title, partial(run, copies))


def projection(bench: Bench) -> Cases:
    """A simulation, from two runs in which each thread has about the budget of a cluster's worker."""
    baskets, workers, link = 10**10, 1000, 2e9 / 8

    def run() -> None:
        runs = []
        for times in (10, 20):
            seconds = _mine_copies(bench, Copies(_T10, times), "--memory", "2G").seconds
            summary = bench.summary()
            sizes = summary["sample"]["proposals"], summary["sample"]["counters"]
            runs.append(SampledRun(summary["baskets"], seconds, os.cpu_count() or 1, *sizes))
        found = projected_sampling(runs[0], runs[1], baskets, workers, link)
        show("sample", f"{runs[1].proposals:,} proposals, {runs[1].counters:,} counters")
        show("simulation", f"{found.seconds:.0f} s, {found.shuffled_bytes / 1e9:.0f} GB shuffled")

    yield Case(f"{baskets:,} baskets on {workers:,} workers", run)


@contextlib.contextmanager
def _engine(bench: Bench, engine: str, is_standalone: bool) -> Iterator[list[str]]:
    """The flags for two slots, and Java heaps of 4 GB."""
    from pipelines.engines import cluster

    if not is_standalone:
        yield [f"--runner={engine.title()}Runner", "--parallelism=2", "--job_server_jvm_property=-Xmx4g"]
        return
    try:
        yield cluster.start(engine, bench.scratch / "cluster", memory_gib=4)
    finally:
        cluster.stop(bench.scratch / "cluster")
        shutil.rmtree(bench.scratch / "cluster")


def big_on_engines(bench: Bench) -> Cases:
    """An engine's start-up is its time on next to no data."""
    chess_flags = "--min_confidence", 0.99, "--consequent", 1
    set_ups = [(engine, is_standalone) for engine in ("flink", "spark") for is_standalone in (False, True)]

    def run(copies: Copies | None) -> None:
        if copies:
            task, flags, expected = copies.task(bench), copies.flags, _expected(bench, copies)
            in_process = _mine(bench, "in process", task, expected, *flags)
        else:
            task, flags = bench.fimi_task("chess.dat", 1000, jobs.CHESS_STAND_IN), chess_flags
            in_process, expected = bench.mine(task, *flags), _contents(bench.output)
            show("in process", f"{in_process.timing}, found {in_process.found:,}")
        for engine, is_standalone in set_ups:
            with _engine(bench, engine, is_standalone) as on_engine:
                start_up = replace(bench, repeats=1).mine(jobs.TINY.task(), *flags, *on_engine).seconds
                name = f"{'standalone' if is_standalone else 'local'} {engine}"
                seconds = _mine(bench, name, task, expected, *flags, *on_engine).seconds - start_up
                show("", f"less {start_up:.1f} s of start-up, {seconds / in_process.seconds:.2f} times as long")

    def with_a_loss(copies: Copies) -> None:
        from pipelines.engines.standalone.processes import Processes

        task, expected = copies.task(bench), _expected(bench, copies)
        with _engine(bench, "flink", is_standalone=True) as on_engine:
            node = Processes(bench.scratch / "cluster").running()["taskmanager-1"]
            (killer := threading.Timer(30 * bench.scale**0.2, os.kill, (node, signal.SIGKILL))).start()
            try:
                _mine(bench, "standalone flink", task, expected, *on_engine)
            finally:
                killer.cancel()
            if "RUNNING to RESTARTING" not in (bench.scratch / "cluster" / "jobmanager.log").read_text():
                raise ValueError("The job was not running when its TaskManager was killed")

    for copies in (Copies(_T10, 20), Copies(_DENSE, 50)):
        yield Case(copies.title, partial(run, copies))
    yield Case("chess, rules for one consequent", partial(run, None))
    yield Case(f"{Copies(_DENSE, 50).title}, with a TaskManager killed", partial(with_a_loss, Copies(_DENSE, 50)))
