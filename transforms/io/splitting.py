"""Cuts a file of any type into pieces that workers can read on their own."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

from transforms.counting.blocks import Piece
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.folders import WithColumns
from transforms.io.input_options import FILE_TYPES, PRINTED_LIST, InputOptions
from transforms.io.misreads import checks
from transforms.io.misreads.samples import LazyNumber, Row, Sample, numbered_rows
from transforms.io.tabular import delimited
from transforms.io.tabular.across import with_item_flags
from transforms.io.tabular.delimited import DelimitedRows
from transforms.io.tabular.headers import Header, Wanted
from transforms.io.tabular.json_lines import JsonRows
from transforms.io.tabular.parquet import split_parquet
from transforms.io.tabular.rows import BLOCK_BYTES, Rows, RowSource
from transforms.io.tabular.sheets import split_workbook
from transforms.io.text import separators, spmf
from transforms.io.text.lines import Dialect, Lines, count_line_ends
from transforms.io.text.ranges import WHOLE_FILE, TextRange, ranges_of, stretches_of
from transforms.io.text.stream import is_utf8, read_utf8, whole_lines
from transforms.runtime import progress

_HEAD_BYTES = 1 << 16
_HEAD_LINES = 30
_TAIL_BYTES = 1 << 12
_WHOLE_LINES = Dialect(" ")


def type_of(file: InputFile, options: InputOptions) -> str:
    kind = file.extension if file.extension in FILE_TYPES else options.file_type
    if file.extension == "arff":
        raise UserError(f"{storage.shown(file.path)} is {checks.ARFF}")
    if kind is None:
        raise UserError(
            f"{storage.shown(file.path)} has no extension that says how to read it. Name its type with "
            f"--file_type ({', '.join(FILE_TYPES)}), or leave it out of --input."
        )
    return kind


def _marking_last[T](pieces: Iterable[T]) -> Iterator[tuple[T, bool]]:
    for piece, following in itertools.pairwise(itertools.chain(pieces, [None])):
        assert piece is not None
        yield piece, following is None


@dataclass(frozen=True)
class _AtEnds(RowSource):
    """Marks the rows of a file's first or last piece."""

    source: RowSource
    is_first: bool
    is_last: bool

    def read(self) -> Iterator[Rows]:
        return (replace(rows, is_first=self.is_first, is_last=self.is_last) for rows in self.source.read())


