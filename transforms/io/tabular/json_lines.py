"""JSON Lines: an object on each line, or a bare list of items."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from transforms.errors import UserError
from transforms.io import storage
from transforms.io.tabular import cells
from transforms.io.tabular.headers import Wanted
from transforms.io.tabular.rows import Rows, RowSource, folded
from transforms.io.text.lines import Lines
from transforms.io.text.ranges import TextRange

_STARTS_WITH_OBJECT = re.compile(rb"\s*\{")
_EXACT_IN_A_FLOAT = 2.0**53


@dataclass(frozen=True)
class JsonRows(RowSource):
    """A field may be left out of any row, but the file's first rows must show each column that an option names."""

    source: Lines | TextRange
    wanted: Wanted
    is_first: bool

    def read(self) -> Iterator[Rows]:
        lines = self.source.read()
        lines.check()
        batch = _parse_uniform(lines.data) or self._parse_mixed(lines)
        if not batch.num_columns:
            batch = pa.record_batch({"items": pa.nulls(len(lines.filled_line_numbers()))})
        if not len(batch):
            return
        for name in () if self.is_first else self.wanted.required:
            if folded([name])[0] not in folded(batch.schema.names):
                batch = batch.append_column(name, pa.nulls(len(batch)))
        yield Rows(batch, lines.path, lines.filled_line_numbers, "line")

    def _parse_mixed(self, lines: Lines) -> pa.RecordBatch:
        """For what Arrow does not take: bare lists, and fields that hold both numbers and text."""
        records, position = [], 0
        for line in lines.data.splitlines(keepends=True):
            try:
                if line.strip():
                    record = json.loads(line)
                    records.append(record if isinstance(record, dict) else {"items": record})
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", error)
                lines.refuse(position, f"this is not JSON ({cause}). Put one whole object or list on each line.")
            position += len(line)
        names = list(dict.fromkeys(name for record in records for name in record))
        if self.wanted.only_these:
            wanted = set(folded(self.wanted.required + self.wanted.optional))
            names = [name for name, key in zip(names, folded(names), strict=True) if key in wanted] or names
        try:
            return pa.record_batch([cells.column_of([row.get(name) for row in records], name) for name in names], names)
        except UserError as error:
            raise UserError(f"{storage.shown(lines.path)}, from line {lines.line_at(0)}: {error}") from None


def _parse_uniform(data: bytes) -> pa.RecordBatch | None:
    import pyarrow.json as arrow_json

    def parse(schema: pa.Schema | None) -> pa.Table:
        reading = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        return arrow_json.read_json(pa.py_buffer(data), reading, arrow_json.ParseOptions(explicit_schema=schema))

    if not _STARTS_WITH_OBJECT.match(data):
        return None
    try:
        table = parse(None)
        if (schema := pa.schema({field.name: _undated(field.type) for field in table.schema})) != table.schema:
            table = parse(schema)
        # Arrow builds a broken array if the first list starts with null (apache/arrow#51305).
        if any(map(cells.is_nested, table.schema.types)) and b"null" in data:
            table.validate(full=True)
    except pa.ArrowInvalid:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    return None if any(map(_lost_digits, columns)) else pa.record_batch(columns, table.column_names)


def _undated(kind: pa.DataType) -> pa.DataType:
    """Arrow takes text that looks like a date for one, but items stay as they are written."""
    if pa.types.is_list(kind):
        return pa.list_(_undated(kind.value_type))
    return pa.string() if pa.types.is_timestamp(kind) else kind


def _lost_digits(column: Any) -> bool:
    values = column.flatten() if cells.is_list(column.type) else column
    return pa.types.is_floating(values.type) and bool((abs(cells.floats(values)) >= _EXACT_IN_A_FLOAT).any())
