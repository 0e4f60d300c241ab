"""The suites for Flink and Spark. They need Java, and the jars that `python -m pipelines.engines.jars` caches."""

from statistics import median

from benchmarks import jobs
from benchmarks.bench import Bench
from benchmarks.timing import time_module


def engines(bench: Bench) -> None:
    """The paper's job with default memory. The mining stage lasts as long as its slowest slot. Medians."""
    job = "mreclat", jobs.T10.input(), jobs.T10.min_count
    bench.mine(*job)  # Fills the kernel cache and the page cache.
    expected = bench.summary()["itemsets"]
    print(f"\n{jobs.T10.title}: {expected:,} itemsets")
    for runner in ("FlinkRunner", "SparkRunner"):
        stages = []
        for slots in (1, 2):
            wholes, minings = [], []
            for _ in range(bench.repeats):
                wholes.append(bench.mine(*job, f"--runner={runner}", f"--parallelism={slots}").seconds)
                _check(runner, bench.summary()["itemsets"], expected)
                groups = [group["seconds"] for group in bench.summary()["groups"]]
                minings.append(max(sum(groups[slot::slots]) for slot in range(slots)))
            stages.append(median(minings))
            print(f"  {runner}, {slots} slot(s): {median(wholes):.1f} s, mining {stages[-1]:.2f} s", flush=True)
        print(f"  {runner} mines {stages[0] / stages[1]:.2f} times as fast on two slots", flush=True)


def mllib(bench: Bench) -> None:
    """File in, Parquet out, both on a local Spark with every core."""
    job = "mreclat", jobs.T10_MILLION.input(), jobs.T10_MILLION.min_count
    bench.mine(*job)
    ours = bench.mine(*job, "--runner=SparkRunner", repeats=bench.repeats)
    found = bench.summary()["itemsets"]
    print(f"\n{jobs.T10_MILLION.title}: {found:,} itemsets\n  mreclat on Spark   {ours.seconds:.1f} s", flush=True)
    theirs = time_module("benchmarks.mllib_fpgrowth", *job[1:], bench.scratch / "mllib", cap=bench.cap)
    if theirs.stdout is not None:
        _check("MLlib", int(theirs.stdout), found)
    over = "over " if theirs.stdout is None else ""
    ratio = theirs.seconds / ours.seconds
    print(f"  MLlib FPGrowth     {over}{theirs.seconds:.1f} s (cap {bench.cap:g} s), {over}{ratio:.1f} times as long")


def _check(name: str, found: int, expected: int) -> None:
    if found != expected:
        raise SystemExit(f"{name} found {found:,}, not {expected:,}")
