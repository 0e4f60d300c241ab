"""Tables in delimited text: their header, and their rows."""

import codecs
import contextlib
import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.io.input_options import InputOptions
from transforms.io.tabular import cells, headers
from transforms.io.tabular.across import read_across
from transforms.io.tabular.headers import HEADER_AGAIN, Header, Wanted
from transforms.io.tabular.rows import Rows, RowSource, filled_rows, folded
from transforms.io.text.lines import Dialect, Lines
from transforms.io.text.ranges import TextRange
from transforms.kernels.arrays import with_slack
from transforms.kernels.columns import split_columns

_MOST_CELLS_SAMPLED = 1 << 17
_LEAST_ROWS_SAMPLED = 4
_MOST_COLUMNS_SPLIT = 8  # Each gets room for all the text.


def first_rows(head: bytes, dialect: Dialect) -> tuple[list[list[str]], list[int]]:
    """Trimmed cells, and the number of lines up to the end of each row."""
    lines = io.StringIO(head.decode(errors="replace"), newline="")
    if not dialect.has_quotes:
        rows = [line.split() for line in itertools.islice(lines, headers.SAMPLE_ROWS)]
        return rows, list(range(1, len(rows) + 1))
    reader, rows, ends, cell_count = csv.reader(lines, delimiter=str(dialect.delimiter)), [], [], 0
    with contextlib.suppress(csv.Error):  # A huge cell ends the sample.
        for row in itertools.islice(reader, headers.SAMPLE_ROWS):
            rows.append([cell.strip(text.TRIMMED) for cell in row])
            ends.append(reader.line_num)
            cell_count += len(row) * any(row)
            if cell_count > _MOST_CELLS_SAMPLED and len(rows) >= _LEAST_ROWS_SAMPLED:
                break
    return rows, ends


def find_header(head: Lines, dialects: Sequence[Dialect], wanted: Wanted, options: InputOptions) -> Header | None:
    """The dialect is the one that reveals the named columns, and then that which gives most rows one width."""
    samples = {dialect: first_rows(head.data, dialect) for dialect in dialects}

    def merit(dialect: Dialect) -> tuple[bool, int, int]:
        sample = samples[dialect][0]
        width, rows = headers.usual_width(sample)
        return headers.row_with(wanted.required, sample) is not None, rows * (width > 1), width

    dialect = max(samples, key=merit)
    sample, ends = samples[dialect]
    is_ragged = options.shape == "baskets"
    if (index := headers.header_row(sample, wanted.required, is_ragged=is_ragged)) is None:
        return None
    if options.header is False:
        width = max(map(len, sample)) if is_ragged else headers.usual_width(sample)[0]
        return Header(dialect, headers.numbered_columns(width))
    size = sum(map(len, head.data.splitlines(keepends=True)[: ends[index]]))
    # Damage to the header is harmless only if the named columns are found, and no other name is used.
    if not wanted.only_these or headers.row_with(wanted.required, sample) is None:
        replace(head, data=head.data[:size]).check()
    return Header(dialect, sample[index], size, ends[index])


