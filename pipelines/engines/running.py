"""Runs one graph on whichever engine the options name."""

import contextlib
import functools
import logging
import sys
import traceback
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
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from numba.core import event

from transforms.errors import UserError, printable, quoted
from transforms.runtime.coding import batches_by_reference
from transforms.runtime.shuffling import usable_cores

_IN_PROCESS = ("", "direct", "switchingdirect", "fnapi")
_BEAM_LOGGER = logging.getLogger("apache_beam")


def run_graph(build: Callable[[beam.Pipeline], Any], flags: Sequence[str]) -> None:
    """Builds a pipeline, runs it and waits for it. A worker's `UserError` is raised as it was.

    Flags for which `instead_of_running` has an answer leave the graph unrun.
    """
    options = PipelineOptions(list(flags))
    try:
        with _engine(options) as runner:
            pipeline = _new_pipeline(runner, options)
            build(pipeline)
            pipeline.run().wait_until_finish()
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


def engine_name(options: PipelineOptions) -> str:
    return (options.view_as(StandardOptions).runner or "").rpartition(".")[2].lower().removesuffix("runner")


def _new_pipeline(runner: Any, options: PipelineOptions) -> beam.Pipeline:
    try:
        return beam.Pipeline(runner, options)
    except ValueError as error:  # Beam checks its options here.
        raise UserError(" ".join(str(error).split())) from None


@contextlib.contextmanager
def _engine(options: PipelineOptions) -> Iterator[Any]:
    name = engine_name(options)
    if name in _IN_PROCESS:
        # Beam builds an argument parser for each of hundreds of views, which is a quarter of a small job's time.
        vars(options)["view_as"] = functools.cache(options.view_as)
        direct = options.view_as(DirectOptions)
        if not any(flag.startswith("--direct_num_workers") for flag in options._flags):
            direct.direct_num_workers = usable_cores()
        sharing = batches_by_reference() if direct.direct_running_mode == "in_memory" else contextlib.nullcontext()
        with sharing, _without_beam_logs(), event.install_listener("numba:compile", _CompileNotice()):
            yield FnApiRunner()  # DirectRunner itself would first try to download Prism.
    elif name in ("flink", "spark"):
        from pipelines.engines.portable import configured

        with configured(options):
            yield None
    else:
        if name == "dataflow":
            _require_dataflow_client()
        yield _runner_named(options.view_as(StandardOptions).runner)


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


@contextlib.contextmanager
def _without_beam_logs() -> Iterator[None]:
    level = _BEAM_LOGGER.level
    silence_beam()
    try:
        yield
    except BaseException:
        logging.getLogger("apache_beam.runners.common").addFilter(_is_not_from_abandoned_worker)
        raise
    finally:
        _BEAM_LOGGER.setLevel(level)


def _is_not_from_abandoned_worker(record: logging.LogRecord) -> bool:
    """Workers that outlive their job end by failing in `coding`, which holds its batches."""
    frames = [frame for frame, _ in traceback.walk_tb(record.exc_info[2])] if record.exc_info else []
    return not frames or frames[-1].f_globals.get("__name__") != batches_by_reference.__module__


class _CompileNotice(event.Listener):
    def __init__(self) -> None:
        self._said = False

    def on_start(self, _: Any) -> None:
        if not self._said:
            self._said = True
            print("Compiling kernels for this processor. Later runs load them from a cache.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass
