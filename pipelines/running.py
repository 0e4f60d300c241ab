"""Runs one graph on whichever engine the options name."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions, StandardOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from numba.core import event

from transforms.coding import batches_by_reference
from transforms.errors import UserError, quoted
from transforms.shuffling import usable_cores

_IN_PROCESS = ("", "direct", "switchingdirect", "fnapi")


def run_graph(build: Callable[[beam.Pipeline], Any], flags: Sequence[str]) -> None:
    """Builds a pipeline, runs it and waits for it. A worker's `UserError` is raised as it was."""
    options = PipelineOptions(list(flags))
    try:
        with _engine(options) as runner:
            pipeline = beam.Pipeline(runner, options)
            build(pipeline)
            pipeline.run().wait_until_finish()
    except Exception as failure:
        if error := UserError.behind(failure):
            raise error from None
        raise


@contextlib.contextmanager
def _engine(options: PipelineOptions) -> Iterator[Any]:
    name = (options.view_as(StandardOptions).runner or "").rpartition(".")[2].lower().removesuffix("runner")
    if name in _IN_PROCESS:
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
        yield _runner_named(options.view_as(StandardOptions).runner)


def _runner_named(name: str) -> Any:
    try:
        return beam.runners.create_runner(name)
    except (ValueError, ImportError) as error:
        raise UserError(f"--runner {quoted(name)} cannot be used. {error}") from None


@contextlib.contextmanager
def _without_beam_logs() -> Iterator[None]:
    """In process, Beam warns that threads will not run in parallel (kernels do), and logs each error that it raises."""
    logger = logging.getLogger("apache_beam")
    level = logger.level
    logger.setLevel(level or logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class _CompileNotice(event.Listener):
    def __init__(self) -> None:
        self._said = False

    def on_start(self, _: Any) -> None:
        if not self._said:
            self._said = True
            print("Compiling kernels for this processor. Later runs load them from a cache.", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass
