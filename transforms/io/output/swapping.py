"""Replaces a folder's result so that no fault, kill or overlap loses both the old one and the new.

A run commits by writing its summary as a *commit record*, `_staging/commit-<run>.json`, once all its shards are
staged. The folder's result is from then on that of the latest-started run with a record or with `summary.json`.
Anyone may finish the swap, at any time and alongside others:

1. Remove what earlier runs have staged, and the old `summary.json`.
2. Move the new shards into the tables' folders, and remove all other shards there.
3. Rename the record to `summary.json`.

There is no lock to wait for. `summary.json` is only removed if it is still the one that was read, and only written if
there is none, so a process that wakes up late cannot undo a newer swap.
"""

import contextlib
import re
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from transforms.errors import UserError
from transforms.io import storage
from transforms.results.summary_json import from_json

TABLES = ("itemsets", "rules", "recommendations", "segments")
STAGING = "_staging"
TIME_DIGITS = 14

_SUMMARY = "summary.json"
# The first release's run ids have 12 digits, and no time.
_RUN = "(?P<run>[0-9a-f]{20}|[0-9a-f]{12})"
_SHARD = re.compile(rf"({'|'.join(TABLES)}|summary)-{_RUN}-[0-9a-f]{{12}}\.(parquet|csv|jsonl|fimi|json)")
_RECORD = re.compile(rf"commit-{_RUN}\.json")
_SCRATCH = re.compile(rf"scratch-{_RUN}")
_MOST_ROUNDS = 50


class Committed(NamedTuple):
    """A whole result. Until its swap is finished, its summary is in a record and some shards are still `staged`."""

    summary: dict[str, Any]
    is_in_place: bool
    staged: frozenset[str] = frozenset()

    @property
    def run_id(self) -> str:
        return _run_of(self.summary)


def start_of(run_id: str) -> int:
    """In microseconds, or 0 if the id does not say."""
    return int(run_id[:TIME_DIGITS], 16) if re.fullmatch("[0-9a-f]{20}", run_id) else 0


def rank(run_id: str) -> tuple[int, str]:
    """Sorts runs by their start."""
    return start_of(run_id), run_id


def record_of(folder: str, run_id: str) -> str:
    return storage.join(folder, STAGING, f"commit-{run_id}.json")


def shards_in(folder: str, subfolder: str) -> set[str]:
    """Only files with such names are ever moved or removed."""
    return set(filter(_SHARD.fullmatch, storage.names_in(storage.join(folder, subfolder))))


def opened(folder: str) -> Committed | None:
    """The folder's result. This finishes a swap that was cut short, unless the folder is read-only."""
    try:
        found = newest(folder)
    except UserError:
        # A public bucket may let its objects be read but not listed.
        if (published := _published(folder)[1]) is None:
            raise
        return Committed(published, is_in_place=True)
    if found and not found.is_in_place:
        with contextlib.suppress(UserError):
            finish(folder)
        return newest(folder)
    return found


def newest(folder: str) -> Committed | None:
    """The folder's result. This writes nothing."""
    # A record becomes the summary, and a summary is removed only for a later record. So look for records before and
    # after the summary, and again if one went while it was being read.
    runs = _recorded_runs(folder)
    for _ in range(_MOST_ROUNDS):
        published = _published(folder)[1]
        later = [run for run in runs if published is None or rank(run) > rank(_run_of(published))]
        if found := next(filter(None, (_recorded(folder, run) for run in later)), None):
            return found
        if published is not None and not later:
            return Committed(published, is_in_place=True)
        runs, earlier_runs = _recorded_runs(folder), runs
        if runs == earlier_runs:
            published = published or _published(folder)[1]
            return None if published is None else Committed(published, is_in_place=True)
    raise _contended(folder)


def finish(folder: str) -> None:
    """Finishes the swap of the folder's result, if that is still to do."""
    for _ in range(_MOST_ROUNDS):
        found = newest(folder)
        if found is None:
            return
        if found.is_in_place:
            # On an object store, renaming the record is a copy and then a removal.
            storage.remove([record_of(folder, run) for run in _recorded_runs(folder) if run == found.run_id])
            storage.remove_if_empty(storage.join(folder, STAGING))
            return
        try:
            _swap(folder, found)
        except UserError:
            if _is_pending(folder, found):  # Otherwise someone else has finished or overtaken this swap.
                raise
    raise _contended(folder)


