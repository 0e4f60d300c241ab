"""Stops a job whose workers are all in this process, with advice, before it has used up the memory."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from transforms.errors import UserError

# Smaller amounts are not worth a look at the system, and the reserve covers them.
_STEP = 64 << 20
_RESERVE = 2 * _STEP
_CONTROL_GROUPS = Path("/sys/fs/cgroup")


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
