"""The suites for growth: in output, input, workers and groups."""

import shutil
import time
from collections import defaultdict
from dataclasses import replace
from functools import partial
from statistics import mean

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, Measure, check_count, show
from benchmarks.jobs import Job
from benchmarks.timing import time_once

# The thresholds are lowered until mining outweighs start-up, and until each of 64 groups takes tens of milliseconds.
MINING_HEAVY_JOBS = jobs.HEAVY_T40.at("0.02"), jobs.DOCUMENTS.at("5"), jobs.HEAVY_DENSE.at("3.5")
BALANCE_JOBS = jobs.HEAVY_T10, jobs.HEAVY_DENSE, jobs.HEAVY_DENSE.at("3.5"), jobs.HEAVY_DOCUMENTS.at("10")


def shuffle(bench: Bench) -> Cases:
    def run(job: Job) -> None:
        task = bench.task(job)
        show("text", f"{task.path.stat().st_size / 1e6:,.0f} MB")
        for groups in (2, 16, 256):
            timing = replace(bench, repeats=1).mine(task, "--count_only", "--groups", groups).timing
            sizes = [group["shuffled_bytes"] / 1e6 for group in bench.summary()["groups"]]
            show(f"{groups} groups", f"{sum(sizes):,.0f} MB shuffled, largest {max(sizes):.1f} MB ({timing})")

    return (Case(job.title, partial(run, job)) for job in (jobs.T10, jobs.T40, jobs.DOCUMENTS))


def huge_output(bench: Bench) -> Cases:
    """Chess at a count of 1,000 has 29M itemsets. Neither our writing nor the copy waits for the disk."""

    def run(output_format: str) -> None:
        task = bench.fimi_task("chess.dat", round(1000 / bench.scale**0.15), jobs.CHESS_STAND_IN)
        start_up, once = bench.start_up(), replace(bench, repeats=1)
        # Each run starts with no output, since deleting the last one's is no part of writing.
        runs = [once.mine(task, "--output_format", output_format) for _ in range(bench.repeats)]
        ours = min(runs, key=lambda measure: measure.seconds)
        size = sum(shard.stat().st_size for shard in (bench.output / "itemsets").iterdir())
        show("mreclat", f"{ours.timing}, {ours.found:,} itemsets of {task.path.name} in {size / 1e6:,.0f} MB")
        if output_format == "fimi":
            copy = min(_seconds_to_copy(bench, start_up) for _ in range(bench.repeats))
            ratio = (ours.seconds - start_up) / copy
            show("cp", f"{copy:.2f} s; less {start_up:.2f} s of start-up, mreclat takes {ratio:.1f} times as long")

    return (Case(f"as {name}", partial(run, name)) for name in ("fimi", "parquet"))


def _seconds_to_copy(bench: Bench, start_up: float) -> float:
    """It waits as long as a command takes to start, since a virtual machine soon hands freed pages back."""
    time.sleep(start_up)
    timing = time_once(["cp", "-R", str(bench.output / "itemsets"), str(copy := bench.scratch / "copy")])
    shutil.rmtree(copy)
    return timing.seconds


def workers(bench: Bench) -> Cases:
    """Itemsets are only counted, to leave the disk out. The mining stage lasts as long as its busiest worker."""

    def with_workers(job: Job, count: int) -> tuple[Measure, float]:
        whole = bench.mine(bench.task(job), "--count_only", "--direct_num_workers", count)
        busy: dict[str, float] = defaultdict(float)
        for group in bench.summary()["groups"]:
            busy[group["worker"]] += group["seconds"]
        mining = max(busy.values())
        show(f"{count} worker(s)", f"{whole.timing}, mining {mining:.2f} s, found {whole.found:,}")
        return whole, mining

    def run(job: Job) -> None:
        (one, one_mining), (two, two_mining) = with_workers(job, 1), with_workers(job, 2)
        check_count("Two workers", two.found, one.found)
        show("speed-up", f"{one.seconds / two.seconds:.2f} in all, {one_mining / two_mining:.2f} in mining")

    return (Case(job.title, partial(run, job)) for job in MINING_HEAVY_JOBS)


def balance(bench: Bench) -> Cases:
    """One worker mines the groups in turn, so none disturbs another. Each counts with its quickest run."""
    group_count, once = 64, replace(bench, repeats=1)

    def run(job: Job) -> None:
        task = bench.task(job)
        for name in ("cost", "paper"):
            runs = []
            for _ in range(bench.repeats):
                once.mine(task, "--count_only", "--direct_num_workers", 1, "--groups", group_count, "--balance", name)
                runs.append([group["seconds"] for group in bench.summary()["groups"]])
            seconds = [min(times) for times in zip(*runs, strict=True)]
            # A group that the plan leaves empty is an idle worker, and counts in the mean.
            usual = mean(seconds + [0.0] * (group_count - len(seconds)))
            # The first group also loads the kernels and touches the worker's memory for the first time.
            first, slowest = seconds[0] / usual, max(seconds[1:], default=0) / usual
            show(
                name,
                f"the first takes {first:.2f} times the mean of {1000 * usual:.0f} ms, the slowest other {slowest:.2f}",
            )

    return (Case(f"{job.title}, {group_count} groups", partial(run, job)) for job in BALANCE_JOBS)
