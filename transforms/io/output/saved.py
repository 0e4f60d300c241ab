"""Reads a finished result back."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, BinaryIO, Self

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import UserError, printable
from transforms.io import storage
from transforms.io.output import swapping
from transforms.io.output.formats import CELL_START
from transforms.io.output.result_folder import FORMAT_VERSION
from transforms.results.tables import ITEM, ITEMS, Table, baskets_behind, plain
from transforms.rules.measures import EXTRA_MEASURES, STANDARD_MEASURES, Counts, measure
from transforms.runtime import progress
from transforms.runtime.shuffling import GroupBySlot

_BLOCK_BYTES = 8 << 20


@dataclass(frozen=True)
class SavedResult:
    path: str
    summary: dict[str, Any]
    staged: frozenset[str] = frozenset()  # Shards that an unfinished swap has left behind in a read-only folder.

    @classmethod
    def open(cls, path: str) -> Self:
        path = storage.absolute(path)
        if (found := swapping.opened(path)) is None:
            raise UserError(f"{storage.shown(path)} holds no finished result. Name the folder that has summary.json.")
        if found.summary["format_version"] != FORMAT_VERSION:
            raise UserError(f"{storage.shown(path)} was saved by a later version of this package. Upgrade it.")
        return cls(path, found.summary, found.staged)

    def has(self, table: str) -> bool:
        return table in self.summary["shards"]

    def shards(self, table: str) -> list[str]:
        names = self.summary["shards"][table]
        return [storage.join(self.path, swapping.STAGING if name in self.staged else table, name) for name in names]

    def batches(self, table: Table) -> Iterator[pa.RecordBatch]:
        """One batch at a time, as `read_shard` gives them."""
        for path in self.shards(table.name):
            yield from read_shard(path, table, self.summary["baskets"])

    def read(self, table: Table) -> pa.Table:
        """The whole table, with its items as plain text."""
        schema = plain(table.schema)
        return pa.Table.from_batches((batch.cast(schema) for batch in self.batches(table)), schema)

    def read_coded(self, table: Table) -> pa.Table:
        """The whole table, in its own schema. Items are dictionary-encoded, so each takes 4 bytes whatever its name."""
        # The reader's buffers have grown in steps, and would keep two thirds more memory than their exact copies do.
        copies = (pa.concat_batches([batch], pa.system_memory_pool()) for batch in self.batches(table))
        return pa.Table.from_batches(copies, table.schema)


class ReadTable(beam.PTransform):
    """Out: Arrow record batches of one table of a saved result."""

    def __init__(self, saved: SavedResult, table: Table) -> None:
        super().__init__()
        self._saved, self._table = saved, table

    def expand(self, start: beam.pvalue.PBegin) -> beam.PCollection:
        shards = beam.Create(list(enumerate(self._saved.shards(self._table.name))), reshuffle=False)
        return start | shards | GroupBySlot() | beam.FlatMap(_read, self._table, self._saved.summary["baskets"])


def _read(keyed: tuple[int, Iterable[str]], table: Any, baskets: int) -> Iterator[Any]:
    progress.READING.report()
    for path in keyed[1]:
        yield from read_shard(path, table, baskets)


def read_shard(path: str, table: Table, baskets: int) -> Iterator[pa.RecordBatch]:
    """Batches in the table's schema. Each has a dictionary of items of its own."""
    if not storage.exists(path):
        raise UserError(
            f"The result is not whole: {storage.shown(path)} is missing. If a run has just replaced the result, try "
            "again. Otherwise copy or mine it again."
        )
    read = _READERS[path.rpartition(".")[2]]
    with storage.open_file(path) as stream:
        try:
            is_empty = stream.seek(0, io.SEEK_END) == stream.seek(0)
            for batch in filter(len, () if is_empty else read(stream, table.schema, baskets)):
                columns = [_coded(batch[field.name], field.type) for field in table.schema]
                yield pa.record_batch(columns, table.schema)
        except (pa.ArrowInvalid, pa.ArrowKeyError, OSError) as error:
            # Arrow reports a corrupt page as a bare OSError. Any other is a fault of the storage, not of the file.
            if isinstance(error, OSError) and (type(error) is not OSError or error.errno):
                raise
            raise UserError(f"{storage.shown(path)} is damaged ({printable(str(error))}). Mine it again.") from None


