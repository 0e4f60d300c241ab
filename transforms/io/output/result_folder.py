"""The folder that holds a result, and the swap that finishes one.

_staging/         shards that are being written
itemsets/         the finished result's shards, as rules/ and recommendations/ are
summary.json      written last: it marks a finished result
"""

import contextlib
import json
import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from transforms.errors import UserError
from transforms.io import storage

FORMAT_VERSION = 1
TABLES = ("itemsets", "rules", "recommendations")

_SUMMARY = "summary.json"
_STAGING = "_staging"
_OWN_NAME = re.compile(rf"({'|'.join(TABLES)}|summary)-[0-9a-f]{{12}}-[0-9a-f]{{12}}\.(parquet|csv|jsonl|fimi|json)")


def _new_id() -> str:
    return secrets.token_hex(6)


@dataclass(frozen=True)
class ResultFolder:
    """One run's view of an output folder. Every method may safely run twice."""

    path: str
    overwrite: bool = False
    run_id: str = field(default_factory=_new_id)

    def summary(self) -> dict[str, Any] | None:
        """The summary of the finished result that the folder holds, if any."""
        path = storage.join(self.path, _SUMMARY)
        if not storage.exists(path):
            return None
        with storage.open_file(path) as stream:
            try:
                summary = json.load(stream)
            except ValueError:
                summary = None
        if not isinstance(summary, dict) or "format_version" not in summary:
            raise UserError(f"{storage.shown(path)} is not the summary of a result. Choose another folder.")
        return summary

    def check_free(self) -> None:
        if self.summary() is not None and not self.overwrite:
            raise UserError(
                f"{storage.shown(self.path)} already holds a result. Choose another --output, or give --overwrite."
            )

    def check_writable(self) -> None:
        """A missing bucket or permission should not show only once the mining is done."""
        if not storage.is_local(self.path):
            probe = self.staged(self.new_shard("summary", "json"))
            try:
                storage.create(probe).close()
            except UserError as error:
                raise UserError(str(error).replace(storage.shown(probe), storage.shown(self.path))) from None
            self._clear_staging(self.run_id)

    def new_shard(self, table: str, extension: str) -> str:
        """A name that no other attempt at any step will use."""
        return f"{table}-{self.run_id}-{_new_id()}.{extension}"

    def staged(self, name: str) -> str:
        return storage.join(self.path, _STAGING, name)

    @property
    def scratch(self) -> str:
        """A folder for this run's temporary files. It goes, with all that it holds, when the run ends."""
        return self.staged(f"scratch-{self.run_id}")

    def commit(self, shards: dict[str, list[str]], summary: dict[str, Any]) -> None:
        """Makes these staged shards, listed by table, the folder's result."""
        if (self.summary() or {}).get("run_id") != self.run_id:
            self.check_free()
            summary = {"format_version": FORMAT_VERSION, "run_id": self.run_id, **summary, "shards": shards}
            self._swap({name for names in shards.values() for name in names}, summary)
        self._clear_staging("")

    def abandon(self) -> None:
        """Removes what this run has staged, if it can. The fault that ended the run is the one to report."""
        with contextlib.suppress(UserError):
            self._clear_staging(self.run_id)

    def _swap(self, shards: set[str], summary: dict[str, Any]) -> None:
        placed = {table: self._own_names(table) for table in TABLES}
        waiting = shards.difference(*placed.values())
        if not waiting <= self._own_names(_STAGING):
            raise UserError(
                f"Shards of this run are missing from {storage.shown(self.path)}. Give each run an --output of its "
                "own, on storage that all workers share."
            )
        staged_summary = self.staged(self.new_shard("summary", "json"))
        with storage.create(staged_summary) as stream:
            stream.write(json.dumps(summary, indent=2, allow_nan=False).encode() + b"\n")

        storage.remove([storage.join(self.path, _SUMMARY)])
        targets = [storage.join(self.path, name.partition("-")[0], name) for name in waiting]
        storage.move([*map(self.staged, waiting)], targets)
        for table, names in placed.items():
            storage.remove([storage.join(self.path, table, name) for name in names - shards])
            storage.remove_if_empty(storage.join(self.path, table))
        storage.move([staged_summary], [storage.join(self.path, _SUMMARY)])

    def _own_names(self, subfolder: str) -> set[str]:
        return set(filter(_OWN_NAME.fullmatch, storage.names_in(storage.join(self.path, subfolder))))

    def _clear_staging(self, run_id: str) -> None:
        storage.remove([self.staged(name) for name in self._own_names(_STAGING) if run_id in name])
        storage.remove_tree(self.scratch)
        storage.remove_if_empty(storage.join(self.path, _STAGING))
