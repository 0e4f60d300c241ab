"""Writes a result: shards from every worker, then the summary."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.elements import Gather, at_bundle_end
from transforms.io import storage
from transforms.io.formats import WRITERS, ShardWriter
from transforms.io.result_folder import ResultFolder
from transforms.itemsets import Itemset, ItemsetBatch
from transforms.leaders import commonest_itemsets

_TABLE = "itemsets"


class WriteResult(beam.PTransform):
    """In: a tuple of PCollections of `ItemsetBatch`, and a PCollection of one summary.

    With no `output_format`, only the summary is written. `details` are added to it.
    """

    def __init__(self, folder: ResultFolder, output_format: str | None, details: dict[str, Any]) -> None:
        super().__init__()
        self._folder, self._output_format, self._details = folder, output_format, details

    def expand(self, result: Any) -> beam.PCollection:
        batches, summary = result
        shards = [
            part | f"WriteShards{number}" >> beam.ParDo(_WriteShard(self._folder, self._output_format))
            for number, part in enumerate(batches)
        ]
        commit = _Commit(self._folder, self._output_format, self._details)
        return (summary, *shards) | "Commit" >> Gather(commit, str)


class _Shard(NamedTuple):
    name: str | None
    first_rows: list[Itemset]


def _open_shard(folder: ResultFolder, output_format: str) -> tuple[str, ShardWriter]:
    name = folder.new_shard(_TABLE, output_format)
    return name, WRITERS[output_format](storage.create(folder.staged(name)))


class _WriteShard(beam.DoFn):
    """Names its shard only when the bundle ends, so that a failed attempt's shard is never committed."""

    def __init__(self, folder: ResultFolder, output_format: str | None) -> None:
        self._folder, self._output_format = folder, output_format

    def start_bundle(self) -> None:
        self._name: str | None = None
        self._first_rows: list[Itemset] = []

    def process(self, batch: ItemsetBatch) -> None:
        self._first_rows = commonest_itemsets(self._first_rows, batch)
        if self._output_format:
            if self._name is None:
                self._name, self._writer = _open_shard(self._folder, self._output_format)
            self._writer.write(batch)

    def finish_bundle(self) -> Iterator[Any]:
        if self._name:
            self._writer.close()
        if self._first_rows:
            yield at_bundle_end(_Shard(self._name, self._first_rows))


@dataclass(frozen=True)
class _Commit:
    folder: ResultFolder
    output_format: str | None
    details: dict[str, Any]

    def __call__(self, summaries: list[dict[str, Any]], *written: list[_Shard]) -> str:
        shards = [shard for part in written for shard in part]
        names = [shard.name for shard in shards if shard.name]
        if self.output_format and not names:
            # An empty table keeps its columns.
            name, writer = _open_shard(self.folder, self.output_format)
            writer.close()
            names.append(name)
        first_rows = commonest_itemsets([row for shard in shards for row in shard.first_rows])
        self.folder.commit(names, summaries[0] | self.details | {"first_itemsets": [r._asdict() for r in first_rows]})
        return self.folder.path
