"""Tables in delimited text: their header, and their rows."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import cells, headers
from transforms.io.tabular.rows import Rows, RowSource, filled_rows
from transforms.io.text.lines import Dialect, Lines
from transforms.io.text.ranges import TextRange


class Header(NamedTuple):
    """It ends `size` bytes and `lines` lines into the text. `wanted` are the positions of the columns to read."""

    delimiter: str
    names: list[str]
    wanted: list[int]
    size: int
    lines: int


def first_rows(head: bytes, delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Trimmed cells, and the number of lines up to the end of each row."""
    quoting: Any = csv.QUOTE_MINIMAL if Dialect(delimiter).has_quotes else csv.QUOTE_NONE
    reader = csv.reader(map(bytes.decode, head.splitlines(keepends=True)), delimiter=delimiter, quoting=quoting)
    rows, ends = [], []
    with contextlib.suppress(csv.Error):  # A huge cell ends the sample.
        for row in itertools.islice(reader, headers.SAMPLE_ROWS):
            rows.append([cell.strip(text.TRIMMED) for cell in row])
            ends.append(reader.line_num)
    return rows, ends


def find_header(head: bytes, delimiters: str, options: LayoutOptions, origin: str) -> Header | None:
    """The delimiter is the one that reveals the named columns, and then that which gives most rows one width."""
    samples = {delimiter: first_rows(head, delimiter) for delimiter in delimiters}

    def merit(delimiter: str) -> tuple[bool, int, int]:
        sample = samples[delimiter][0]
        width, rows = headers.usual_width(sample)
        return headers.row_with(options.named_columns, sample) is not None, rows * (width > 1), width

    delimiter = max(samples, key=merit)
    sample, ends = samples[delimiter]
    if (index := headers.header_row(sample, options)) is None:
        return None
    size = sum(map(len, head.splitlines(keepends=True)[: ends[index]]))
    return Header(delimiter, sample[index], headers.columns_to_read(sample[index], options, origin), size, ends[index])


@dataclass(frozen=True)
class DelimitedRows(RowSource):
    source: Lines | TextRange
    header: Header

    def read(self) -> Iterator[Rows]:
        lines, header = self.source.read(), self.header
        lines.check()
        if has_quotes := lines.dialect.has_quotes and b'"' in lines.data:
            lines.cells()  # Arrow would read on through a broken quote.
        batch = self._parse(lines, header.wanted, has_quotes)
        if not (filled := filled_rows(batch)).all():
            if len(header.wanted) < len(header.names):
                filled = filled_rows(self._parse(lines, list(range(len(header.names))), has_quotes))
            batch = batch.filter(filled)
        rows = Rows(batch, lines.path, lines.filled_line_numbers, "line", decimal_comma=header.delimiter == ";")
        _refuse_second_header(rows)
        yield rows

    def _parse(self, lines: Lines, positions: list[int], has_quotes: bool) -> pa.RecordBatch:
        import pyarrow.csv as arrow_csv

        header, ragged = self.header, []

        def on_ragged(row: Any) -> str:
            if not row.text.strip(text.TRIMMED + header.delimiter + '"'):
                return "skip"
            ragged.append(row)
            return "error"

        numbers, wanted = [*map(str, range(len(header.names)))], [*map(str, positions)]
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(lines.data),
                arrow_csv.ReadOptions(use_threads=False, block_size=len(lines.data) + 1, column_names=numbers),
                arrow_csv.ParseOptions(
                    delimiter=header.delimiter,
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
            lines.refuse(
                found.start() if found else 0,
                f"the row has {ragged[0].actual_columns} cells, but the header on line {header.lines} has "
                f"{len(header.names)}. Mend or remove the row, and quote cells that hold {header.delimiter!r}. If "
                "something else separates the cells, give --delimiter.",
            )
        columns = [column.chunk(0) if column.num_chunks == 1 else column.combine_chunks() for column in table.columns]
        return pa.record_batch(columns, [header.names[position] for position in positions])


def _refuse_second_header(rows: Rows) -> None:
    if len(rows.names) > 1 and pc.any(matches := pc.equal(rows.batch.column(0), rows.names[0])).as_py():
        suspects = np.flatnonzero(cells.flags(matches))
        for name, column in zip(rows.names, rows.batch.columns, strict=True):
            if len(suspects):
                suspects = suspects[cells.flags(pc.equal(column.take(suspects), name))]
        if len(suspects):
            rows.refuse(suspects[0], "the header appears again. Remove it, or give the joined files one by one.")
