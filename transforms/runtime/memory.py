"""How a job shares out its memory, and the guard that stops one in this process before the machine runs out."""

import contextlib
import math
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import apache_beam as beam

from transforms.errors import UserError
from transforms.runtime.workers import engine_of, worker_count

_LIBRARIES = 400 << 20  # Python, Beam, Arrow, the kernels, and their buffers.
_DEFAULT_ON_WORKERS = 2 << 30
# Smaller amounts are not worth a look at the system, and the reserve covers them.
_STEP = 64 << 20
_RESERVE = 2 * _STEP
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


@dataclass(frozen=True)
class Budget:
    """The `total` bytes that a process may take, in which `threads` workers run at once."""

    total: int
    threads: int = 1

    @classmethod
    def of(cls, pipeline: beam.Pipeline, total: int | None) -> Budget:
        if engine_of(pipeline) == "FnApi":
            return cls.in_process(total, worker_count(pipeline))
        return cls(total or _DEFAULT_ON_WORKERS)

    @classmethod
    def in_process(cls, total: int | None, threads: int) -> Budget:
        return cls(total or int(min(_machine_memory(), _container_limit()) // 2), threads)

    @property
    def for_data(self) -> int:
        return max(self.total - _LIBRARIES, self.total // 4)

    @property
    def for_batches(self) -> int:
        """What may wait in memory between two stages."""
        return self.for_data // 4

    @property
    def for_each_worker(self) -> int:
        return (self.for_data - self.for_batches) // self.threads


@dataclass
class _Ledger:
    """Workers share it with no lock, since a lost update only shifts the next check a little."""

    guards: int = 0
    unchecked: int = 0
    claims: list[int] = field(default_factory=list)


_ledger = _Ledger()


@contextlib.contextmanager
def guarded() -> Iterator[None]:
    """Outside this block, as on a cluster's workers, nothing here acts."""
    _ledger.guards += 1
    try:
        yield
    except Exception as failure:
        # Beam hands on NumPy's MemoryError as text.
        if "MemoryError" in repr(failure) and not UserError.behind(failure):
            raise _too_big() from None
        raise
    finally:
        _ledger.guards -= 1


def hold(size: int) -> None:
    """Notes bytes that the job has made, and will keep."""
    _ledger.unchecked += size
    if _ledger.guards and _ledger.unchecked > _STEP:
        _ledger.unchecked = 0
        _check()


@contextlib.contextmanager
def claim(size: int) -> Iterator[None]:
    """For a block that is about to fill so many bytes, perhaps while other workers fill theirs."""
    _ledger.claims.append(size)
    try:
        hold(size)
        yield
    finally:
        _ledger.claims.remove(size)


def _check() -> None:
    import psutil

    process = psutil.Process().memory_info()
    free = min(psutil.virtual_memory().available, _container_limit() - process.rss)
    if free < sum(_ledger.claims) + _RESERVE + process.rss // 16:
        raise _too_big(
            f" It holds {process.rss / 1e9:.1f} GB and needs more than the {max(free, 0) / 1e9:.1f} GB left."
        )


def _machine_memory() -> int:
    if hasattr(os, "sysconf"):  # psutil is slow to import.
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    import psutil

    return psutil.virtual_memory().total


def _container_limit() -> float:
    """The least memory limit of this process's Linux control groups, of either version, and of their ancestors."""
    limit, membership = math.inf, Path("/proc/self/cgroup")
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controller, group = line.split(":", 2)
        name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
        for folder in (Path(group), *Path(group).parents) if name else ():
            with contextlib.suppress(OSError, ValueError):  # It is out of sight, or says "max".
                limit = min(limit, int(Path(_CONTROL_GROUPS, controller, *folder.parts[1:], name or "").read_text()))
    return limit


def _too_big(figures: str = "") -> UserError:
    return UserError(
        f"This job is too big for the memory of one process.{figures} Run it on a cluster with --runner FlinkRunner, "
        "SparkRunner or DataflowRunner, or raise --min_support or --min_count."
    )
