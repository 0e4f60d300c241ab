"""Writes a result: shards from every worker, then the summary."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam
import pyarrow as pa

from transforms.io import storage
from transforms.io.output.formats import WRITERS, ShardWriter
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.run_facts import ProcessFacts, run_facts
from transforms.results.found import Summary
from transforms.results.tables import FIRST_ROWS, Table, summary_rows
from transforms.runtime import progress
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.elements import Gather


class WriteResult(beam.PTransform):
    """In: a tuple of PCollections of one summary each, then a tuple of PCollections of batches for each of `tables`.

    The summaries are merged, and `details` and the facts of the run added.
    With no `output_format`, only the summary is written.
    """

    def __init__(
        self, folder: ResultFolder, tables: Sequence[Table], output_format: str | None, details: dict[str, Any]
    ) -> None:
        super().__init__()
        self._destination, self._tables, self._details = _Destination(folder, output_format), tables, details

    def expand(self, result: Any) -> beam.PCollection:
        summaries, *contents = result
        folder = self._destination.folder
        folder.check_tables([table.name for table in self._tables if self._destination.output_format])
        written = [
            tuple(
                part
                | f"Write{table.name.title()}{number}" >> accumulate(_ShardFiller, _Shard, self._destination, table)
                for number, part in enumerate(parts)
            )
            for table, parts in zip(self._tables, contents, strict=True)
        ]
        commit = _Commit(self._destination, self._tables, self._details, ProcessFacts.since(folder.started))
        return (summaries, *written) | "Commit" >> Gather(commit, str)


@dataclass(frozen=True)
class _Shard:
    name: str | None
    rows: int
    first_rows: pa.Table
    writer: ProcessFacts


class _Destination(NamedTuple):
    folder: ResultFolder
    output_format: str | None

    def open_shard(self, table: Table) -> tuple[str, ShardWriter]:
        assert self.output_format
        name = self.folder.new_shard(table.name, self.output_format)
        return name, WRITERS[self.output_format](storage.create(self.folder.staged(name)), table.schema)


class _ShardFiller(Accumulator):
    """Gives its shard's name only when the bundle ends, so that a failed attempt's shard is never committed."""

    def __init__(self, destination: _Destination, table: Table) -> None:
        self._destination, self._order = destination, table.order
        self._name: str | None = None
        self._writer: ShardWriter | None = None
        if destination.output_format:
            self._name, self._writer = destination.open_shard(table)
        self._first_rows, self._rows = table.first_rows([]), 0

    def add(self, batch: Any) -> None:
        self._first_rows = self._order.first(self._first_rows, batch)
        self._rows += len(batch)
        if self._writer:
            self._writer.write(batch)

    def flush(self) -> Iterator[_Shard]:
        if self._writer:
            self._writer.close()
        yield _Shard(self._name, self._rows, self._first_rows, ProcessFacts.since(self._destination.folder.started))


@dataclass(frozen=True)
class _Commit:
    destination: _Destination
    tables: Sequence[Table]
    details: dict[str, Any]
    launcher: ProcessFacts

    def __call__(self, summaries: list[Summary], *written: list[_Shard]) -> str:
        progress.WRITING.report()
        summary = {key: value for part in (*summaries, self.details) for key, value in part.items()}
        shards_by_table = {}
        for table, shards in zip(self.tables, written, strict=True):
            first_rows = pa.concat_tables([table.first_rows([]), *(shard.first_rows for shard in shards)])
            summary = with_table(summary, table, sum(shard.rows for shard in shards), first_rows)
            if self.destination.output_format:
                shards_by_table[table.name] = sorted(shard.name or "" for shard in shards) or [self._empty(table)]
        folder = self.destination.folder
        summary |= run_facts(folder.started, [self.launcher, *(shard.writer for own in written for shard in own)])
        folder.commit(shards_by_table, summary)
        return folder.path

    def _empty(self, table: Table) -> str:
        """An empty table keeps its columns."""
        name, writer = self.destination.open_shard(table)
        writer.close()
        return name


def with_table(summary: Summary, table: Table, rows: int, first_rows: pa.Table) -> Summary:
    """Adds the table's size, unless its rows were only counted, and its first rows, which are among `first_rows`."""
    first = summary_rows(table.order.sorted(first_rows, FIRST_ROWS))
    return summary | {table.name: summary.get(table.name, rows), f"first_{table.name}": first}
