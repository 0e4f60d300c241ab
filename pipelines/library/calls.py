"""`mine` and `load`: the commands' pipeline, called from Python."""

import os
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import apache_beam as beam
import pyarrow.parquet as pq
from apache_beam.options.pipeline_options import DirectOptions, GoogleCloudOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from pipelines.cli.arguments import parse
from pipelines.cli.command import result_folder
from pipelines.engines.running import run_graph
from pipelines.jobs.mining import KINDS, MINERS, MiningJob
from pipelines.library.frames import as_table
from pipelines.library.host_logging import logging_kept
from pipelines.library.result import Result
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.input_options import FileOptions
from transforms.io.memory import FromTable
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import SavedResult
from transforms.io.tabular.rows import ROWS_PER_BATCH
from transforms.option_types import split_options

__all__ = ["Result", "UserError", "load", "mine"]


def mine(data: Any = None, /, *, algorithm: str = "mreclat", pipeline_options: Any = None, **options: Any) -> Result:
    """Finds the frequent itemsets of `data`, and rules too if `min_confidence` is given.

        mine([["tea", "jam"], ["tea"]], min_support=0.5).itemsets
        mine(orders, basket_column="order", item_column="product", min_support=0.01, min_confidence=0.5).rules

    `data` is a path, a pandas or Polars frame, an Arrow table, a SciPy sparse matrix or an iterable of baskets.
    `options` are those of the commands, with a list for a repeatable one. `pipeline_options` are Beam's, as a
    `PipelineOptions`, a dict or a list of flags. Raises `UserError` with the message that a command would print.
    """
    if algorithm not in MINERS:
        raise UserError(f"algorithm must be {' or '.join(MINERS)}, not {quoted(str(algorithm))}.")
    if (data is None) == (options.get("input") is None):
        raise UserError("Give the baskets once: as the first argument, or as paths in input=.")
    if _is_path(data):
        data, options["input"] = None, data
    job = MiningJob.of(algorithm, *split_options(options, *KINDS))
    with logging_kept(), tempfile.TemporaryDirectory(prefix="mreclat-") as scratch:
        flags = _flags(pipeline_options)
        if job.output.output:
            return _run(job, data, flags, scratch)
        shared = PipelineOptions(flags).view_as(GoogleCloudOptions).temp_location if flags else None
        folder = storage.join(shared, os.path.basename(scratch)) if shared else scratch
        result = _run(
            replace(job, output=replace(job.output, output=folder, output_format="parquet")), data, flags, folder
        )
        result.summary["options"] |= job.output.as_dict()
        return result


def load(path: str | os.PathLike[str]) -> Result:
    """The result that a command, or `Result.save`, left in a folder."""
    with logging_kept():
        return Result.of(SavedResult.open(os.fspath(path)))


def _is_path(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return isinstance(data, str) or all(isinstance(path, os.PathLike) for path in paths)


def _flags(options: Any) -> list[str]:
    """Beam changes the options that it is given, so it gets new ones, made from these flags."""
    if isinstance(options, PipelineOptions):
        options = options.get_all_options(drop_default=True)
    if isinstance(options, Mapping):
        options = PipelineOptions.from_dictionary(options)._flags
    flags = [options] if isinstance(options, str) else list(options or ())
    return parse(flags, (), name="mreclat", description="", examples="")[1] if flags else []


def _run(job: MiningJob, data: Any, flags: Sequence[str], scratch: str) -> Result:
    table, staged = None, storage.join(scratch, "baskets.parquet")
    if data is not None:
        for name, _, default in FileOptions.declared():
            if getattr(job.source, name) != default and not (name == "encoding" and job.source.item_map):
                raise UserError(f"--{name} is for files, but the baskets are in memory. Drop it.")
        table, source = as_table(data, job.source)
        job = replace(job, source=source)

    def build(pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        if table is None:
            job.build(pipeline, folder)
        elif _shares_memory(pipeline):
            replace(job, reader=FromTable(table, job.source)).build(pipeline, folder)
        else:
            with storage.create(staged) as stream:
                pq.write_table(table, stream, row_group_size=ROWS_PER_BATCH)
            replace(job, source=replace(job.source, input=(staged,))).build(pipeline, folder)

    with result_folder(job.output) as folder:
        try:
            run_graph(lambda pipeline: build(pipeline, folder), flags)
        finally:
            storage.remove([staged])
        return Result.of(SavedResult.open(folder.path))


def _shares_memory(pipeline: beam.Pipeline) -> bool:
    mode = pipeline.options.view_as(DirectOptions).direct_running_mode
    return isinstance(pipeline.runner, FnApiRunner) and mode == "in_memory"