@dataclass(frozen=True)
class Splitter:
    """`name` is the file as the user knows it. With `numbered`, each piece knows the number of its first line.

    `supplied` are the columns that the file gets from its folders, each with its one value. Only the given
    `stretch` is cut, which must be one of `stretches()`.
    """

    file: InputFile
    name: str
    options: InputOptions
    block_bytes: int = BLOCK_BYTES
    numbered: bool = False
    supplied: dict[str, str | None] = field(default_factory=dict)
    stretch: range = WHOLE_FILE

    @cached_property
    def _wanted(self) -> Wanted:
        return Wanted.by(self.options, self.supplied)

    def stretches(self) -> list[range]:
        """The parts of the file that workers can cut at the same time."""
        is_text = type_of(self.file, self.options) not in ("parquet", "xlsx")
        return stretches_of(self.file) if is_text and self._can_seek and not self.numbered else [WHOLE_FILE]

    @property
    def _can_seek(self) -> bool:
        return not self.file.compression and is_utf8(self.options.encoding)

    def pieces(self) -> Iterator[Piece]:
        # Under other layouts, a column that no option names would not be used.
        columns = self.supplied if self.options.shape == "categorical" else self._wanted.among(self.supplied)
        for piece in self._own_pieces():
            yield WithColumns(piece, columns) if columns and isinstance(piece, RowSource) else piece

    def _own_pieces(self) -> Iterator[Piece]:
        kind = type_of(self.file, self.options)
        if kind == "xlsx":
            return split_workbook(self.file, self.name, self._wanted, self.options)
        if kind == "parquet":
            if self.options.skip_rows:
                raise UserError(
                    f"--skip_rows is for text and sheets, but {storage.shown(self.name)} is Parquet. Drop it."
                )
            return split_parquet(self.file, self.name, self._wanted, self.options)
        skip, line = self._skipped()
        if kind == "jsonl":
            sources = enumerate(self._cut(_WHOLE_LINES, skip, line))
            return self._with_ends_marked(
                JsonRows(source, self._wanted, not number + self.stretch.start) for number, source in sources
            )
        head = self._head(0)
        checks.refuse_other_format(head, self.name)
        declared, size = separators.declared(head)
        skip, line = max((skip, line), (size, 1 + bool(size)))
        head = head[skip:] if skip == size else self._head(skip)
        delimiter = self.options.delimiter or declared or ("\t" if kind == "tsv" else None)
        split = self._table if self._wanted.needs_columns(self.options) else self._baskets
        return split(Lines(head, Dialect(delimiter), self.name, line), skip, kind)

    def _baskets(self, head: Lines, skip: int, kind: str) -> Iterator[Piece]:
        options, line = self.options, head.line_at(0)
        if spmf.is_spmf(head.data):
            if options.splits_cells or options.missing_texts:
                raise UserError(f"{storage.shown(self.name)} is an SPMF file. Drop --item_separator and --missing.")
            if not self.stretch.start:
                yield from spmf.named_blocks(self._stream(head.dialect, skip, line), self.numbered)
            return
        head = replace(head, dialect=self._dialect_of_baskets(head, kind))
        head.check()
        sample = self._sample(head)
        checks.refuse_misread(sample, *checks.WITHOUT_HEADER)
        sources = self._checking_last(self._cut(head.dialect, skip, line), sample)
        if options.splits_cells or options.missing_texts or options.columns_without_items:
            header = with_item_flags(Header(head.dialect, []), options, self.name)
            yield from (DelimitedRows(source, header, self._wanted, options) for source in sources)
        else:
            yield from sources

    def _dialect_of_baskets(self, head: Lines, kind: str) -> Dialect:
        if head.dialect.delimiter:
            return head.dialect
        if not self.options.splits_cells:
            return Dialect(separators.between_items(head.data, self.name)) if kind == "csv" else head.dialect
        # Blanks, and the commas of a printed list, must not cut a cell before --item_separator does.
        is_printed = self.options.item_separator == PRINTED_LIST
        return Dialect(separators.between_items(head.data, self.name) if kind == "csv" and not is_printed else "\t")

    def _table(self, head: Lines, skip: int, kind: str) -> Iterator[Piece]:
        options, line = self.options, head.line_at(0)
        if head.dialect.delimiter or (kind in ("dat", "txt") and not separators.by_use(head.data)[0][0]):
            dialects = [Dialect(head.dialect.delimiter or " ")]
        elif options.shape == "baskets" and not self._wanted.required:
            dialects = [self._dialect_of_baskets(head, "csv")]
        else:
            dialects = [*map(Dialect, separators.SEPARATORS)]
        head = replace(head, dialect=dialects[0])
        if (header := delimited.find_header(head, dialects, self._wanted, options)) is None:
            return
        self._wanted.positions_in(header.names, self.name)
        if options.shape == "onehot" and options.header is None:
            checks.refuse_misread(self._sample(replace(head, dialect=header.dialect)), checks.FLAGS_WITHOUT_HEADER)
        names_one_cell = len(options.item_column) == 1 < len(header.names) and not options.item_separator
        if options.shape == "baskets" and names_one_cell and not options.basket_column:
            raise UserError(
                f"{storage.shown(self.name)} has one cell of --item_column in each row. For one item a row, give "
                "--basket_column. If the cell holds a list, give --item_separator."
            )
        sources = self._cut(header.dialect, skip + header.size, line + header.lines)
        header = with_item_flags(header._replace(lines=header.lines + line - 1), options, self.name)
        yield from self._with_ends_marked(DelimitedRows(source, header, self._wanted, options) for source in sources)

    def _with_ends_marked(self, sources: Iterable[RowSource]) -> Iterator[RowSource]:
        for number, (source, is_last) in enumerate(_marking_last(sources)):
            yield _AtEnds(source, not number + self.stretch.start, is_last and len(self.stretch) == 1)

    def _sample(self, head: Lines) -> Sample:
        rows, ends = delimited.first_rows(head.data[:BLOCK_BYTES], head.dialect)
        starts = [head.line_at(0) + end for end in (0, *ends)]
        found, lines = numbered_rows(rows, starts, self.options.missing_texts), []
        if head.dialect.delimiter is None:
            every = head.data[:BLOCK_BYTES].splitlines()
            lines = [every[row.place - starts[0]].decode(errors="replace") for row in found]
        return Sample(self.name, "line", self.options, found, split_at_blanks=not head.dialect.has_quotes, lines=lines)

    def _checking_last(self, sources: Iterator[Lines | TextRange], sample: Sample) -> Iterator[Lines | TextRange]:
        """Looks for a row of totals in the last line of baskets, which no later step reads as a row."""
        for source, is_last in _marking_last(sources):
            if is_last and len(self.stretch) == 1 and (last := _last_row(source)):
                checks.refuse_misread(replace(sample, last=last), checks.TOTALS_BELOW_BASKETS)
            yield source

    def _skipped(self) -> tuple[int, int]:
        """How many bytes of UTF-8 `--skip_rows` covers, and the number of the line after them."""
        size, left = 0, self.options.skip_rows
        with contextlib.closing(read_utf8(self.file, self.options.encoding, _HEAD_BYTES)) as chunks:
            for lines in whole_lines(chunks, _WHOLE_LINES, self.name) if left else ():
                skipped = lines.data.splitlines(keepends=True)[:left]
                size, left = size + sum(map(len, skipped)), left - len(skipped)
                if not left:
                    break
        return size, 1 + self.options.skip_rows

    def _head(self, skip: int) -> bytes:
        """The first lines, whole and in UTF-8."""
        head = b""
        with contextlib.closing(read_utf8(self.file, self.options.encoding, _HEAD_BYTES, skip)) as chunks:
            for lines in whole_lines(chunks, _WHOLE_LINES, self.name, 1 + self.options.skip_rows * bool(skip)):
                head += lines.data
                if head.strip() and (count_line_ends(head) >= _HEAD_LINES or len(head) >= BLOCK_BYTES):
                    break
        return head

    def _cut(self, dialect: Dialect, skip: int, line: int) -> Iterator[Lines | TextRange]:
        if not self._can_seek:
            return self._stream(dialect, skip, line)
        return ranges_of(
            self.file, self.name, dialect, self.block_bytes, skip, line if self.numbered else None, self.stretch
        )

    def _stream(self, dialect: Dialect, skip: int, line: int) -> Iterator[Lines]:
        chunks = read_utf8(self.file, self.options.encoding, self.block_bytes, skip, progress.READING.report)
        return whole_lines(chunks, dialect, self.name, line)


def _last_row(source: Lines | TextRange) -> Row | None:
    tail = source.tail(_TAIL_BYTES)
    lines = tail.data.splitlines(keepends=True)
    while lines:
        rows, _ = delimited.first_rows(lines.pop(), tail.dialect)
        if rows and any(rows[0]):
            return Row(LazyNumber(partial(tail.line_at, sum(map(len, lines)))), rows[0])
    return None