def clear_staging(folder: str, is_over: Callable[[str], bool], keep: Collection[str]) -> None:
    """Removes the staged files of the runs whose ids `is_over` picks, except those named in `keep`."""
    staging, files = storage.join(folder, STAGING), []
    for name in set(storage.names_in(staging)).difference(keep):
        own = _SHARD.fullmatch(name) or _RECORD.fullmatch(name) or _SCRATCH.fullmatch(name)
        if own and is_over(own["run"]):
            if own.re is _SCRATCH:
                storage.remove_tree(storage.join(staging, name))
            else:
                files.append(storage.join(staging, name))
    storage.remove(files)


def _swap(folder: str, new: Committed) -> None:
    record, shards = record_of(folder, new.run_id), _shards_of(new.summary)
    # An earlier run can no longer commit, whether it is dead or still running. A later one may be running.
    clear_staging(folder, lambda run: rank(run) <= rank(new.run_id), keep={*shards, record.rpartition("/")[2]})
    data, published = _published(folder)
    if published is not None:
        if rank(_run_of(published)) >= rank(new.run_id):
            return
        storage.remove_if_holds(storage.join(folder, _SUMMARY), data)
        if storage.exists(storage.join(folder, _SUMMARY)):
            return
    staged = sorted(new.staged)
    storage.move(
        [storage.join(folder, STAGING, name) for name in staged],
        [storage.join(folder, name.partition("-")[0], name) for name in staged],
    )
    others = [storage.join(folder, table, name) for table in TABLES for name in shards_in(folder, table) - shards]
    # Asked after the listing, since a later run places shards only once it has a record.
    if _is_pending(folder, new):
        storage.remove(others)
        for table in TABLES:
            storage.remove_if_empty(storage.join(folder, table))
        storage.move_if_absent(record, storage.join(folder, _SUMMARY))


def _is_pending(folder: str, result: Committed) -> bool:
    found = newest(folder)
    return found is not None and not found.is_in_place and found.summary == result.summary


def _published(folder: str) -> tuple[bytes, dict[str, Any] | None]:
    path = storage.join(folder, _SUMMARY)
    if (data := storage.read(path)) is None:
        return b"", None
    if (summary := _parsed(data)) is None:
        raise UserError(f"{storage.shown(path)} is not the summary of a result. Choose another folder.")
    return data, summary


def _recorded_runs(folder: str) -> list[str]:
    """The latest first."""
    names = storage.names_in(storage.join(folder, STAGING))
    return sorted((found["run"] for found in map(_RECORD.fullmatch, names) if found), key=rank, reverse=True)


def _recorded(folder: str, run_id: str) -> Committed | None:
    """The result that a record describes, unless the run was abandoned or lacks shards."""
    if (summary := _parsed(storage.read(record_of(folder, run_id)) or b"")) is None or _run_of(summary) != run_id:
        return None
    # Shards go from staging to the tables, so one that is being moved is seen in at least one of them.
    shards = _shards_of(summary)
    staged = shards & shards_in(folder, STAGING)
    if (shards - staged).difference(*(shards_in(folder, table) for table in summary["shards"])):
        return None
    return Committed(summary, is_in_place=False, staged=frozenset(staged))


def _parsed(data: bytes) -> dict[str, Any] | None:
    try:
        summary = from_json(data)
    except ValueError:
        return None
    return summary if isinstance(summary, dict) and "format_version" in summary else None


def _run_of(summary: dict[str, Any]) -> str:
    return str(summary.get("run_id", ""))


def _shards_of(summary: dict[str, Any]) -> set[str]:
    return {name for names in summary["shards"].values() for name in names}


def _contended(folder: str) -> UserError:
    return UserError(f"{storage.shown(folder)} keeps changing. Give each run an --output of its own.")
