"""Turns whole lines of UTF-8 into baskets."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import BlockSource, codes_of
from transforms.errors import UserError, printable
from transforms.io import storage
from transforms.kernels.arrays import Lists, Texts, with_slack
from transforms.kernels.baskets import without_absent
from transforms.kernels.dictionary import Coder, Dictionary, Lookup, buckets_of
from transforms.kernels.plain_text import plain_baskets
from transforms.kernels.tokenizer import Cells, Syntax, first_broken_quote, line_bounds, rough_cells, tokenize

LONGEST_LINE = 64 << 20
_ENCODING_ADVICE = "Name the file's encoding with --encoding, such as cp1252 or utf-16."
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_TRIMMED_BUT_NO_BLANK = b"\v\f"
_OTHER_BLANKS = [blank.encode() for blank in text.TRIMMED if blank not in " \t\r\n\ufeff"]


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are split. With no `delimiter`, items lie between blanks and may not look like a list."""

    delimiter: str | None = None

    @property
    def has_quotes(self) -> bool:
        return self.delimiter not in (None, " ")

    @property
    def syntax(self) -> Syntax:
        if self.delimiter is None or not self.has_quotes:
            return Syntax(ord(" "), ord("\t"), False)
        return Syntax(ord(self.delimiter), ord(self.delimiter), True)

    @property
    def marks(self) -> bytes:
        """The printable bytes that call for a closer look at the text."""
        return b' "' if self.has_quotes else b",;" if self.delimiter is None else b"\0\0"


