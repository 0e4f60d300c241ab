"""Repeats the MREclat paper's experiments, and writes measurements.json, curves.csv and paper.png.

python -m benchmarks.paper --output DIR

Times for more workers than this machine has cores are a simulation; benchmarks/paper/projection.py has the model.
"""

import argparse
import csv
import json
import sys
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.bench import Bench, Case
from benchmarks.compare import run_cases
from benchmarks.paper.curves import Point, curves
from benchmarks.paper.experiments import Measurement, measure, trials
from benchmarks.paper.plots import plot
from benchmarks.paper.projection import Cluster


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("--output", type=Path, required=True, metavar="DIR")
    add("--repeats", type=int, default=1, help="runs of each process, of which the quickest counts")
    add("--scale", type=float, default=1, help="shrink every input by this factor")
    add("--network_gbits", type=float, default=2, help="each simulated worker's link, in gigabits a second")
    add("--replot", action="store_true", help="use the measurements that are in DIR, and run nothing")
    return parser


def _measure_all(path: Path, repeats: int, scale: float) -> int:
    measurements: list[Measurement] = []
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), repeats, scale=scale)
        start_up = bench.start_up()
        status = run_cases(Case(trial.title, partial(measure, bench, trial, measurements)) for trial in trials())
    path.write_text(json.dumps({"start_up": start_up, "runs": [run._asdict() for run in measurements]}))
    return status


def main() -> int:
    options = _parser().parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    saved = options.output / "measurements.json"
    status = 0 if options.replot else _measure_all(saved, options.repeats, options.scale)
    measured = json.loads(saved.read_text())
    cluster = Cluster(measured["start_up"], options.network_gbits * 1e9 / 8)
    points = list(curves([Measurement(**run) for run in measured["runs"]], cluster))
    with (options.output / "curves.csv").open("w", newline="") as file:
        csv.writer(file).writerows([Point._fields, *points])
    plot(points, cluster, options.output / "paper.png")
    print(f"\nThe measurements, curves and plot are in {options.output}.")
    return status


if __name__ == "__main__":
    sys.exit(main())
