"""The suites for Flink and Spark. They need Java, and the jars that `python -m pipelines.engines.jars` caches."""

from dataclasses import replace
from functools import partial
from statistics import median

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, check_count, show
from benchmarks.timing import Conditions


def engines(bench: Bench) -> Cases:
    """The paper's job with default memory. The mining stage lasts as long as its slowest slot. Medians."""
    once = replace(bench, repeats=1)

    def run(runner: str) -> None:
        task, stages = bench.task(jobs.T10), []
        expected = once.mine(task).found  # Also fills the kernel cache.
        for slots in (1, 2):
            wholes, minings = [], []
            for _ in range(bench.repeats):
                whole = once.mine(task, f"--runner={runner}", f"--parallelism={slots}")
                check_count(runner, whole.found, expected)
                groups = [group["seconds"] for group in bench.summary()["groups"]]
                wholes.append(whole.seconds)
                minings.append(max(sum(groups[slot::slots]) for slot in range(slots)))
            stages.append(median(minings))
            show(f"{slots} slot(s)", f"{median(wholes):.1f} s, mining {stages[-1]:.2f} s")
        show("speed-up", f"{stages[0] / stages[1]:.2f} in mining")

    return (Case(f"{jobs.T10.title}, {runner}", partial(run, runner)) for runner in ("FlinkRunner", "SparkRunner"))


def mllib(bench: Bench) -> Cases:
    """File in, Parquet out, both on a local Spark with every core. MLlib has half an hour, whatever `--cap` says."""
    job = jobs.FRESH_T10.sized(400_000)

    def run() -> None:
        task = bench.task(job)
        replace(bench, repeats=1).mine(task)  # Fills the kernel cache.
        ours = bench.mine(task, "--runner=SparkRunner")
        show("mreclat on Spark", f"{ours.seconds:.1f} s, found {ours.found:,}")
        if bench.no_peers:
            return
        arguments = task.path, task.min_count, bench.scratch / "mllib"
        theirs = bench.counted("benchmarks.mllib_fpgrowth", *arguments, conditions=Conditions(1800))
        over, ratio = theirs.timing.over, theirs.seconds / ours.seconds
        show("MLlib FPGrowth", f"{over}{theirs.seconds:.1f} s, {over}{ratio:.1f} times as long")
        check_count("MLlib", theirs.found, ours.found)

    yield Case(job.title, run)
