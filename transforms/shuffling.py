"""Shuffles that spread a few large elements evenly over the workers."""

import os
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def worker_count(pipeline: beam.Pipeline) -> int:
    """How many bundles the pipeline's engine runs at once."""
    return pipeline.options.view_as(DirectOptions).direct_num_workers or usable_cores()


class GroupBySlot(beam.PTransform):
    """`GroupByKey` for keys 0, 1, 2, ..., which are dealt to the workers in turn.

    In: `(key, value)`. Out: `(key, values)`.
    """

    def expand(self, keyed: beam.PCollection[tuple[int, Any]]) -> beam.PCollection[tuple[int, Any]]:
        return keyed | beam.GroupByKey()