@dataclass(frozen=True)
class DelimitedRows(RowSource):
    """`header.lines` counts from the start of the file."""

    source: Lines | TextRange
    header: Header
    wanted: Wanted
    options: InputOptions

    def read(self) -> Iterator[Rows]:
        lines = self.source.read()
        lines.check_separators()
        marked = lines.with_damage_zeroed()
        rows = (
            self._by_column(marked)
            if self.header.holds_items is None
            else read_across(marked, self.header, self.options)
        )
        if b"\0" in marked.data:
            _refuse_damage_in_use(rows, lines, self.options)
        yield replace(rows, decimal_comma=lines.dialect.delimiter == ";")

    def _by_column(self, lines: Lines) -> Rows:
        names, missing = self.header.names, self.options.missing_texts
        if has_quotes := lines.dialect.has_quotes and b'"' in lines.data:
            lines.cells()  # Arrow would read on through a broken quote.
        positions = self.wanted.positions_in(names, lines.path)
        batch = whole = self._parse(lines, positions, has_quotes)
        if not filled_rows(batch, missing).all():
            if len(positions) < len(names):
                whole = self._parse(lines, list(range(len(names))), has_quotes)
            is_row = filled_rows(whole)
            rows = Rows(batch.filter(is_row), lines.path, lines.filled_line_numbers, "line")
            rows = rows.passing(filled_rows(whole, missing)[is_row])
        else:
            rows = Rows(batch, lines.path, lines.filled_line_numbers, "line")
        if self.header.size:
            _refuse_header_among_rows(rows)
        return rows

    def _parse(self, lines: Lines, positions: list[int], has_quotes: bool) -> pa.RecordBatch:
        """Arrow reads what is quoted, ragged or wide. Our own splitting is several times as quick on the rest."""
        names, columns = self.header.names, None
        if not has_quotes and len(positions) <= _MOST_COLUMNS_SPLIT and not lines.data.startswith(codecs.BOM_UTF8):
            columns = split_columns(with_slack(lines.data), ord(str(lines.dialect.delimiter)), len(names), positions)
        if columns is None:
            arrays = self._parse_with_arrow(lines, positions, has_quotes)
        else:
            arrays = [pa.StringArray.from_buffers(column.size, *map(pa.py_buffer, column)) for column in columns]
        return pa.record_batch(arrays, [names[position] for position in positions])

    def _parse_with_arrow(self, lines: Lines, positions: list[int], has_quotes: bool) -> list[pa.Array]:
        import pyarrow.csv as arrow_csv

        header, delimiter, ragged = self.header, str(lines.dialect.delimiter), []

        def on_ragged(row: Any) -> str:
            if not row.text.strip(text.TRIMMED + delimiter + '"'):
                return "skip"
            ragged.append(row)
            return "error"

        numbers, wanted = [*map(str, range(len(header.names)))], [*map(str, positions)]
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(lines.data or b"\n"),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(lines.data) + 1, column_names=numbers),
                arrow_csv.ParseOptions(
                    delimiter=delimiter,
                    quote_char=has_quotes and '"',
                    newlines_in_values=has_quotes,
                    invalid_row_handler=on_ragged,
                ),
                arrow_csv.ConvertOptions(
                    check_utf8=False, column_types=dict.fromkeys(wanted, pa.string()), include_columns=wanted
                ),
            )
        except pa.ArrowInvalid:
            if not ragged:
                raise
            found = re.search(rb"(?<![^\r\n])%b[\r\n]" % re.escape(ragged[0].text.encode()), lines.data)
            self.header.refuse_width(lines, found.start() if found else 0, ragged[0].actual_columns, self.options)
        return [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]


def _refuse_damage_in_use(rows: Rows, lines: Lines, options: InputOptions) -> None:
    """In `rows`, each damaged byte of `lines` is a zero."""
    unused = set(folded(rows.names if rows.loose else options.ignore_column)) - set(folded(options.context_columns))
    used = [rows.batch.column(at) for at, name in enumerate(folded(rows.names)) if name not in unused]
    damaged = [np.empty(0, int), *(np.flatnonzero(cells.flags(pc.match_substring(column, "\0"))) for column in used)]
    if loose := rows.loose:
        is_damaged = cells.flags(pc.match_substring(loose.texts, "\0"))
        damaged.append(loose.rows_of(np.flatnonzero(is_damaged[loose.codes.values])))
    if len(found := np.concatenate(damaged)):
        lines.from_line(rows.numbers()[found.min()]).check()


def _refuse_header_among_rows(rows: Rows) -> None:
    if len(rows.names) > 1 and pc.any(matches := pc.equal(rows.batch.column(0), rows.names[0])).as_py():
        suspects = np.flatnonzero(cells.flags(matches))
        for name, column in zip(rows.names, rows.batch.columns, strict=True):
            if len(suspects):
                suspects = suspects[cells.flags(pc.equal(column.take(suspects), name))]
        if len(suspects):
            rows.refuse(suspects[0], HEADER_AGAIN)
