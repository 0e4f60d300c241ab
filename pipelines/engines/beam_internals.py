"""Every use that the launcher makes of Beam's private API. `requirements.txt` pins Beam, and each use has a test."""

import functools
import inspect
import traceback
from collections.abc import Callable
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.worker.sdk_worker import SdkHarness
from apache_beam.transforms import core

# The threads in which a worker, or the launcher, reads from the engine.
READING_THREADS = ("read_grpc_client_inputs", "read_state", "wait_until_finish_read")


def flags_of(options: PipelineOptions) -> list[str]:
    """The flags that the options were made from. Nothing public tells a default from a flag that repeats it."""
    return list(options._flags or ())


def is_flagged(options: PipelineOptions, name: str) -> bool:
    return any(flag.partition("=")[0] == f"--{name}" for flag in flags_of(options))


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


def portable_job_id(result: Any) -> str:
    """The job server's id for a job, which the result of a portable runner does not offer."""
    return result._job_id


class QuietHarness(SdkHarness):
    """A worker that sends a failure to the engine without also printing its stack trace, as Beam's own does."""

    def _execute(self, task: Callable[[], Any], request: Any) -> None:
        def answer() -> Any:
            try:
                return task()
            except Exception:
                return beam_fn_api_pb2.InstructionResponse(
                    instruction_id=request.instruction_id, error=traceback.format_exc()
                )

        super()._execute(answer, request)
