"""Byte ranges of plain UTF-8 files, which workers read in parallel."""

import codecs
import re
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from transforms.blocks import BlockSource
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.lines import LONGEST_LINE, Dialect, Lines, count_line_ends, refuse_long_line
from transforms.kernels.arrays import Lists
from transforms.kernels.dictionary import Coder

_LINE_END = re.compile(rb"[\r\n]")
_PEEK_BYTES = 1 << 14
_SCAN_BYTES = 1 << 22


@dataclass(frozen=True)
class TextRange(BlockSource):
    """The lines that start from byte `start` up to byte `stop`.

    Only the place travels. Each pass parses the text again, which is faster than a runner can store its baskets.
    """

    file: InputFile
    dialect: Dialect
    start: int
    stop: int

    def coded_by(self, coder: Coder) -> Lists:
        return self._read().coded_by(coder)

    def _read(self) -> Lines:
        with storage.open_file(self.file.path) as stream:
            start = self._line_start(stream, self.start, self.stop)
            stop = self._line_start(stream, self.stop, self.stop + LONGEST_LINE + 1) if start < self.stop else start
            if stop > self.stop + LONGEST_LINE:
                refuse_long_line(self.file.path, self._line_at(self.stop), self.dialect)
            stream.seek(start)
            data = stream.read(stop - start)
        self.file.check_unchanged()
        if start == 0:
            data = data.removeprefix(codecs.BOM_UTF8)
        if not data.endswith((b"\n", b"\r")):
            data += b"\n"
        return Lines(data, self.dialect, self.file.path, partial(self._line_at, start))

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

    def _line_at(self, position: int) -> int:
        line, last_byte = 1, b""
        with storage.open_file(self.file.path) as stream:
            while position and (data := stream.read(min(position, _SCAN_BYTES))):
                line += count_line_ends(data) - (last_byte + data[:1] == b"\r\n")
                position, last_byte = position - len(data), data[-1:]
        return line
