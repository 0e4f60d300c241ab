"""A simulation of many workers, from a run in which one worker mined every group in turn.

It assumes that:

- start-up is serial, and is that of one process: no cluster is launched and no task waits to be scheduled;
- the rest of the time outside the groups (reading, counting, planning, packing) divides evenly among the workers,
  but no finer than the input's blocks, which lie on the workers' own disks;
- groups are dealt by predicted weight, take their measured seconds, and are not divided further;
- every worker has its own link, sends an equal share of the shuffle, and receives its groups' bytes;
- the stages do not overlap, and no worker fails or lags.

A real cluster is slower than this, most of all on jobs that take seconds.
"""

import math
from typing import NamedTuple

import numpy as np

from benchmarks.paper.experiments import Measurement
from transforms.eclat.partition_groups import divide
from transforms.io.splitting import BLOCK_BYTES


class Cluster(NamedTuple):
    start_up: float
    link_bytes_per_second: float


def projected_seconds(run: Measurement, workers: int, cluster: Cluster) -> float:
    outside_groups = max(0.0, run.seconds - cluster.start_up - sum(run.group_seconds))
    readers = min(workers, math.ceil(run.input_bytes / BLOCK_BYTES))
    owners = divide(np.array(run.predicted_weights), workers)
    # A worker keeps the share of its groups that it read itself.
    remote_bytes = np.array(run.shuffled_bytes) * (1 - 1 / workers)
    receiving = np.maximum(np.bincount(owners, remote_bytes), remote_bytes.sum() / readers)
    finished = receiving / cluster.link_bytes_per_second + np.bincount(owners, run.group_seconds)
    return cluster.start_up + outside_groups / readers + float(finished.max())


def best_seconds(runs: list[Measurement], workers: int, cluster: Cluster) -> float:
    """With the best of the groupings that were measured, since more groups also shuffle more."""
    return min(projected_seconds(run, workers, cluster) for run in runs)
