"""Writes a result: shards from every worker, then the summary."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.io import storage
from transforms.io.output.formats import WRITERS, ShardWriter
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.run_facts import ProcessFacts, run_facts
from transforms.results.tables import Row, Table
from transforms.runtime import progress
from transforms.runtime.elements import Gather, at_bundle_end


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
        shards = [
            part | f"Write{table.name.title()}{number}" >> beam.ParDo(_WriteShard(self._destination, table))
            for table, parts in zip(self._tables, contents, strict=True)
            for number, part in enumerate(parts)
        ]
        commit = _Commit(self._destination, self._tables, self._details, ProcessFacts.since(folder.started))
        return (*summaries, *shards) | "Commit" >> Gather(commit, str)


class _Shard(NamedTuple):
    table: str
    name: str | None
    rows: int
    first_rows: list[Row]


class _Destination(NamedTuple):
    folder: ResultFolder
    output_format: str | None

    def open_shard(self, table: Table) -> tuple[str, ShardWriter]:
        assert self.output_format
        name = self.folder.new_shard(table.name, self.output_format)
        return name, WRITERS[self.output_format](storage.create(self.folder.staged(name)), table.schema)


class _WriteShard(beam.DoFn):
    """Names its shard only when the bundle ends, so that a failed attempt's shard is never committed."""

    def __init__(self, destination: _Destination, table: Table) -> None:
        self._destination, self._table = destination, table

    def start_bundle(self) -> None:
        self._name: str | None = None
        self._first_rows: list[Row] = []
        self._rows = 0

    def process(self, batch: Any) -> None:
        self._first_rows = self._table.order.first(self._first_rows, batch)
        self._rows += len(batch)
        if self._destination.output_format:
            if self._name is None:
                self._name, self._writer = self._destination.open_shard(self._table)
            self._writer.write(batch)

    def finish_bundle(self) -> Iterator[Any]:
        if self._name:
            self._writer.close()
        yield at_bundle_end(ProcessFacts.since(self._destination.folder.started))
        if self._name or self._rows:
            yield at_bundle_end(_Shard(self._table.name, self._name, self._rows, self._first_rows))


@dataclass(frozen=True)
class _Commit:
    destination: _Destination
    tables: Sequence[Table]
    details: dict[str, Any]
    launcher: ProcessFacts

    def __call__(self, *inputs: list[Any]) -> str:
        progress.WRITING.report()
        summary, shards_by_table = {}, {}
        every = [element for elements in inputs for element in elements]
        for part in [*(element for element in every if isinstance(element, dict)), self.details]:
            summary.update(part)
        for table in self.tables:
            shards = [shard for shard in every if isinstance(shard, _Shard) and shard.table == table.name]
            summary.setdefault(table.name, sum(shard.rows for shard in shards))
            first_rows = table.order.first([row for shard in shards for row in shard.first_rows])
            summary[f"first_{table.name}"] = [*map(_strict, first_rows)]
            if self.destination.output_format:
                shards_by_table[table.name] = sorted(shard.name or "" for shard in shards) or [self._empty(table)]
        folder = self.destination.folder
        workers = [element for element in every if isinstance(element, ProcessFacts)]
        summary |= run_facts(folder.started, [self.launcher, *workers])
        folder.commit(shards_by_table, summary)
        return folder.path

    def _empty(self, table: Table) -> str:
        """An empty table keeps its columns."""
        name, writer = self.destination.open_shard(table)
        writer.close()
        return name


def _strict(row: Row) -> Row:
    """JSON has no infinity and no NaN."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value for name, value in row.items()
    }
