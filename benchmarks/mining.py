"""The suites for itemsets, rules and recommendations."""

from benchmarks import jobs
from benchmarks.bench import Bench
from benchmarks.timing import time_module


def mreclat(bench: Bench) -> None:
    for job in (jobs.T10, jobs.T40, jobs.DOCUMENTS):
        bench.race("mreclat", job, ["pyfim-eclat", "pyfim-fpgrowth", "rusket-fpgrowth"])


def shuffle(bench: Bench) -> None:
    for job in (jobs.T10, jobs.T40, jobs.DOCUMENTS):
        print(f"\n{job.title}: {job.input().stat().st_size / 1e6:,.0f} MB of text")
        for groups in (2, 16, 256):
            timing = bench.mine("mreclat", job.input(), job.min_count, "--count_only", "--groups", groups)
            sizes = [group["shuffled_bytes"] / 1e6 for group in bench.summary()["groups"]]
            print(
                f"  {groups:3} groups: {sum(sizes):7,.0f} MB shuffled, largest {max(sizes):.1f} MB ({timing})",
                flush=True,
            )


def start_up(bench: Bench) -> None:
    small = "mreclat", bench.small_input or jobs.SMALL.input(), jobs.SMALL.min_count
    cold = bench.mine(*small, NUMBA_CACHE_DIR=str(bench.scratch / "kernels"))
    bench.mine(*small)
    time_module("benchmarks.bare_start")
    ours, bare = bench.mine(*small, repeats=9), time_module("benchmarks.bare_start", repeats=9)
    print(f"\n{small[1].name} at a count of {small[2]}\n  mreclat            {ours}, cold {cold.seconds:.1f} s")
    print(f"  bare start         {bare}; mreclat takes {ours.seconds / bare.seconds:.2f} times as long", flush=True)
