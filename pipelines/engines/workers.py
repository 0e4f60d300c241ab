"""Pools that start Python workers when an engine asks. Beam's own pool listens on every interface; these do not."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import grpc
from apache_beam.portability.api import beam_fn_api_pb2, beam_fn_api_pb2_grpc

from pipelines.engines.beam_internals import READING_THREADS, QuietHarness
from pipelines.engines.loopback import HOST
from pipelines.engines.overlapping import SharedContext


class _Pool(beam_fn_api_pb2_grpc.BeamFnExternalWorkerPoolServicer):
    def __init__(self, in_processes: bool) -> None:
        self._work = _work_in_process if in_processes else _work

    def StartWorker(  # noqa: N802
        self, request: beam_fn_api_pb2.StartWorkerRequest, context: grpc.ServicerContext
    ) -> beam_fn_api_pb2.StartWorkerResponse:
        threading.Thread(target=self._work, args=(request.control_endpoint.url, request.worker_id), daemon=True).start()
        return beam_fn_api_pb2.StartWorkerResponse()

    def StopWorker(  # noqa: N802
        self, request: beam_fn_api_pb2.StopWorkerRequest, context: grpc.ServicerContext
    ) -> beam_fn_api_pb2.StopWorkerResponse:
        # Every JVM numbers its workers from 1, so the id does not say which is meant. Each ends with its connection.
        return beam_fn_api_pb2.StopWorkerResponse()


@contextmanager
def worker_pool(*, in_processes: bool, port: int = 0) -> Iterator[str]:
    """Serves a pool, and gives its address for `--environment_config`."""
    server = grpc.server(ThreadPoolExecutor())
    beam_fn_api_pb2_grpc.add_BeamFnExternalWorkerPoolServicer_to_server(_Pool(in_processes), server)
    port = server.add_insecure_port(f"{HOST}:{port}")
    server.start()
    try:
        with hang_ups_ignored():
            yield f"{HOST}:{port}"
    finally:
        server.stop(grace=None).wait()


@SharedContext
def hang_ups_ignored() -> Iterator[None]:
    """Each thread that reads from the engine would print a stack trace when the engine ends."""
    report, earlier_threads = threading.excepthook, set(threading.enumerate())

    def report_unless_hang_up(failure: threading.ExceptHookArgs) -> None:
        if not isinstance(failure.exc_value, grpc.RpcError):
            report(failure)

    threading.excepthook = report_unless_hang_up
    try:
        yield
    finally:
        for thread in set(threading.enumerate()) - earlier_threads:
            if thread.name in READING_THREADS and thread.is_alive():
                thread.join(timeout=1)
        threading.excepthook = report


def _work(control_address: str, worker_id: str) -> None:
    # A lost connection means that the engine has ended, and a failure is the engine's to report.
    with suppress(grpc.RpcError):
        QuietHarness(control_address, worker_id=worker_id).run()


def _work_in_process(control_address: str, worker_id: str) -> None:
    subprocess.run([sys.executable, "-m", "pipelines.engines.workers", "work", control_address, worker_id])


def main(role: str, *arguments: str) -> None:
    """`pool PORT` serves a pool until it is killed. `work CONTROL_ADDRESS ID` is one of its workers."""
    if role == "pool":
        with worker_pool(in_processes=True, port=int(arguments[0])):
            threading.Event().wait()
    else:
        _work(*arguments)
        # A bundle whose engine has died would wait for its data, and hold the process open, for ever.
        os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
