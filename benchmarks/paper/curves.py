"""Turns measurements into the points of each figure."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.paper.experiments import Measurement
from benchmarks.paper.projection import Cluster, best_seconds

_WORKER_COUNTS = 1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1000
_ALGORITHMS = {"mreclat": "MREclat", "apriori": "Apriori"}


class Point(NamedTuple):
    figure: str
    series: str
    simulated: bool
    x: float
    y: float


def curves(runs: list[Measurement], cluster: Cluster) -> Iterator[Point]:
    compared = {run.percent for run in runs if run.algorithm == "apriori"}
    by_job: dict[tuple[str, int], list[Measurement]] = defaultdict(list)
    for run in runs:
        if run.experiment != "size":
            by_job[run.experiment, run.baskets].append(run)
            continue
        if run.algorithm == "mreclat":
            yield Point("size", f"{run.percent}%", False, run.baskets / 1e6, run.seconds)
        if run.percent in compared:
            yield Point(
                "algorithms", f"{_ALGORITHMS[run.algorithm]}, {run.percent}%", False, run.baskets / 1e6, run.seconds
            )
    for (figure, baskets), own in by_job.items():
        times = list(_times(figure, f"{baskets / 1e6:g}M baskets", own, cluster))
        yield from times if figure == "workers" else _speed_ups(times, cluster.start_up)


def _times(figure: str, series: str, runs: list[Measurement], cluster: Cluster) -> Iterator[Point]:
    for workers in sorted({run.workers for run in runs}):
        yield Point(figure, series, False, workers, min(run.seconds for run in runs if run.workers == workers))
    if grouped := [run for run in runs if run.group_seconds]:
        yield from (
            Point(figure, series, True, count, best_seconds(grouped, count, cluster)) for count in _WORKER_COUNTS
        )


def _speed_ups(times: list[Point], start_up: float) -> Iterator[Point]:
    alone = times[0].y
    for series, left_out in (("whole job", 0.0), ("start-up aside", start_up)):
        for point in times:
            # On a tiny input, noise can make a whole run quicker than the start-up.
            if min(alone, point.y) > left_out:
                yield point._replace(series=series, y=(alone - left_out) / (point.y - left_out))
