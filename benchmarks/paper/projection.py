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
from transforms.io.tabular.rows import BLOCK_BYTES

_BYTES_PER_PROPOSAL = 36  # Its node of the tree.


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


class SampledRun(NamedTuple):
    """A job that took the route through a sample, on `workers` threads."""

    baskets: int
    seconds: float
    workers: int
    proposals: int
    counters: int


class Projection(NamedTuple):
    seconds: float
    shuffled_bytes: int


def projected_sampling(smaller: SampledRun, larger: SampledRun, baskets: int, workers: int, link: float) -> Projection:
    """From two runs whose samples have the size that the budget allows, which more baskets do not change.

    What grows between them is the three passes, which divide evenly. The rest is taken to be serial, although the
    sample is mined in parallel. Over a link of `link` bytes a second, every worker receives the proposals, sends all
    its counters at four bytes each, and receives as many for its own shard.
    """
    per_basket = (larger.seconds - smaller.seconds) / (larger.baskets - smaller.baskets)
    serial = max(0.0, smaller.seconds - per_basket * smaller.baskets)
    counter_bytes, proposal_bytes = 4 * larger.counters, _BYTES_PER_PROPOSAL * larger.proposals
    passes = per_basket * larger.workers * baskets / workers
    seconds = serial + passes + (2 * counter_bytes + proposal_bytes) / link
    return Projection(seconds, workers * (counter_bytes + proposal_bytes))
