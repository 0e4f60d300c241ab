"""The suites for long tables, in files and in frames."""

import subprocess
import sys
from pathlib import Path

from benchmarks import jobs
from benchmarks.bench import Bench
from benchmarks.timing import ROOT, Timing, time_module

_COLUMNS = "--basket_column", "order", "--item_column", "product"
_ROWS_PER_COUNT = 100_000  # A support of 0.01%, at ten lines an order.
_FILE_ROUTES = "polars-rusket-fpgrowth", "polars-pyfim-fpgrowth"


def long_tables(bench: Bench) -> None:
    for extension in ("csv", "parquet"):
        small, _ = _mine(bench, 3_000_000, extension)
        ours, found = _mine(bench, rows := 30_000_000, extension)
        print(f"\n30M shuffled order lines as {extension}, 0.01%: {found:,} itemsets\n  {'mreclat':24} {ours}")
        print(f"  {'mreclat, 3M lines':24} {small}; 30M take {ours.seconds / small.seconds:.1f} times as long")
        for route in _FILE_ROUTES:
            theirs = _route(bench, route, _table(rows, extension), rows // _ROWS_PER_COUNT, found)
            print(f"  {route:24} {theirs}, {theirs.seconds / ours.seconds:.1f} times as long", flush=True)


def frames(bench: Bench) -> None:
    """Times the call alone. Peak memory is that of the process, which holds the frame."""
    _, found = _mine(bench, rows := 10_000_000, "parquet")
    job = _table(rows, "parquet"), rows // _ROWS_PER_COUNT, found
    ours, theirs = (_call_time(_route(bench, route, *job)) for route in ("frame-mine", "frame-rusket"))
    print(f"\nA pandas frame of 10M order lines, 0.01%: {found:,} itemsets\n  {'mine':24} {ours}")
    print(f"  {'rusket':24} {theirs}, {theirs.seconds / ours.seconds:.1f} times as long", flush=True)


def repeated_call(bench: Bench) -> None:
    """On `--small_input`, such as the Groceries baskets, or else on as many Quest baskets."""
    path = bench.small_input or jobs.Job("", "quest --baskets 10000 --basket_length 5", 0).input()
    bench.mine("mreclat", path, min_count := 10)
    found = bench.summary()["itemsets"]
    timing = _call_time(_route(bench, "repeated-mine", path, min_count, found))
    print(f"\n{path.name} at a count of {min_count}: {found:,} itemsets\n  {'mine, called again':24} {timing}")


def _table(rows: int, extension: str) -> Path:
    path = jobs.DATA / f"order-lines-{rows}.{extension}"
    if not path.exists():
        jobs.DATA.mkdir(exist_ok=True)
        subprocess.run([sys.executable, "-m", "benchmarks.order_lines", str(rows), path], cwd=ROOT, check=True)
    return path


def _mine(bench: Bench, rows: int, extension: str) -> tuple[Timing, int]:
    job = "mreclat", _table(rows, extension), rows // _ROWS_PER_COUNT, *_COLUMNS
    bench.mine(*job)  # Fills the kernel cache and the page cache.
    return bench.mine(*job, repeats=bench.repeats), bench.summary()["itemsets"]


def _route(bench: Bench, route: str, path: Path, min_count: int, expected: int) -> Timing:
    arguments = route, path, min_count, bench.scratch / "peer"
    timing = time_module("benchmarks.table_peers", *arguments, repeats=bench.repeats, cap=bench.cap)
    if timing.stdout is not None and (found := int(timing.stdout.split()[0])) != expected:
        raise SystemExit(f"{route} found {found:,}, not {expected:,}")
    return timing


def _call_time(timing: Timing) -> Timing:
    return timing if timing.stdout is None else timing._replace(seconds=float(timing.stdout.split()[1]))
