"""Times whole processes beside other miners, checks that the counts agree, and prints ratios and peak memory.

python -m benchmarks.compare             # every suite
python -m benchmarks.compare start_up
"""

import argparse
import json
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import jobs
from benchmarks.jobs import Job
from benchmarks.timing import Timing, time_module


@dataclass(frozen=True)
class Bench:
    scratch: Path
    repeats: int
    cap: float
    small_input: Path | None

    def mine(self, command: str, path: Path, min_count: int, *flags: object, **keywords: Any) -> Timing:
        options = "--input", path, "--min_count", min_count, "--output", self.scratch / "out", "--overwrite"
        return time_module(f"pipelines.{command}", *options, *flags, **keywords)

    def summary(self) -> dict[str, Any]:
        return json.loads((self.scratch / "out" / "summary.json").read_text())

    def race(self, command: str, job: Job, peers: Sequence[str]) -> None:
        """File in, `fimi` out."""
        fimi = command, job.input(), job.min_count, "--output_format", "fimi"
        self.mine(*fimi)  # Fills the kernel cache and the page cache.
        ours = self.mine(*fimi, repeats=self.repeats)
        found = self.summary()["itemsets"]
        print(f"\n{job.title}: {found:,} itemsets\n  {command:18} {ours}", flush=True)
        for peer in peers:
            arguments = peer, job.input(), job.min_count, self.scratch / "peer"
            theirs = time_module("benchmarks.peers", *arguments, repeats=self.repeats, cap=self.cap)
            if theirs.stdout is not None and int(theirs.stdout) != found:
                raise SystemExit(f"{peer} found {int(theirs.stdout):,}, not {found:,}")
            print(f"  {peer:18} {theirs}, {theirs.seconds / ours.seconds:.1f} times as long", flush=True)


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


SUITES: dict[str, Callable[[Bench], None]] = {suite.__name__: suite for suite in (mreclat, shuffle, start_up)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--repeats", type=int, default=3, help="runs of each process, of which the quickest counts")
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a peer is stopped")
    parser.add_argument("--small_input", type=Path, help="a file for start_up, such as FIMI's T10I4D100K.dat")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            Path(scratch), options.repeats, options.cap, options.small_input and options.small_input.resolve()
        )
        for name in options.suites or SUITES:
            SUITES[name](bench)


if __name__ == "__main__":
    main()
