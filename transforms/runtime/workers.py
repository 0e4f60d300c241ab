"""How many workers a pipeline has, and how many shards a shuffle should have for them."""

import math
import os
import re

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DirectOptions,
    FlinkRunnerOptions,
    PipelineOptions,
    SparkRunnerOptions,
    WorkerOptions,
)

# A smaller shard is not worth a worker of its own. A worker holds a shard in about four times its size.
LEAST_SHARD_BYTES, MOST_SHARD_BYTES = 1 << 20, 192 << 20
_ASSUMED_WORKERS, _MOST_ASSUMED_WORKERS = 16, 256


def usable_cores() -> int:
    return os.process_cpu_count() or 1


def known_workers(pipeline: beam.Pipeline) -> int | None:
    """How many bundles the pipeline's engine runs at once, or None if only the engine knows."""
    options = pipeline.options
    parallelism = max(options.view_as(FlinkRunnerOptions).parallelism, 0)
    direct_workers = options.view_as(DirectOptions).direct_num_workers or usable_cores()
    match engine_of(pipeline):
        case "FnApi":
            return direct_workers
        case "Flink":
            return parallelism or usable_cores()
        case "Spark":
            return spark_partitions(options)
        case "Dataflow":
            return _dataflow_cores(options.view_as(WorkerOptions))
    # Beam's default of one direct worker says nothing of Prism, or of an engine behind a job server.
    return parallelism or (direct_workers if direct_workers > 1 else None)


def worker_count(pipeline: beam.Pipeline) -> int:
    """For a step that must choose its number of shards before the size of the data is known."""
    return known_workers(pipeline) or _ASSUMED_WORKERS


def shard_count(workers: int | None, size: float) -> int:
    """For a shuffle of `size` bytes: a shard for each worker, or more if one would be too large to hold."""
    workers = workers or min(1 + int(size // LEAST_SHARD_BYTES), _MOST_ASSUMED_WORKERS)
    return workers * max(1, math.ceil(size / MOST_SHARD_BYTES / workers))


def spark_partitions(options: PipelineOptions) -> int:
    """Beam has no such option for Spark, so Flink's `--parallelism` serves. Without it, a local master's threads do."""
    if (parallelism := options.view_as(FlinkRunnerOptions).parallelism) > 0:
        return parallelism
    master = options.view_as(SparkRunnerOptions).spark_master_url
    if threads := re.match(r"local\[(\d+)", master):
        return int(threads[1])
    return 1 if master == "local" else usable_cores()


def engine_of(pipeline: beam.Pipeline) -> str:
    # By name, since importing every runner is slow.
    return type(pipeline.runner).__name__.removeprefix("Test").removesuffix("Runner")


def _dataflow_cores(workers: WorkerOptions) -> int | None:
    """The cores of the largest fleet that the job may have. Dataflow runs one Python process on each."""
    is_fixed = workers.autoscaling_algorithm == "NONE"
    if not (machines := workers.max_num_workers or (workers.num_workers if is_fixed else None)):
        return None
    # As in n2-standard-8 and custom-8-32768. The default machine for batch jobs is counted as one core.
    cores = re.search(r"-(\d+)(-|$)", workers.machine_type or "")
    return machines * (int(cores[1]) if cores else 1)
