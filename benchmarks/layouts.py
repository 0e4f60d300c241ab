"""The suite that sets other ways of keeping baskets in a file beside the plainest way.

Run as a module, it writes generated baskets in one such way:

python -m benchmarks.layouts cell t10.dat t10.cell.csv
"""

import sys
from functools import partial
from pathlib import Path

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, Measure, check_count, show
from benchmarks.jobs import Job

_FIRST_ORDER = 5_000_000
# A title, the form of the file, and the options that read it.
WAYS = (
    ("lists in a cell", "cell", "--item_column items --item_separator ,"),
    ("lists in a cell, grouped by key", "cell", "--basket_column order --item_column items --item_separator ,"),
    ("printed lists in a cell", "printed", "--item_column items --item_separator list"),
    ("across columns", "across", "--ignore_column order"),
    ("across columns, grouped by key", "across", "--layout baskets --basket_column order"),
)


def layouts(bench: Bench) -> Cases:
    job = jobs.T10.sized(5_000_000).saved_as("baskets.csv")
    for title, form, options in WAYS:
        yield Case(f"{job.title}, beside {title}", partial(beside_plain, bench, job, form, options))
    wide = Job("Quest T10 I4 over 20,000 items", "quest --items 20000", 2000, "0.5", "onehot.parquet")
    yield Case(f"{wide.title}, beside onehot.csv", partial(_wide_onehot, bench, wide))


def beside_plain(bench: Bench, job: Job, form: str, options: str) -> None:
    task, generated = bench.task(job), bench.task(job.saved_as(jobs.PLAIN)).path
    jobs.make(path := generated.with_suffix(f".{form}.csv"), __name__, form, str(generated))
    plain = bench.mine(task)
    _compare(plain, bench.command("mreclat", "--input", path, "--min_count", task.min_count, *options.split()))


def _wide_onehot(bench: Bench, job: Job) -> None:
    _compare(bench.mine(bench.task(job)), bench.mine(bench.task(job.saved_as("onehot.csv"))))


def _compare(first: Measure, second: Measure) -> None:
    check_count("the second form", second.found, first.found)
    show("first form", f"{first.timing}, found {first.found:,}")
    show("second form", f"{second.timing}, {second.seconds / first.seconds:.2f} times as long")


def write(form: str, source: Path, target: Path) -> None:
    import polars as pl

    from benchmarks.reading import read_lists

    table = read_lists(source).cast(pl.List(pl.String)).to_frame("items").with_row_index("order", _FIRST_ORDER)
    items = pl.col("items")
    if form == "across":
        width = table.select(items.list.len().max()).item()
        columns = [items.list.get(at, null_on_oob=True).alias(f"Item{at + 1}") for at in range(width)]
    else:
        columns = [items.list.join(",") if form == "cell" else ("['" + items.list.join("', '") + "']").alias("items")]
    table.lazy().select("order", *columns).sink_csv(unfinished := target.with_name(f"_{target.name}"))
    unfinished.replace(target)


if __name__ == "__main__":
    write(sys.argv[1], *map(Path, sys.argv[2:4]))
