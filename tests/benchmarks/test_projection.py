import pytest

from benchmarks.paper.curves import curves
from benchmarks.paper.experiments import Measurement
from benchmarks.paper.projection import Cluster, SampledRun, best_seconds, projected_sampling, projected_seconds
from transforms.io.splitting import BLOCK_BYTES

CLUSTER = Cluster(start_up=1, link_bytes_per_second=100)


def run_of(group_seconds, *, outside=8, shuffled=0, weights=None, blocks=1000, experiment="workers"):
    seconds = CLUSTER.start_up + outside + sum(group_seconds)
    groups = weights or group_seconds, group_seconds, [shuffled] * len(group_seconds)
    return Measurement(experiment, "mreclat", 10**6, "1", 10**4, blocks * BLOCK_BYTES, 1, 5, seconds, 0, *groups)


def test_one_worker_takes_the_measured_time():
    run = run_of([3, 2, 1], shuffled=500)
    assert projected_seconds(run, 1, CLUSTER) == pytest.approx(run.seconds)


@pytest.mark.parametrize(
    ("run", "workers", "expected"),
    [
        pytest.param(run_of([2] * 4), 4, 1 + 2 + 2, id="all but start-up divides"),
        pytest.param(run_of([5, 1, 1, 1]), 8, 1 + 1 + 5, id="a group does not divide"),
        pytest.param(run_of([2] * 4, blocks=2), 4, 1 + 4 + 2, id="a block does not divide"),
        pytest.param(run_of([2] * 4, shuffled=400), 4, 1 + 2 + 3 + 2, id="remote bytes cross the link"),
        pytest.param(run_of([2] * 4, shuffled=400, blocks=1), 4, 1 + 8 + 12 + 2, id="one reader sends everything"),
        pytest.param(run_of([1, 3, 3], weights=[2, 1, 1]), 2, 1 + 4 + 6, id="dealt by prediction, not hindsight"),
    ],
)
def test_projection(run, workers, expected):
    assert projected_seconds(run, workers, CLUSTER) == pytest.approx(expected)


def test_more_groups_are_used_only_once_they_pay():
    runs = [run_of([8]), run_of([2] * 8, outside=16)]
    assert best_seconds(runs, 1, CLUSTER) == pytest.approx(1 + 8 + 8)
    assert best_seconds(runs, 8, CLUSTER) == pytest.approx(1 + 2 + 2)


def test_only_real_runs_are_marked_as_measured():
    points = list(curves([run_of([2] * 4, experiment="speed_up")], CLUSTER))
    assert {(point.x, point.y) for point in points if not point.simulated} == {(1, 1)}
    at_four = {point.series: point.y for point in points if point.x == 4}
    assert at_four == pytest.approx({"whole job": 17 / 5, "start-up aside": 4})
    assert max(point.x for point in points) == 1000


def test_with_a_sample_only_the_passes_divide_among_the_workers():
    smaller, larger = (SampledRun(baskets, 10 + baskets / 100, 2, 1000, 16_000) for baskets in (1000, 2000))
    found = projected_sampling(smaller, larger, baskets=100_000, workers=50, link=82_000)
    assert found == (pytest.approx(10 + 40 + 2), 50 * 100_000)
