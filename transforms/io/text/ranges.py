"""Byte ranges of plain UTF-8 files, which workers read in parallel."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import BinaryIO

import pyarrow as pa

from transforms.counting.blocks import BlockSource
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.text.lines import LONGEST_LINE, Dialect, Lines, count_line_ends, refuse_long_line
from transforms.io.text.stream import last_line_end
from transforms.kernels.arrays import Lists
from transforms.kernels.dictionary import Coder
from transforms.runtime import progress

STRETCH_BYTES = 1 << 29  # Finding each end of a stretch may take a line of the greatest length.
WHOLE_FILE = range(1)
_LINE_END = re.compile(rb"[\r\n]")
_PEEK_BYTES = 1 << 14
_SCAN_BYTES = 1 << 22


@dataclass(frozen=True)
class TextRange(BlockSource):
    """The lines that start from byte `start` up to byte `stop`.

    Only the offsets pass between steps. Parsing the text again in each pass is faster than storing its baskets.
    """

    file: InputFile
    name: str
    dialect: Dialect
    start: int
    stop: int
    first_line: int | None = None

    def coded_by(self, coder: Coder) -> Lists:
        return self.read().coded_by(coder)

    def labelled(self, coder: Coder) -> tuple[Lists, pa.Array]:
        return self.read().labelled(coder)

    def sampled(self, share: float, seed: int) -> Lines:
        return self.read().sampled(share, seed)

    def read(self) -> Lines:
        lines = self._lines()
        progress.READING.report(len(lines.data))
        return lines

    def tail(self, size: int) -> Lines:
        """The lines that start in the last `size` bytes."""
        return replace(self, start=max(self.start, self.stop - size), first_line=None)._lines()

    def _lines(self) -> Lines:
        with storage.open_file(self.file.path) as stream:
            start = _line_start(stream, self.file, self.start, self.stop)
            stop = (
                _line_start(stream, self.file, self.stop, self.stop + LONGEST_LINE + 1) if start < self.stop else start
            )
            if stop > self.stop + LONGEST_LINE:
                refuse_long_line(self.name, self.line_at(self.stop), self.dialect)
            stream.seek(start)
            data = stream.read(stop - start)
        self.file.check_unchanged()
        if start == 0:
            data = data.removeprefix(codecs.BOM_UTF8)
        if not data.endswith((b"\n", b"\r")):
            data += b"\n"
        return Lines(data, self.dialect, self.name, self.first_line or partial(self.line_at, start))

    def line_at(self, position: int) -> int:
        line, last_byte = 1, b""
        with storage.open_file(self.file.path) as stream:
            while position and (data := stream.read(min(position, _SCAN_BYTES))):
                line += count_line_ends(data) - (last_byte + data[:1] == b"\r\n")
                position, last_byte = position - len(data), data[-1:]
        return line


def _line_start(stream: BinaryIO, file: InputFile, position: int, limit: int) -> int:
    """Where the first line from `position` on starts, or `limit` if that is nearer. A CRLF is never cut."""
    if position in (0, file.size):
        return position
    stream.seek(position := position - 1)
    while position < limit and (data := stream.read(_PEEK_BYTES)):
        if found := _LINE_END.search(data):
            following = data[found.end() : found.end() + 1] or stream.read(1)
            return min(limit, position + found.end() + (found[0] + following == b"\r\n"))
        position += len(data)
    return min(limit, position)


def stretches_of(file: InputFile) -> list[range]:
    """Parts of a large file that different workers cut into ranges. Each has its own start, then those that follow."""
    starts = range(0, max(1, file.size // STRETCH_BYTES) * STRETCH_BYTES, STRETCH_BYTES)
    return [starts[index:] for index in range(len(starts))]


def _row_start(stream: BinaryIO, file: InputFile, position: int, dialect: Dialect) -> int | None:
    """A place near `position` where a row surely starts, found without reading what comes before.

    A line starts either outside quotes or inside a quoted cell. Reading on under both guesses, a row that ends at one
    place under both is certain. So is the first guess, if under the second no row ends within the limit on lines.
    """
    start = _line_start(stream, file, position, position + LONGEST_LINE + 1)
    wanted = _PEEK_BYTES
    while start <= position + LONGEST_LINE:
        stream.seek(start)
        data = stream.read(wanted)
        if len(data) < wanted:
            return file.size
        outside, inside = last_line_end(data, dialect), last_line_end(b'"' + data, dialect) - 1 if b'"' in data else -1
        if outside == inside:
            return start + outside
        if wanted > LONGEST_LINE:
            return start if inside < 0 else None
        wanted = min(8 * wanted, LONGEST_LINE + 1)
    return None


def _blind_ranges(
    file: InputFile, name: str, dialect: Dialect, size: int, start: int, stop: int
) -> Iterator[TextRange]:
    return (TextRange(file, name, dialect, *ends) for ends in pairwise([*range(start, stop, size), stop]))


def ranges_of(
    file: InputFile, name: str, dialect: Dialect, size: int, skip: int, line: int | None, stretch: range = WHOLE_FILE
) -> Iterator[TextRange]:
    """Covers a stretch of the text after a BOM and `skip` bytes. Given the `line` there, each range knows its own.

    Only a scan can tell which line ends lie inside quotes, or number the lines.
    """
    if not dialect.has_quotes and not skip and line is None:
        yield from _blind_ranges(file, name, dialect, size, stretch[0], [*stretch[1:2], file.size][0])
        return
    with storage.open_file(file.path) as stream:
        start = skip + len(codecs.BOM_UTF8) * (stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)
        cuts: Iterator[int | None] = iter(stretch)
        if dialect.has_quotes:
            cuts = (cut and _row_start(stream, file, cut, dialect) for cut in stretch)
        if (own_start := next(cuts)) is None:
            return  # The stretch before runs on through this one.
        start, stop = max(start, own_start), next(filter(None, cuts), file.size)
        if not dialect.has_quotes and line is None:
            yield from _blind_ranges(file, name, dialect, size, start, stop)
            return
        wanted = size
        while start < stop:
            stream.seek(start)
            data = stream.read(min(wanted, stop - start))
            length = stop - start if len(data) < wanted else last_line_end(data, dialect)
            found = TextRange(file, name, dialect, start, start + length, line)
            if length:
                yield found
                start, wanted, line = start + length, size, line and line + count_line_ends(data[:length])
            elif wanted > LONGEST_LINE:
                refuse_long_line(name, found.line_at(start), dialect)
            else:
                wanted = min(4 * wanted, LONGEST_LINE + 1)