@dataclass(frozen=True)
class Lines(BlockSource):
    """Whole lines of a file. `first_line` may be a function, called only when needed, since it may take a pass."""

    data: bytes
    dialect: Dialect
    path: str
    first_line: int | Callable[[], int]

    def coded_by(self, coder: Coder) -> Lists:
        if isinstance(coder, Lookup):
            baskets = plain_baskets(with_slack(self.data), self.dialect.syntax, self.dialect.marks, coder)
            if baskets is not None:
                return without_absent(baskets)
        return self._parse(coder, self.check())[0]

    def labelled(self, coder: Coder) -> tuple[Lists, pa.Array]:
        baskets, cells, rows = self._parse(coder, self.check())
        return baskets, numbered(self.path, self._line_numbers(cells, rows))

    def sampled(self, share: float, seed: int) -> Lines:
        """Finds only where lines start, unless a quoted cell may hold a line end."""
        self.check()  # The sample no longer knows its lines' numbers.
        if self.dialect.has_quotes and b'"' in self.data:
            data, cells = self.cells()
            bounds = np.append(cells.starts[cells.offsets[:-1]], len(self.data))
        else:
            bounds = line_bounds(data := with_slack(self.data))
        kept = np.flatnonzero(np.random.default_rng(seed).random(len(bounds) - 1) < share)
        lines = text.from_arrow(text.to_arrow(Texts(bounds, data)).take(kept))
        return replace(self, data=bytes(text.bytes_of(lines)) + b"\n")

    def read(self) -> Lines:
        return self

    def tail(self, size: int) -> Lines:
        """The whole lines among the last `size` bytes."""
        start = len(self.data) - size
        start = len(self.data[start:].splitlines(keepends=True)[0]) + start if start > 0 else 0
        return replace(self, data=self.data[start:], first_line=partial(self.line_at, start))

    def filled_line_numbers(self) -> np.ndarray:
        """Where each row starts that has a cell filled."""
        return self._line_numbers(*self._parse(buckets_of, is_ascii=False)[1:])

    def cells(self) -> tuple[np.ndarray, Cells]:
        """The text padded with zeros for the kernels, and its cells. Refuses broken quotes."""
        padded = with_slack(self.data)
        cells = tokenize(padded, self.dialect.syntax)
        if self.dialect.has_quotes and b'"' in self.data and (start := first_broken_quote(padded, cells)) >= 0:
            self.refuse(
                start, 'text follows the quote that closes a cell. Quote the whole cell, and write a quote in it as "".'
            )
        if cells.end < len(self.data):
            self.refuse(cells.end, 'a quoted cell is never closed. Close it, and write a quote inside it as "".')
        return padded, cells

    def _line_numbers(self, cells: Cells, rows: np.ndarray | slice) -> np.ndarray:
        return self.numbers_at(cells.starts[cells.offsets[:-1][rows]])

    def numbers_at(self, positions: np.ndarray) -> np.ndarray:
        """The number of the line in which each byte lies."""
        data = np.frombuffer(self.data, np.uint8)
        is_end = data == ord("\n")
        is_end[:-1] |= (data[:-1] == ord("\r")) & ~is_end[1:]
        lines = np.searchsorted(np.flatnonzero(is_end), positions)
        return self.line_at(0) + lines

    def from_line(self, number: int) -> Lines:
        data = b"".join(self.data.splitlines(keepends=True)[number - self.line_at(0) :])
        return replace(self, data=data, first_line=number)

    def with_damage_zeroed(self) -> Lines:
        """Each byte that is not UTF-8 becomes a zero, so that a table can be parsed, and judged by the cells in use."""
        try:
            if not self.data.isascii():
                self.data.decode()
        except UnicodeDecodeError:
            return replace(self, data=_ESCAPED_BYTE.sub("\0", self.data.decode(errors="surrogateescape")).encode())
        return self

    def _parse(self, coder: Coder, is_ascii: bool) -> tuple[Lists, Cells, np.ndarray | slice]:
        """The baskets, the cells, and which lines of those cells are baskets."""
        is_plain = is_ascii and not any(byte in self.data for byte in _TRIMMED_BUT_NO_BLANK)
        padded, cells = (self if is_plain else self.with_plain_blanks()).cells()
        if is_plain and not self.dialect.has_quotes:
            return without_absent(Lists(cells.offsets, coder(padded, cells.starts, cells.stops))), cells, slice(None)

        # Only the few distinct cells that may need it are cleaned.
        rough, spellings = rough_cells(padded, cells), Dictionary()
        starts = cells.starts[rough]
        spelling_codes = spellings.add(padded, starts, cells.stops[rough])
        names = text.from_arrow(text.cleaned(self.unquoted(text.to_arrow(spellings.texts))))
        codes = np.empty(len(rough), np.int32)
        codes[rough] = codes_of(names, coder)[spelling_codes]
        codes[~rough] = coder(padded, cells.starts[~rough], cells.stops[~rough])
        baskets = without_absent(Lists(cells.offsets, codes))
        if (filled_names := np.diff(names.offsets) > 0).all():
            return baskets, cells, slice(None)
        # A line of nothing but spaces is no basket.
        filled = ~rough
        filled[rough] = filled_names[spelling_codes]
        rows = np.flatnonzero(np.logical_or.reduceat(filled, cells.offsets[:-1]))
        return baskets.take(rows), cells, rows

    def with_plain_blanks(self) -> Lines:
        """With no delimiter named, a no-break space separates items too. Every byte keeps its position."""
        data = self.data
        for blank in _OTHER_BLANKS if self.dialect.delimiter is None else ():
            data = data.replace(blank, b" " * len(blank))
        return replace(self, data=data)

    def check_encoding(self) -> None:
        try:
            self.data.decode()
        except UnicodeDecodeError as error:
            self.refuse(error.start, f"byte 0x{self.data[error.start]:02x} is not UTF-8. {_ENCODING_ADVICE}")

    def line_at(self, position: int) -> int:
        first_line = self.first_line() if callable(self.first_line) else self.first_line
        return first_line + count_line_ends(self.data[:position])

    def refuse(self, position: int, complaint: str) -> NoReturn:
        raise UserError(f"{storage.shown(self.path)}, line {self.line_at(position)}: {complaint}")

    def check(self) -> bool:
        """Returns whether the lines are ASCII."""
        if (position := self.data.find(b"\0")) >= 0:
            # In UTF-16, every line has one.
            is_stray = self.data.count(0) < max(2, count_line_ends(self.data) - 1)
            advice = "Remove it." if is_stray else _ENCODING_ADVICE
            self.refuse(position, f"there is a zero byte, which text does not hold. {advice}")
        if not (is_ascii := self.data.isascii()):
            self.check_encoding()
        self.check_separators()
        return is_ascii

    def check_separators(self) -> None:
        for mark in ",;" if self.dialect.delimiter is None else "":
            if (position := self.data.find(mark.encode())) >= 0:
                self.refuse(
                    position,
                    f"there is a '{mark}', but items are read between blanks. If it separates items, give "
                    f"--delimiter '{mark}'. If it is part of an item, give --delimiter space.",
                )

    def unquoted(self, names: pa.Array) -> pa.Array:
        if not self.dialect.has_quotes or b'"' not in self.data:
            return names
        is_quoted = pc.starts_with(names, '"')
        inside = pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(names), 1, -1)
        return pc.if_else(is_quoted, pc.replace_substring(inside, '""', '"'), names)


def numbered(path: str, numbers: np.ndarray) -> pa.Array:
    """Labels such as `carts.csv:12`."""
    return pc.binary_join_element_wise(printable(path), pa.array(numbers).cast(pa.string()), ":")


def count_line_ends(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def refuse_long_line(path: str, line: int, dialect: Dialect) -> NoReturn:
    advice = "Look for a quote that is never closed." if dialect.has_quotes else "Put one basket on each line."
    raise UserError(f"{storage.shown(path)}, line {line}: the line is longer than {LONGEST_LINE >> 20} MiB. {advice}")
