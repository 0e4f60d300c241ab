"""Turns whole lines of UTF-8 into a block of baskets."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.blocks import Block
from transforms.errors import UserError
from transforms.io import storage
from transforms.kernels.arrays import Lists, with_slack
from transforms.kernels.baskets import renumbered
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.tokenizer import Cells, Syntax, tokenize

LONGEST_LINE = 64 << 20
_ENCODING_ADVICE = "Name the file's encoding with --encoding, such as cp1252 or utf-16."
_TRIMMED_BUT_NO_BLANK = b"\v\f"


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


@dataclass(frozen=True)
class Lines:
    """Whole lines of a file. `first_line` is called only for a message, since it may take a pass over the file."""

    data: bytes
    dialect: Dialect
    path: str
    first_line: Callable[[], int]

    def block(self) -> Block:
        padded, cells = self._tokenize()
        dictionary = Dictionary()
        block = Block(Lists(cells.offsets, dictionary.add(padded, cells.starts, cells.stops)), dictionary.texts)
        self._check_names(bytes(text.bytes_of(block.names)))
        if self._is_clean():
            return block
        block = Block.named(block.baskets, self._unquoted(text.to_arrow(block.names), cells, block.baskets.values))
        # A line of nothing but spaces is no basket.
        return Block(Lists(np.unique(block.baskets.offsets), block.baskets.values), block.names)

    def coded_by(self, dictionary: Dictionary) -> Lists:
        """As `Block.coded_by`, but quicker where it can be, and without checking the lines again."""
        if not self._is_clean():
            return self.block().coded_by(dictionary)
        padded, cells = self._tokenize()
        codes = Lists(cells.offsets, dictionary.find(padded, cells.starts, cells.stops))
        return renumbered(codes, np.append(np.arange(len(dictionary), dtype=np.int32), np.int32(-1)))

    def check_encoding(self) -> None:
        try:
            self.data.decode()
        except UnicodeDecodeError as error:
            self.refuse(error.start, f"byte 0x{self.data[error.start]:02x} is not UTF-8. {_ENCODING_ADVICE}")

    def refuse(self, position: int, complaint: str) -> NoReturn:
        line = self.first_line() + count_line_ends(self.data[:position])
        raise UserError(f"{storage.shown(self.path)}, line {line}: {complaint}")

    def _is_clean(self) -> bool:
        """Whether cleaning would leave every cell as it is."""
        plain = self.data.isascii() and not any(byte in self.data for byte in _TRIMMED_BUT_NO_BLANK)
        return plain and not self.dialect.has_quotes

    def _tokenize(self) -> tuple[np.ndarray, Cells]:
        padded = with_slack(self.data)
        cells = tokenize(padded, self.dialect.syntax)
        if cells.end < len(self.data):
            self.refuse(cells.end, 'a quoted cell is never closed. Close it, and write a quote inside it as "".')
        return padded, cells

    def _check_names(self, names: bytes) -> None:
        """The distinct names are far shorter than the lines, which are searched only to place a fault."""
        if b"\0" in names:
            self.refuse(self.data.index(b"\0"), f"there is a zero byte, which text does not hold. {_ENCODING_ADVICE}")
        if not names.isascii():
            self.check_encoding()
        if self.dialect.delimiter is None and (b"," in names or b";" in names):
            found = next(re.finditer(rb"[,;]", self.data))
            self.refuse(
                found.start(),
                f"there is a '{found[0].decode()}', but items are read between blanks. If it separates items, give "
                f"--delimiter '{found[0].decode()}'. If it is part of an item, give --delimiter space.",
            )

    def _unquoted(self, names: pa.Array, cells: Cells, codes: np.ndarray) -> pa.Array:
        if not self.dialect.has_quotes or b'"' not in self.data:
            return names
        is_quoted = pc.starts_with(names, '"')
        well_formed = pc.match_substring_regex(names, r'^"(?:[^"]|"")*"\s*$')
        if (code := pc.index(pc.and_not(is_quoted, well_formed), True).as_py()) >= 0:
            self.refuse(
                cells.starts[np.argmax(codes == code)],
                'text follows the quote that closes a cell. Quote the whole cell, and write a quote in it as "".',
            )
        inside = pc.utf8_slice_codeunits(pc.utf8_rtrim_whitespace(names), 1, -1)
        return pc.if_else(is_quoted, pc.replace_substring(inside, '""', '"'), names)


def count_line_ends(data: bytes) -> int:
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def refuse_long_line(path: str, line: int, dialect: Dialect) -> NoReturn:
    advice = "Look for a quote that is never closed." if dialect.has_quotes else "Put one basket on each line."
    raise UserError(f"{storage.shown(path)}, line {line}: the line is longer than {LONGEST_LINE >> 20} MiB. {advice}")
