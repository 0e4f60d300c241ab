"""A job on each kind of engine: its id and address, how far it has come, and how to cancel it."""

import secrets
import time
from collections.abc import Callable
from itertools import dropwhile
from typing import Any, NamedTuple
from urllib.parse import quote

from apache_beam.metrics.metric import MetricsFilter
from apache_beam.options.pipeline_options import GoogleCloudOptions, PipelineOptions
from apache_beam.runners.runner import PipelineState

from pipelines.engines import rest
from pipelines.engines.beam_internals import portable_job_id
from pipelines.engines.java.log import JvmLog
from transforms.errors import printable

_NAMESPACE, _COUNTERS = "mreclat", ("baskets", "itemsets", "rules", "recommendations")
_FLINK_ENDS = ("FINISHED", "FAILED", "CANCELED")
_SECONDS_TO_APPEAR, _SECONDS_TO_CANCEL = 3, 60


class Progress(NamedTuple):
    """`words` are for the user. `activity` is any value that changes while the job moves, or None if there is none."""

    words: str = ""
    activity: Any = None


class ClusterJob:
    """A job that a job server runs. `result` is Beam's, and is None until the job has been submitted."""

    poll_seconds = 1.0

    def __init__(self, engine: str, address: str | None, *, has_own_server: bool = False) -> None:
        self.engine, self.address, self.has_own_server = engine, address, has_own_server
        self.result: Any = None

    def job_id(self) -> str | None:
        """None until the engine has given one."""
        return self.result and portable_job_id(self.result)

    def title(self) -> str:
        place = f" at {self.address}" if self.address else ""
        return printable(f"{self.engine} job {self.job_id() or portable_job_id(self.result)}{place}")

    def progress(self) -> Progress:
        return Progress()

    def hidden_failure(self) -> str | None:
        """The error that has left the job hanging, where the engine does not notice one."""
        return None

    def counts(self) -> str:
        """The totals of the project's Beam counters, in words. A job server has them only once the job has ended."""
        totals = dict.fromkeys(_COUNTERS, 0)
        for counter in self.result.metrics().query(MetricsFilter().with_namespace(_NAMESPACE))["counters"]:
            if counter.key.metric.name in totals:
                totals[counter.key.metric.name] += counter.result or 0
        return ", ".join(f"{total:,} {name[:-1] if total == 1 else name}" for name, total in totals.items() if total)

    def cancel(self) -> None:
        """Asks the runner to cancel the job. The launcher's own job server is about to be ended, so is not asked."""
        if self.has_own_server or self._has_stopped():
            return
        self.result.cancel()
        if not _within(_SECONDS_TO_CANCEL, self._has_stopped):
            raise TimeoutError(f"{self.engine} has not confirmed it.")

    def _has_stopped(self) -> bool:
        state = self.result.state
        return PipelineState.is_terminal(state) or state == PipelineState.CANCELLING

    def cancel_on_cluster(self) -> None:
        """Cancels what outlives the job server."""


class SparkJob(ClusterJob):
    """The job server is Spark's driver, so its log tells the progress, and the job cannot outlive it."""

    def __init__(self, master: str, log: JvmLog) -> None:
        super().__init__("Spark", master, has_own_server=True)
        self._log = log

    def job_id(self) -> str | None:
        return self._log.spark_application or (super().job_id() if str(self.address).startswith("local") else None)

    def progress(self) -> Progress:
        stages, tasks = self._log.spark_stages, self._log.spark_tasks
        return Progress(f"stages done: {stages:,}, tasks done: {tasks:,}", tasks)


class FlinkJob(ClusterJob):
    """Beam neither gives Flink's id nor passes a cancellation on. So the job gets a unique name to be found by."""

    def __init__(self, api: str, options: PipelineOptions, *, is_local: bool, has_own_server: bool) -> None:
        super().__init__("Flink", api, has_own_server=has_own_server)
        naming = options.view_as(GoogleCloudOptions)
        self._name = naming.job_name = f"{naming.job_name or 'mreclat'}-{secrets.token_hex(4)}"
        self._is_local = is_local
        self._id: str | None = None

    def job_id(self) -> str | None:
        if self._id is None:
            self._id = next(
                (job["jid"] for job in self._listed("jobs/overview", "jobs") if job["name"] == self._name), None
            )
        return self._id

    def progress(self) -> Progress:
        if not (steps := self._details().get("vertices")):
            return Progress(activity=0)
        done = sum(step["status"] == "FINISHED" for step in steps)
        moved = [
            (step["tasks"]["FINISHED"], step["metrics"]["read-bytes"], step["metrics"]["write-bytes"]) for step in steps
        ]
        return Progress(f"{done} of {len(steps)} steps done", moved)

    def hidden_failure(self) -> str | None:
        """A node that runs out of memory for its network buffers only logs it, and drops the worker's connection."""
        started = self._details().get("start-time")
        if self._is_local or not started:
            return None
        others = (job for job in self._listed("jobs/overview", "jobs") if job["jid"] != self._id)
        if any(job["state"] not in _FLINK_ENDS or job["end-time"] > started for job in others):
            return None  # The error might be another job's.
        for node in self._listed("taskmanagers", "taskmanagers"):
            log = rest.lines(f"{self.address}/taskmanagers/{quote(node['id'])}/log")
            for line in dropwhile(lambda line: str(self._id) not in line, log):
                if line.startswith("java.lang.OutOfMemoryError"):
                    return line
        return None

    def cancel_on_cluster(self) -> None:
        if self._is_local or self.result is None:
            return
        # A job whose upload has just ended takes a moment to be listed.
        if not _within(_SECONDS_TO_APPEAR, self.job_id):
            return
        if not _within(_SECONDS_TO_CANCEL, self._is_cancelled):
            raise TimeoutError("Flink has not confirmed it.")

    def _is_cancelled(self) -> bool:
        """Asks again each time, since Flink may refuse while the job is being set up."""
        if not (details := self._details()):
            raise ConnectionError("Flink's master does not answer.")
        if details["state"] in _FLINK_ENDS:
            return True
        rest.call(f"{self.address}/jobs/{self._id}?mode=cancel", "PATCH")
        return False

    def _listed(self, page: str, key: str) -> list[dict[str, Any]]:
        return (rest.call(f"{self.address}/{page}") or {}).get(key, [])

    def _details(self) -> dict[str, Any]:
        return (self.job_id() and rest.call(f"{self.address}/jobs/{self._id}")) or {}


class DataflowJob(ClusterJob):
    poll_seconds = 30.0  # Requests count against a quota.

    def __init__(self, options: PipelineOptions) -> None:
        super().__init__("Dataflow", None)
        self._cloud = options.view_as(GoogleCloudOptions)

    def job_id(self) -> str | None:
        return self.result and self.result.job_id()

    def title(self) -> str:
        page = f"{self._cloud.region}/{self.job_id()}?project={self._cloud.project}"
        return f"{super().title()} at https://console.cloud.google.com/dataflow/jobs/{printable(page)}"

    def progress(self) -> Progress:
        """Dataflow's own metrics count the elements of every step, so they move even while ours do not."""
        metrics = self.result.metrics().all_metrics()
        counted = sorted(metric.result for metric in metrics if metric.key.metric.name == "ElementCount")
        return Progress(words := self.counts(), (words, counted))


def _within(seconds: float, condition: Callable[[], Any]) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.5)
    return True
