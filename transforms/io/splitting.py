"""Cuts a file of any type into pieces that workers can read on their own."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from transforms.counting.blocks import Piece
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.input_options import FILE_TYPES, InputOptions
from transforms.io.tabular import delimited, headers
from transforms.io.tabular.json_lines import JsonRows
from transforms.io.tabular.parquet import split_parquet
from transforms.io.tabular.sheets import split_workbook
from transforms.io.text import separators, spmf
from transforms.io.text.lines import Dialect, Lines, count_line_ends
from transforms.io.text.ranges import TextRange, ranges_of
from transforms.io.text.stream import is_utf8, read_utf8, whole_lines
from transforms.runtime import progress

BLOCK_BYTES = 2 << 20
_HEAD_BYTES = 1 << 16
_HEAD_LINES = 30
_WHOLE_LINES = Dialect(" ")


def type_of(file: InputFile, options: InputOptions) -> str:
    kind = file.extension if file.extension in FILE_TYPES else options.file_type
    if kind is None:
        raise UserError(
            f"{storage.shown(file.path)} has no extension that says how to read it. Name its type with "
            f"--file_type ({', '.join(FILE_TYPES)}), or leave it out of --input."
        )
    return kind


@dataclass(frozen=True)
class Splitter:
    """`name` is the file as the user knows it. With `numbered`, each piece knows the number of its first line."""

    file: InputFile
    name: str
    options: InputOptions
    block_bytes: int = BLOCK_BYTES
    numbered: bool = False

    def pieces(self) -> Iterator[Piece]:
        match kind := type_of(self.file, self.options):
            case "parquet":
                return split_parquet(self.file, self.name, self.options)
            case "xlsx":
                return split_workbook(self.file, self.name, self.options)
            case "jsonl":
                sources = enumerate(self._cut(_WHOLE_LINES))
                return (JsonRows(source, self.options, not number) for number, source in sources)
        head = self._head()
        declared, skip = separators.declared(head)
        delimiter = self.options.delimiter or declared or ("\t" if kind == "tsv" else None)
        split = self._table if self.options.needs_header else self._baskets
        return split(head[skip:], skip, kind, delimiter)

    def _baskets(self, head: bytes, skip: int, kind: str, delimiter: str | None) -> Iterator[Piece]:
        if spmf.is_spmf(head):
            yield from spmf.named_blocks(self._stream(Dialect(delimiter), 0, 1), self.numbered)
            return
        if kind == "csv":
            delimiter = delimiter or separators.between_items(head, self.name)
        if not self.options.layout and (between := delimiter or ("\t" if b"\t" in head else None)):
            headers.refuse_table_as_baskets(delimited.first_rows(head, between)[0], self.name)
        yield from self._cut(Dialect(delimiter), skip, 1 + bool(skip))

    def _table(self, head: bytes, skip: int, kind: str, delimiter: str | None) -> Iterator[Piece]:
        if self.options.shape == "baskets":
            raise UserError(
                f"{storage.shown(self.name)} is read as one basket a row, which has no header, so no option can name "
                "a column of it. For one item a row, give --basket_column and --item_column, and no --layout baskets."
            )
        if kind in ("dat", "txt") and not separators.by_use(head)[0][0]:
            delimiter = delimiter or " "
        if header := delimited.find_header(head, delimiter or separators.SEPARATORS, self.options, self.name):
            for source in self._cut(Dialect(header.delimiter), skip + header.size, 1 + bool(skip) + header.lines):
                yield delimited.DelimitedRows(source, header._replace(lines=header.lines + bool(skip)))

    def _head(self) -> bytes:
        """The first lines, whole and in UTF-8."""
        head = b""
        with contextlib.closing(read_utf8(self.file, self.options.encoding, _HEAD_BYTES)) as chunks:
            for lines in whole_lines(chunks, _WHOLE_LINES, self.name):
                lines.check()
                head += lines.data
                if head.strip() and (count_line_ends(head) >= _HEAD_LINES or len(head) >= BLOCK_BYTES):
                    break
        return head

    def _cut(self, dialect: Dialect, skip: int = 0, line: int = 1) -> Iterator[Lines | TextRange]:
        if self.file.compression or not is_utf8(self.options.encoding):
            return self._stream(dialect, skip, line)
        return ranges_of(self.file, self.name, dialect, self.block_bytes, skip, line if self.numbered else None)

    def _stream(self, dialect: Dialect, skip: int, line: int) -> Iterator[Lines]:
        chunks = read_utf8(self.file, self.options.encoding, self.block_bytes, skip, progress.READING.report)
        return whole_lines(chunks, dialect, self.name, line)
