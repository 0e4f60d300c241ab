"""Runs the real commands as a user would, and compares their results with those of the in-process engine."""

import random
import re
import subprocess
import sys
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from tests.running import ROOT, messages, summary_of, write_baskets
from transforms.io.output.run_facts import VARYING_KEYS

_OF_ONE_RUN = ("run_id", "options", "shards", "groups", "route", "levels", "eclat_from_length", *VARYING_KEYS)


def write_sparse(path):
    """Large enough to be read in several ranges."""
    rng = random.Random(1)
    names = [f"thé{number}" for number in range(600)]
    patterns = [rng.sample(names, rng.randint(2, 6)) for _ in range(200)]
    return write_baskets(path, [rng.choice(patterns) + rng.sample(names, 5) for _ in range(20_000)])


def write_dense(path, items=14):
    rng = random.Random(2)
    return write_baskets(path, [[str(item) for item in range(items) if rng.random() < 0.9] for _ in range(6_000)])


def write_long(path, baskets):
    rows = [{"order": order, "item": item} for order, basket in enumerate(baskets) for item in basket]
    (pq.write_table if path.suffix == ".parquet" else csv.write_csv)(pa.Table.from_pylist(rows), path)
    return path


@contextmanager
def launched(name, *arguments):
    command = [sys.executable, "-m", f"pipelines.{name}", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launcher:
        try:
            yield launcher
        finally:
            launcher.kill()


def finish(launcher, status=0):
    """Standard output, and the lines of standard error that are not about progress."""
    stdout, stderr = launcher.communicate(timeout=300)
    assert launcher.returncode == status, stderr[-5000:]
    return stdout, messages(stderr)


def run(name, *arguments, status=0):
    with launched(name, *arguments) as launcher:
        return finish(launcher, status)


def run_and_compare(folder, flags, name, *arguments):
    """Returns the summary of the engine's result, which is in `folder / "engine"`."""
    stdout, stderr = run(name, *arguments, "--output", folder / "engine", *flags)
    stdout = re.sub(r"Apriori handed .*\n", "", stdout)  # On Flink it unrolls fewer levels.
    assert (stdout, stderr) == run(name, *arguments, "--output", folder / "expected")
    assert_same_result(folder / "engine", folder / "expected")
    return summary_of(folder / "engine")


def assert_same_result(folder, expected):
    summary, wanted = summary_of(folder), summary_of(expected)
    for key in wanted.keys() - _OF_ONE_RUN:
        assert summary[key] == wanted[key], key
    for table in wanted["shards"]:
        rows = _sorted_rows(folder / table)
        assert len(rows) == summary[table] > 0
        assert rows.equals(_sorted_rows(expected / table))


def _sorted_rows(folder):
    """Of every file in the folder, so that a stray shard shows."""
    table = pa.concat_tables(pq.ParquetFile(shard).read() for shard in folder.iterdir())
    flat = [pc.binary_join(column, " ") if pa.types.is_list(column.type) else column for column in table.columns]
    return pa.table(flat, table.column_names).sort_by([(name, "ascending") for name in table.column_names[:2]])
