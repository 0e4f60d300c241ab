"""The runs that the paper's figures need."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks import jobs
from benchmarks.bench import Bench, check_count, show
from benchmarks.jobs import Job

_MILLION = 1_000_000
_GROUP_COUNTS = 1, 4, 16, 64, 256, 1000


class Trial(NamedTuple):
    """`experiment` is size, workers or speed_up. A run with `groups` feeds the simulation."""

    experiment: str
    job: Job
    workers: int
    algorithm: str = "mreclat"
    groups: int | None = None

    @property
    def title(self) -> str:
        grouping = f", {self.groups} group(s)" if self.groups else ""
        return f"{self.experiment}: {self.job.title}, {self.algorithm}, {self.workers} worker(s){grouping}"


class Measurement(NamedTuple):
    """`percent` is the job's own support, which a scaled run raises. The lists have an entry for each group."""

    experiment: str
    algorithm: str
    baskets: int
    percent: str
    min_count: int
    input_bytes: int
    workers: int
    itemsets: int | None
    seconds: float
    peak_bytes: int
    predicted_weights: list[float]
    group_seconds: list[float]
    shuffled_bytes: list[int]


def trials() -> Iterator[Trial]:
    cores, quest = os.cpu_count() or 1, jobs.HEAVY_T10
    for millions in (1, 2, 3, 6, 12):
        job = quest.sized(millions * _MILLION)
        yield from (Trial("size", job.at(percent), cores) for percent in ("0.01", "0.015", "0.02"))
        yield Trial("size", job, cores, "apriori")
    worker_jobs = [("workers", quest.sized(millions * _MILLION)) for millions in (1, 2, 3)]
    for experiment, job in [*worker_jobs, ("speed_up", jobs.HEAVY_DOCUMENTS)]:
        yield from (Trial(experiment, job, 1, groups=groups) for groups in _GROUP_COUNTS)
        yield from (Trial(experiment, job, 1 << power) for power in range(1, cores.bit_length()))


def measure(bench: Bench, trial: Trial, measurements: list[Measurement]) -> None:
    """Adds to `measurements` a run from text to `fimi`, if it agrees with the earlier ones of its job."""
    task, baskets = bench.task(trial.job), trial.job.scaled(bench.scale).baskets
    flags = "--output_format", "fimi", "--direct_num_workers", trial.workers
    ours = bench.mine(task, *flags, *(("--groups", trial.groups) if trial.groups else ()), command=trial.algorithm)
    show(trial.algorithm, f"{ours.timing}, found {ours.found:,}")
    job = baskets, trial.job.percent, task.min_count, task.path.stat().st_size
    for earlier in measurements:
        if (earlier.baskets, earlier.percent, earlier.min_count, earlier.input_bytes) == job:
            check_count(trial.algorithm, ours.found, earlier.itemsets)
    groups = bench.summary()["groups"] if trial.groups else []
    columns = [[group[name] for group in groups] for name in ("predicted_weight", "seconds", "shuffled_bytes")]
    outcome = ours.found, ours.seconds, ours.timing.peak_bytes
    measurements.append(Measurement(trial.experiment, trial.algorithm, *job, trial.workers, *outcome, *columns))
