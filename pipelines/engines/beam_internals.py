"""Every use that the launcher makes of Beam's private API. `requirements.txt` pins Beam, and each use has a test."""

import traceback
from collections.abc import Callable
from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability.api import beam_fn_api_pb2
from apache_beam.runners.worker.sdk_worker import SdkHarness

# The threads in which a worker, or the launcher, reads from the engine.
READING_THREADS = ("read_grpc_client_inputs", "read_state", "wait_until_finish_read")


def flags_of(options: PipelineOptions) -> list[str]:
    """The flags that the options were made from. Nothing public tells a default from a flag that repeats it."""
    return list(options._flags or ())


def is_flagged(options: PipelineOptions, name: str) -> bool:
    return any(flag.partition("=")[0] == f"--{name}" for flag in flags_of(options))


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
