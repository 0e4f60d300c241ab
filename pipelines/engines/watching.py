"""Submits a job to a cluster and waits for it. It tells how the job goes, and cancels one that is given up."""

import contextlib
import logging
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextvars import ContextVar
from typing import Any

import apache_beam as beam

from pipelines.engines.cluster_jobs import ClusterJob, Progress
from transforms.errors import printable
from transforms.runtime import progress

_LOGGER = logging.getLogger(__name__)
# How long a job stands still before its logs are searched, and before the user is warned. Each wait then doubles.
_SECONDS_BEFORE_SEARCH, _SECONDS_BEFORE_WARNING = 30.0, 300.0


class Observer:
    """Hears of a cluster job. This one serves a library call, and a command's display takes its place."""

    def announce(self, line: str) -> None:
        """A fact to keep, such as the job's id."""
        print(line, file=sys.stderr, flush=True)

    def update(self, words: str) -> None:
        """How far the job has come."""


_observer: ContextVar[Observer | None] = ContextVar("observer", default=None)


@contextlib.contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    token = _observer.set(observer)
    try:
        yield
    finally:
        _observer.reset(token)


def run_watched(pipeline: beam.Pipeline, job: ClusterJob, servers: contextlib.ExitStack) -> None:
    """A job that is given up is cancelled. Left running, it would write to a folder that has been cleaned up.

    `servers` holds the launcher's own. They are ended before the last check, so that none can still submit the job.
    """
    with _handling(signal.SIGTERM, _exit, if_default=True):
        try:
            with servers.pop_all():
                _submit_and_wait(pipeline, job)
        except BaseException:
            _try_to(job.cancel_on_cluster, job)
            raise


def _submit_and_wait(pipeline: beam.Pipeline, job: ClusterJob) -> None:
    try:
        with _signals_held_back():
            job.result = pipeline.run()
        _wait_for(job)
    except BaseException as reason:
        if job.result is not None:
            if not isinstance(reason, Exception):
                _LOGGER.warning("Cancelling %s.", job.title())
            _try_to(job.cancel, job)
        raise


def _try_to(cancel: Callable[[], None], job: ClusterJob) -> None:
    try:
        cancel()
    except Exception as fault:
        cause = printable(str(fault).strip().partition("\n")[0])
        _LOGGER.warning("%s may still be running, so cancel it by hand. Cancelling failed: %s", job.title(), cause)


def _wait_for(job: ClusterJob) -> None:
    ending = _in_background(job.result.wait_until_finish)
    watch = _Watch(job, _observer.get() or Observer())
    with progress.listening(watch.note_movement):  # A local engine's workers are threads of this process.
        watch.look()
        while not wait([ending], job.poll_seconds).done:
            watch.look()
    ending.result()
    watch.finish()


class _Watch:
    def __init__(self, job: ClusterJob, observer: Observer) -> None:
        self._job, self._observer = job, observer
        self._is_announced = False
        self._activity: Any = None
        self.note_movement()

    def note_movement(self, *_: Any) -> None:
        self._moved_at = time.monotonic()
        self._search_after, self._warn_after = _SECONDS_BEFORE_SEARCH, _SECONDS_BEFORE_WARNING

    def look(self) -> None:
        self._announce()
        words, activity = _unless_it_fails(self._job.progress, Progress())
        if words:
            self._observer.update(words)
        if activity is None:
            return
        if activity != self._activity:
            self._activity = activity
            self.note_movement()
        seconds = time.monotonic() - self._moved_at
        if seconds > self._search_after:
            self._search_after *= 2
            if failure := _unless_it_fails(self._job.hidden_failure, None):
                raise RuntimeError(failure)
        if seconds > self._warn_after:
            self._warn_after *= 2
            _LOGGER.warning(
                "Nothing has moved for %d minutes in %s. It may be deep in a search, waiting for free slots or "
                "workers, or short of memory. %s",
                seconds // 60,
                self._job.title(),
                "--show_jvm_log prints Java's log." if self._job.has_own_server else "See the engine's log.",
            )

    def finish(self) -> None:
        self._announce()
        if counts := _unless_it_fails(self._job.counts, ""):
            self._observer.announce(f"{self._job.engine} counted {counts}")

    def _announce(self) -> None:
        if not self._is_announced and self._job.job_id():
            self._is_announced = True
            self._observer.announce(self._job.title())


def _unless_it_fails(ask: Callable[[], Any], otherwise: Any) -> Any:
    """A job must not fail because its engine could not report on it."""
    try:
        return ask()
    except Exception:
        _LOGGER.debug("The engine gave no report.", exc_info=True)
        return otherwise


def _in_background(call: Callable[[], Any]) -> Future[Any]:
    """In a daemon thread. An executor's thread would hold the process open for as long as the job lasts."""
    outcome: Future[Any] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except BaseException as failure:
            outcome.set_exception(failure)

    threading.Thread(target=run, daemon=True).start()
    return outcome


@contextlib.contextmanager
def _signals_held_back() -> Iterator[None]:
    """A job that is half submitted has no id to cancel it by. So a first signal waits, and a second acts at once."""
    held: list[int] = []

    def hold(number: int, _: Any) -> None:
        held.append(number)
        if len(held) > 1:
            raise KeyboardInterrupt
        _LOGGER.warning("The job is being submitted, and will then be cancelled. Interrupt again to leave it.")

    try:
        with _handling(signal.SIGINT, hold), _handling(signal.SIGTERM, hold):
            yield
    finally:
        if held:
            signal.raise_signal(held[0])


def _exit(number: int, _: Any) -> None:
    """By default SIGTERM ends a program on the spot."""
    raise SystemExit(128 + number)


@contextlib.contextmanager
def _handling(number: int, handler: Callable[[int, Any], None], *, if_default: bool = False) -> Iterator[None]:
    """Only the main thread can handle a signal, and one that the program ignores stays ignored."""
    earlier = signal.getsignal(number)
    is_wanted = earlier is signal.SIG_DFL if if_default else earlier not in (signal.SIG_IGN, None)
    if not is_wanted or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)
