"""The folder that holds a result, as one run sees it.

itemsets/                  the finished result's shards, as rules/ and recommendations/ are
summary.json               marks a finished result
_staging/<table>-<run>-*   shards that are being written
_staging/scratch-<run>/    a run's temporary files
_staging/commit-<run>.json a commit record: see `swapping`
"""

import contextlib
import secrets
import time
from dataclasses import dataclass, field
from typing import Any, Self

from transforms.errors import UserError
from transforms.io import storage
from transforms.io.output import swapping
from transforms.io.output.swapping import STAGING, TABLES
from transforms.results.summary_json import to_json

FORMAT_VERSION = 1


def _new_run_id(after: str = "") -> str:
    """The start in microseconds, then a random part, so that ids sort by their start."""
    start = max(time.time_ns() // 1000, swapping.start_of(after) + 1)
    return f"{start:0{swapping.TIME_DIGITS}x}{secrets.token_hex(3)}"


@dataclass(frozen=True)
class ResultFolder:
    """Every method may safely run twice, also at the same time."""

    path: str
    overwrite: bool = False
    run_id: str = field(default_factory=_new_run_id)
    started: float = field(default_factory=time.time)

    @classmethod
    def claim(cls, path: str, overwrite: bool) -> Self:
        """Starts a run. Whatever would stop its commit should show now, not once the mining is done."""
        cls(path)._check_writable()
        existing = cls(path).summary()
        # This run is later than the result that it found, even if that was made by a machine whose clock is ahead.
        folder = cls(path, overwrite, _new_run_id(existing.get("run_id", "") if existing else ""))
        folder._check_replaceable(existing)
        return folder

    def summary(self) -> dict[str, Any] | None:
        """The summary of the finished result that the folder holds, if any."""
        found = swapping.opened(self.path)
        return found.summary if found else None

    def new_shard(self, table: str, extension: str) -> str:
        """A name that no other attempt at any step will use."""
        return f"{table}-{self.run_id}-{secrets.token_hex(6)}.{extension}"

    def staged(self, name: str) -> str:
        return storage.join(self.path, STAGING, name)

    @property
    def scratch(self) -> str:
        """A folder for this run's temporary files. It goes, with all that it holds, when the run ends."""
        return self.staged(f"scratch-{self.run_id}")

    def check_tables(self, tables: list[str]) -> None:
        """Refuses a folder in which these tables could not be put, or an older result's not be removed."""
        for table in TABLES:
            if table in tables or swapping.shards_in(self.path, table):
                storage.check_writable(storage.join(self.path, table))

    def check_not_overtaken(self) -> None:
        found = None
        with contextlib.suppress(UserError):  # The swap makes sure of this itself. Here it is only for the message.
            found = swapping.newest(self.path)
        if found and swapping.rank(found.run_id) > swapping.rank(self.run_id):
            raise UserError(
                f"A run that started later has put its result in {storage.shown(self.path)}, so this run's is "
                "dropped. Give each run an --output of its own."
            )

    def commit(self, shards: dict[str, list[str]], summary: dict[str, Any]) -> None:
        """Makes these staged shards, listed by table, the folder's result."""
        try:
            if not self._is_committed():
                self._record(shards, summary)
        except UserError:
            if not self._is_committed():  # Another attempt at this commit may have got there first.
                raise
        try:
            swapping.finish(self.path)
        except UserError as error:
            raise UserError(f"{error} Whatever next opens the folder puts the new result in place.") from None
        self.check_not_overtaken()
        if not self._is_committed():
            raise self._missing_shards()
        self._clear()

    def abandon(self) -> None:
        """Removes what this run has staged, or finishes the swap if it has committed.

        It raises no `UserError`: the fault that ended the run is the one to report.
        """
        with contextlib.suppress(UserError):
            # An empty record stops a worker that is still running from committing shards while they are removed.
            self._stage_record(b"")
        with contextlib.suppress(UserError):
            swapping.finish(self.path)
        with contextlib.suppress(UserError):
            self._clear()

    def _is_committed(self) -> bool:
        found = swapping.newest(self.path)
        return found is not None and found.run_id == self.run_id

    def _record(self, shards: dict[str, list[str]], summary: dict[str, Any]) -> None:
        self.check_not_overtaken()
        existing = self.summary()
        self._check_replaceable(existing)
        if existing and summary.get("input_baskets", summary.get("baskets")) == 0:
            raise UserError(
                f"The input holds no basket, so the result in {storage.shown(self.path)} is kept. Check the input, "
                "or choose another --output."
            )
        self.check_tables(list(shards))
        names = [name for listed in shards.values() for name in listed]
        if not swapping.shards_in(self.path, STAGING).issuperset(names):
            raise self._missing_shards()
        if existing:
            storage.sync([*map(self.staged, names)])
        summary = {"format_version": FORMAT_VERSION, "run_id": self.run_id, **summary, "shards": shards}
        self._stage_record(to_json(summary).encode() + b"\n")

    def _stage_record(self, data: bytes) -> None:
        draft = self.staged(self.new_shard("summary", "json"))
        with storage.create(draft) as stream:
            stream.write(data)
        storage.sync([draft])
        storage.move_if_absent(draft, swapping.record_of(self.path, self.run_id))

    def _clear(self) -> None:
        """Removes this run's files, except those of its result."""
        found, record = swapping.newest(self.path), swapping.record_of(self.path, self.run_id)
        if found and found.run_id == self.run_id and not found.is_in_place:
            return  # The swap is unfinished, and needs them.
        swapping.clear_staging(self.path, lambda run_id: run_id == self.run_id, keep={record.rpartition("/")[2]})
        storage.remove([record])
        storage.remove_if_empty(storage.join(self.path, STAGING))

    def _check_replaceable(self, existing: dict[str, Any] | None) -> None:
        if existing and not self.overwrite:
            raise UserError(
                f"{storage.shown(self.path)} already holds a result. Choose another --output, or give --overwrite."
            )

    def _check_writable(self) -> None:
        storage.check_writable(self.path)
        storage.check_writable(storage.join(self.path, STAGING))
        if not storage.is_local(self.path):
            probe = self.staged(self.new_shard("summary", "json"))
            try:
                storage.create(probe).close()
                storage.remove([probe])
            except UserError as error:
                raise UserError(str(error).replace(storage.shown(probe), storage.shown(self.path))) from None

    def _missing_shards(self) -> UserError:
        return UserError(
            f"Shards of this run are missing from {storage.shown(self.path)}. Give an --output on storage that all "
            "workers share."
        )
