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

_LINE_END = re.compile(rb"[\r\n]")
_PEEK_BYTES = 1 << 14
_SCAN_BYTES = 1 << 22


@dataclass(frozen=True)
class TextRange(BlockSource):
    """The lines that start from byte `start` up to byte `stop`.

    Only the place travels. Each pass parses the text again, which is faster than a runner can store its baskets.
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
            start = self._line_start(stream, self.start, self.stop)
            stop = self._line_start(stream, self.stop, self.stop + LONGEST_LINE + 1) if start < self.stop else start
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

    def _line_start(self, stream: BinaryIO, position: int, limit: int) -> int:
        """Where the first line from `position` on starts, or `limit` if that is nearer. A CRLF is never cut."""
        if position in (0, self.file.size):
            return position
        stream.seek(position := position - 1)
        while position < limit and (data := stream.read(_PEEK_BYTES)):
            if found := _LINE_END.search(data):
                following = data[found.end() : found.end() + 1] or stream.read(1)
                return min(limit, position + found.end() + (found[0] + following == b"\r\n"))
            position += len(data)
        return min(limit, position)

    def line_at(self, position: int) -> int:
        line, last_byte = 1, b""
        with storage.open_file(self.file.path) as stream:
            while position and (data := stream.read(min(position, _SCAN_BYTES))):
                line += count_line_ends(data) - (last_byte + data[:1] == b"\r\n")
                position, last_byte = position - len(data), data[-1:]
        return line


def ranges_of(
    file: InputFile, name: str, dialect: Dialect, size: int, skip: int, line: int | None
) -> Iterator[TextRange]:
    """Covers the text after a BOM and `skip` bytes. Given the `line` there, each range knows its first line.

    Only a scan from the start can tell which line ends lie inside quotes, or number the lines.
    """
    if not dialect.has_quotes and not skip and line is None:
        bounds = [*range(0, file.size, size), file.size]
        yield from (TextRange(file, name, dialect, start, stop) for start, stop in pairwise(bounds))
        return
    with storage.open_file(file.path) as stream:
        start = skip + len(codecs.BOM_UTF8) * (stream.read(len(codecs.BOM_UTF8)) == codecs.BOM_UTF8)
        wanted = size
        while start < file.size:
            stream.seek(start)
            data = stream.read(wanted)
            length = file.size - start if len(data) < wanted else last_line_end(data, dialect)
            found = TextRange(file, name, dialect, start, start + length, line)
            if length:
                yield found
                start, wanted, line = start + length, size, line and line + count_line_ends(data[:length])
            elif wanted > LONGEST_LINE:
                refuse_long_line(name, found.line_at(start), dialect)
            else:
                wanted = min(4 * wanted, LONGEST_LINE + 1)
