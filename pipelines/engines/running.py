"""Runs one graph on whichever engine the options name."""

import contextlib
import logging
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import (
    DirectOptions,
    GoogleCloudOptions,
    PipelineOptions,
    PortableOptions,
    StandardOptions,
    TestOptions,
)
from apache_beam.portability.api import beam_provision_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.fn_api_runner.fn_runner import ExtendedProvisionInfo
from numba.core import event

from pipelines.engines.beam_internals import is_flagged
from pipelines.engines.cluster_jobs import ClusterJob, DataflowJob
from pipelines.engines.flags import PORTABLE, engine_name
from pipelines.engines.overlapping import SharedContext
from pipelines.engines.watching import run_watched
from transforms.errors import UserError, printable, quoted
from transforms.runtime import host_fixes  # noqa: F401
from transforms.runtime.beam_caches import cache_signatures, cache_views
from transforms.runtime.scope import CancelledError, batches_by_reference, batches_in_files, current_scope
from transforms.runtime.workers import usable_cores

_IN_PROCESS = ("", "direct", "switchingdirect", "fnapi")
_BEAM_LOGGER = logging.getLogger("apache_beam")


def run_graph(build: Callable[[beam.Pipeline], Any], flags: Sequence[str], scratch: str | None = None) -> None:
    """Builds a pipeline, runs it and waits for it. A worker's `UserError` is raised as it was.

    A cluster's job is cancelled if the wait is cut short. Flags for which `instead_of_running` has an answer leave the
    graph unrun. `scratch` is a folder that all workers reach, for batches that the engine could not hold.
    """
    options = PipelineOptions(list(flags))
    cache_signatures()
    try:
        with contextlib.ExitStack() as cleanup:
            servers = cleanup.enter_context(contextlib.ExitStack())
            runner, job = servers.enter_context(_engine(options))
            # Dataflow's shuffle has no such limit, and in process a job has a store of its own.
            if scratch and current_scope() is None and engine_name(options) != "dataflow":
                servers.enter_context(batches_in_files(scratch))
            pipeline = _new_pipeline(runner, options)
            # Beam leaves this folder behind in a notebook.
            cleanup.callback(shutil.rmtree, pipeline.local_tempdir, ignore_errors=True)
            build(pipeline)
            if job is None or instead_of_running(flags):
                pipeline.run().wait_until_finish()
            else:
                run_watched(pipeline, job, servers)
    except Exception as failure:
        if error := UserError.behind(failure):
            raise error from None
        raise


def instead_of_running(flags: Sequence[str]) -> str | None:
    """What becomes of the graph, if the flags ask only for its description, as a template's launcher does."""
    options = PipelineOptions(list(flags))
    name = engine_name(options)
    if name == "dataflow" and options.view_as(TestOptions).dry_run:
        return "The graph was translated."
    if name == "dataflow":
        location = options.view_as(GoogleCloudOptions).template_location
    else:
        location = None if name in _IN_PROCESS else options.view_as(PortableOptions).output_executable_path
    return location and f"The job's description is in {printable(location)}."


def distant_engine(flags: Sequence[str]) -> str | None:
    """What runs the job, in words, unless threads of this process do."""
    if not flags:
        return None
    options = PipelineOptions(list(flags))
    if (name := engine_name(options)) not in _IN_PROCESS:
        return printable(name.title())
    return "workers" if options.view_as(DirectOptions).direct_running_mode == "multi_processing" else None


def _new_pipeline(runner: Any, options: PipelineOptions) -> beam.Pipeline:
    try:
        return beam.Pipeline(runner, options)
    except ValueError as error:  # Beam checks its options here.
        raise UserError(" ".join(str(error).split())) from None


@contextlib.contextmanager
def _engine(options: PipelineOptions) -> Iterator[tuple[Any, ClusterJob | None]]:
    """The runner, unless Beam can make it from the options, and the job to watch, if a cluster will run one."""
    name = engine_name(options)
    if name in _IN_PROCESS:
        cache_views(options)
        direct = options.view_as(DirectOptions)
        if not is_flagged(options, "direct_num_workers"):
            direct.direct_num_workers = usable_cores()
        sharing = batches_by_reference() if direct.direct_running_mode == "in_memory" else contextlib.nullcontext()
        with sharing, _without_beam_logs(), event.install_listener("numba:compile", _CompileNotice()):
            yield _in_process_runner(options), None  # DirectRunner itself would first try to download Prism.
    elif name in PORTABLE:
        from pipelines.engines.portable import portable_job

        with portable_job(options) as job:
            yield None, job
    else:
        if name == "dataflow":
            _require_dataflow_client()
        runner = _runner_named(options.view_as(StandardOptions).runner)
        yield runner, DataflowJob(options) if name == "dataflow" else None


def _in_process_runner(options: PipelineOptions) -> FnApiRunner:
    """Beam does not pass its options on to worker processes, which need them to reach storage."""
    if options.view_as(DirectOptions).direct_running_mode != "multi_processing":
        return FnApiRunner()
    from apache_beam.runners.portability.portable_runner import JobServiceHandle

    given = JobServiceHandle.encode_pipeline_options(options.get_all_options(drop_default=True))
    return FnApiRunner(
        provision_info=ExtendedProvisionInfo(beam_provision_api_pb2.ProvisionInfo(pipeline_options=given))
    )


def _require_dataflow_client() -> None:
    try:
        import apache_beam.runners.dataflow.internal.apiclient  # noqa: F401
    except ImportError:
        raise UserError("--runner DataflowRunner needs: pip install 'apache-beam[gcp]'") from None


def _runner_named(name: str) -> Any:
    try:
        return beam.runners.create_runner(name)
    except (ValueError, ImportError) as error:
        raise UserError(f"--runner {quoted(name)} cannot be used. {error}") from None


def silence_beam() -> None:
    """In process, Beam warns that threads will not run in parallel (kernels do), and logs each error that it raises."""
    _BEAM_LOGGER.setLevel(_BEAM_LOGGER.level or logging.CRITICAL)


@SharedContext
def _beam_silenced() -> Iterator[None]:
    level = _BEAM_LOGGER.level
    silence_beam()
    try:
        yield
    finally:
        _BEAM_LOGGER.setLevel(level)


@contextlib.contextmanager
def _without_beam_logs() -> Iterator[None]:
    with _beam_silenced():
        try:
            yield
        except BaseException:
            logging.getLogger("apache_beam.runners.common").addFilter(_is_not_from_abandoned_worker)
            raise


def _is_not_from_abandoned_worker(record: logging.LogRecord) -> bool:
    return not (record.exc_info and isinstance(record.exc_info[1], CancelledError))


class _CompileNotice(event.Listener):
    def __init__(self) -> None:
        self._said = False

    def on_start(self, _: Any) -> None:
        if not self._said:
            self._said = True
            print("Compiling kernels for this processor. Later runs load them from a cache.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass
