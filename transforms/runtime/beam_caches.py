"""Spares Beam work that it repeats for each step of a graph. It reaches into Beam, which has no setting for that."""

import contextlib
import functools
import inspect
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms import core


def cache_views(options: PipelineOptions) -> None:
    """Beam builds an argument parser for each of hundreds of `view_as` calls. This saves a job 0.1 CPU seconds."""
    vars(options)["view_as"] = functools.cache(options.view_as)


@functools.cache
def cache_signatures() -> None:
    """Beam reads the signature of every method of each step about eight times. This saves a job 0.2 CPU seconds.

    It lasts for the process, and changes no answer.
    """
    read, known = core.get_function_args_defaults, dict[Any, tuple[list[str], list[Any]]]()

    def read_once(function: Any) -> tuple[list[str], list[Any]]:
        if not inspect.ismethod(function) or not isinstance(function.__self__, (core.DoFn, type)):
            return read(function)
        if function.__func__ not in known:
            known[function.__func__] = read(function)
        names, defaults = known[function.__func__]
        return list(names), list(defaults)

    core.get_function_args_defaults = read_once


@contextlib.contextmanager
def adding_many_steps(pipeline: beam.Pipeline) -> Iterator[None]:
    """Both caches, for a user's own pipeline. Its options are left as they were, since a runner may pickle them."""
    cache_signatures()
    cache_views(pipeline.options)
    try:
        yield
    finally:
        del vars(pipeline.options)["view_as"]
