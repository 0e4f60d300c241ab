"""Runs pipelines on the in-process engine, and reads what they leave."""

import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import apache_beam as beam
import pyarrow.parquet as pq
from apache_beam.options.pipeline_options import PipelineOptions

from transforms.errors import UserError
from transforms.runtime.beam_caches import cache_signatures, cache_views

ROOT = Path(__file__).parent.parent
_collected = []


def _keep(element):
    _collected.append(element)


def collect(build, workers=2):
    """The elements of the PCollection that `build(pipeline)` returns. Unlike a command, this serialises every batch."""
    _collected.clear()
    cache_signatures()
    prism = os.environ.get("PRISM_LOCATION")
    flags = [f"--prism_location={prism}", "--environment_type=LOOPBACK"] if prism else []
    cache_views(options := PipelineOptions([f"--direct_num_workers={workers}", *flags]))
    try:
        with beam.Pipeline("PrismRunner" if prism else "FnApiRunner", options) as pipeline:
            build(pipeline) | "Collect" >> beam.Map(_keep)
    except RuntimeError as failure:
        # Prism, like a cluster, gives only the text of a worker's stack trace.
        if prism and (error := UserError.behind(failure)):
            raise error from None
        raise
    return list(_collected)


def as_counts(rows):
    rows = [(tuple(items), count) for items, count, *_ in rows]
    assert len(rows) == len(dict(rows)), "a row is repeated"
    return dict(rows)


def write_baskets(path, baskets, separator=" "):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(separator.join(basket) + "\n" for basket in baskets), encoding="utf-8")
    return path


def summary_of(folder):
    return json.loads((folder / "summary.json").read_text())


def itemsets_in(folder):
    """Reads a result of any format, without the project's help."""
    rows = []
    for shard in (folder / "itemsets").glob("itemsets-*"):
        if shard.suffix == ".parquet":
            rows += [row.values() for row in pq.ParquetFile(shard).read().to_pylist()]
            continue
        with shard.open(encoding="utf-8", newline="\n") as lines:
            if shard.suffix == ".csv":
                rows += [(json.loads(row["items"]), int(row["count"])) for row in csv.DictReader(lines)]
            elif shard.suffix == ".jsonl":
                rows += [json.loads(line).values() for line in lines]
            else:
                rows += [(sorted(items), int(count[1:-2])) for *items, count in (line.split(" ") for line in lines)]
    return as_counts(rows)


def python(*arguments, cwd=ROOT, **environment):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        capture_output=True,
        text=True,
        timeout=600,
    )


def messages(stderr):
    """The lines of standard error that are not about progress."""
    return [line for line in stderr.splitlines() if not re.match(r"\[[ \d.:s]+] |Compiling |Finished ", line)]


def rule_counts(rows, *leading_columns):
    """From rows or dicts, in the form that the oracle gives."""
    rows = [row if isinstance(row, dict) else row._asdict() for row in rows]
    found = {
        (*(row[name] for name in leading_columns), tuple(row["antecedent"]), tuple(row["consequent"])): (
            row["count"],
            row["antecedent_count"],
            row["consequent_count"],
        )
        for row in rows
    }
    assert len(found) == len(rows), "a rule is repeated"
    return found


def table_in(folder, name):
    return pq.read_table(folder / name).to_pylist()