def _coded(column: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == ITEMS:
        return pa.ListArray.from_arrays(column.offsets, pc.dictionary_encode(column.values))
    return pc.dictionary_encode(column) if kind == ITEM else column


def _read_parquet(stream: BinaryIO, schema: pa.Schema, _: int) -> Iterator[pa.RecordBatch]:
    import pyarrow.parquet as pq

    coded = [f"{field.name}.list.element" for field in schema if field.type == ITEMS]
    file = pq.ParquetFile(stream, read_dictionary=coded, pre_buffer=False)
    for row_group in range(file.num_row_groups):
        yield from file.read_row_group(row_group, schema.names, use_threads=False).to_batches()


def _parse_json(stream: BinaryIO, schema: pa.Schema) -> Any:
    import pyarrow.json

    parsing = pyarrow.json.ParseOptions(explicit_schema=plain(schema), unexpected_field_behavior="ignore")
    return pyarrow.json.open_json(stream, pyarrow.json.ReadOptions(False, _BLOCK_BYTES), parsing)


def _read_json_lines(stream: BinaryIO, schema: pa.Schema, baskets: int) -> Iterator[pa.RecordBatch]:
    """JSON has one null for infinite and undefined measures alike, so those are worked out again."""
    for batch in _parse_json(stream, schema):
        for number, column in enumerate(batch.columns):
            if column.null_count:
                name, values = schema.names[number], np.full(len(batch), np.nan)
                if "antecedent_count" in schema.names and name in STANDARD_MEASURES | EXTRA_MEASURES:
                    both, left, right = (
                        batch[f"{side}count"].to_numpy() for side in ("", "antecedent_", "consequent_")
                    )
                    values = measure(name, Counts(both, left, right, baskets_behind(batch, baskets)))
                batch = batch.set_column(number, name, pc.coalesce(column, pa.array(values)))
        yield batch


def _parse_csv(stream: BinaryIO, types: dict[str, pa.DataType], names: list[str] | None, **parsing: Any) -> Any:
    import pyarrow.csv as csv

    reading = csv.ReadOptions(use_threads=False, block_size=_BLOCK_BYTES, column_names=names)
    converting = csv.ConvertOptions(column_types=types, include_columns=list(types))
    return csv.open_csv(stream, reading, csv.ParseOptions(**parsing), converting)


def _read_csv(stream: BinaryIO, schema: pa.Schema, _: int) -> Iterator[pa.RecordBatch]:
    types = {field.name: pa.string() if field.type in (ITEM, ITEMS) else field.type for field in schema}
    for batch in filter(len, _parse_csv(stream, types, None, newlines_in_values=True)):
        yield pa.record_batch([_from_cells(batch[field.name], field.type) for field in schema], schema.names)


def _from_cells(cells: pa.Array, kind: pa.DataType) -> pa.Array:
    if kind == ITEMS:
        lines = text.from_arrow(pc.binary_join_element_wise('{"list":', cells, "}\n", ""))
        return _parse_json(io.BytesIO(text.bytes_of(lines)), pa.schema({"list": ITEMS})).read_all()[0].combine_chunks()
    if cells.type == pa.string():
        return pc.replace_substring_regex(cells, CELL_START + "'", r"\1")
    return cells.fill_null(float("nan")) if kind == pa.float64() else cells


def _read_fimi(stream: BinaryIO, schema: pa.Schema, baskets: int) -> Iterator[pa.RecordBatch]:
    for batch in _parse_csv(stream, {"line": pa.string()}, ["line"], delimiter="\t", quote_char=False):
        halves = pc.split_pattern(batch[0], " (", max_splits=1, reverse=True)
        items = pc.split_pattern(pc.list_element(halves, 0), " ")
        counts = pc.utf8_rtrim(pc.list_element(halves, 1), ")").cast(pa.int64())
        items = pa.ListArray.from_arrays(items.offsets, items.values)
        yield pa.record_batch([items, counts, counts.to_numpy() / baskets], schema.names)


_READERS = {"parquet": _read_parquet, "jsonl": _read_json_lines, "csv": _read_csv, "fimi": _read_fimi}
