"""Runs a job for `mine` and the other calls, on files or on data in memory."""

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
from apache_beam.options.pipeline_options import DirectOptions, GoogleCloudOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from pipelines.cli.arguments import parse
from pipelines.engines.beam_internals import flags_of
from pipelines.engines.running import run_graph
from pipelines.jobs.job import result_folder
from pipelines.jobs.mining import MiningJob
from pipelines.jobs.reachability import check_reachable
from pipelines.library.frames import as_table
from pipelines.library.host_logging import logging_kept
from pipelines.library.result import Result
from pipelines.library.small_jobs import mine_if_small
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.input_options import FileOptions
from transforms.io.memory import FromTable
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import SavedResult
from transforms.io.read import ReadBaskets
from transforms.io.tabular.rows import ROWS_PER_BATCH
from transforms.option_types import Options


def run_job(job: Any, data: Any, pipeline_options: Any) -> Result:
    """Runs a `Job`, and loads its result. If the job names no output folder, nothing is left behind.

    `data` holds baskets in memory, or is None. For `data`, the job needs the fields `source` and `reader`.
    """
    with logging_kept():
        flags = beam_flags(pipeline_options)
        table, job = (None, job) if data is None else _with_table(job, data)
        if isinstance(job, MiningJob) and not flags:
            reader = ReadBaskets(**job.source.as_dict()) if table is None else FromTable(table, job.source)
            if result := mine_if_small(job, reader):
                return result
        with scratch_folder(pipeline_options) as scratch:
            if job.output.output:
                return _run(job, table, flags, scratch)
            in_scratch = replace(job.output, output=scratch, output_format="parquet")
            result = _run(replace(job, output=in_scratch), table, flags, scratch)
            result.summary["options"] |= job.output.as_dict()
            return result


def scratch_folder(pipeline_options: Any) -> contextlib.AbstractContextManager[str]:
    """A new folder that is removed afterwards. It is under Beam's `temp_location`, if set, so that workers see it."""
    flags = beam_flags(pipeline_options)
    storage.use_options(flags)
    return storage.scratch_folder(PipelineOptions(flags).view_as(GoogleCloudOptions).temp_location if flags else None)


def beam_flags(options: Any) -> list[str]:
    """Beam changes the options that it is given, so it gets new ones, made from these flags."""
    if isinstance(options, PipelineOptions):
        options = options.get_all_options(drop_default=True)
    if isinstance(options, Mapping):
        options = flags_of(PipelineOptions.from_dictionary(options))
    flags = [options] if isinstance(options, str) else list(options or ())
    return parse(flags, (), name="mreclat", description="", examples="")[1] if flags else []


def _with_table(job: Any, data: Any) -> tuple[pa.Table, Any]:
    """The data as a table, and the job with the layout that the data's type implies."""
    for name, _, default in FileOptions.declared():
        if getattr(job.source, name) != default and not (name == "encoding" and job.source.item_map):
            raise UserError(f"--{name} is for files, but the baskets are in memory. Drop it.")
    table, source = as_table(data, job.source)
    return table, replace(job, source=source)


def _run(job: Any, table: pa.Table | None, flags: Sequence[str], scratch: str) -> Result:
    staged = storage.join(scratch, "baskets.parquet")

    def build(pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        if table is None:
            job.build(pipeline, folder)
        elif _shares_memory(pipeline):
            replace(job, reader=FromTable(table, job.source)).build(pipeline, folder)
        else:
            with storage.create(staged) as stream:
                pq.write_table(table, stream, row_group_size=ROWS_PER_BATCH)
            replace(job, source=replace(job.source, input=(staged,))).build(pipeline, folder)

    if flags:
        check_reachable([kind for kind in vars(job).values() if isinstance(kind, Options)], job.output.output, flags)
    with result_folder(job.output) as folder:
        run_graph(lambda pipeline: build(pipeline, folder), flags, folder.scratch)
        return Result.of(SavedResult.open(folder.path))


def _shares_memory(pipeline: beam.Pipeline) -> bool:
    mode = pipeline.options.view_as(DirectOptions).direct_running_mode
    return isinstance(pipeline.runner, FnApiRunner) and mode == "in_memory"
