"""The items in a column of cells, each of which is one item, or several under `--item_separator`."""

import ast
import contextlib
import json
import warnings
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.io.input_options import PRINTED_LIST, LayoutOptions
from transforms.io.tabular import cells
from transforms.kernels.arrays import Lists, offsets_of
from transforms.kernels.cell_parts import ALL_SOUND, list_entries, split_cells
from transforms.kernels.dictionary import Dictionary

_NO_ENTRY = ("None", "null", "NULL", "nan", "NaN")
_SET_CALL = r"(?s)^(?:frozen)?set\((\{.*\})\)$|^(?:frozen)?set(\(\))$"


class Items(NamedTuple):
    """`codes` point into the clean `names`, of which an empty one is no item.

    Cell or row `i` has `lengths[i]` codes, or one if `lengths` is None.
    """

    lengths: np.ndarray | None
    codes: np.ndarray
    names: pa.Array

    @property
    def lists(self) -> Lists:
        return Lists.of(np.ones(len(self.codes), np.int32) if self.lengths is None else self.lengths, self.codes)

    def by_row(self, offsets: np.ndarray) -> Items:
        """Joins the items of the cells from each offset to the next."""
        return self._replace(lengths=np.diff(offsets if self.lengths is None else offsets_of(self.lengths)[offsets]))

    def without_empty(self) -> Items:
        is_item = cells.flags(pc.not_equal(self.names, ""))
        if is_item.all() or (kept := is_item[self.codes]).all():
            return self
        return Items(np.diff(offsets_of(kept, np.int32)[self.lists.offsets]), self.codes[kept], self.names)


class NotAListError(Exception):
    """Its arguments are the number of a cell that `--item_separator list` cannot read, and its text."""


def items_in(column: pa.Array, options: LayoutOptions) -> Items:
    if not options.splits_cells:
        codes, names = cells.distinct(column)
        return Items(None, codes, cells.without(names, options.missing_texts))
    texts = cells.as_text(column)
    if options.missing_texts:
        texts = pc.if_else(cells.are_blank(texts, options.missing_texts), "", texts)
    is_printed, spellings = options.item_separator == PRINTED_LIST, Dictionary()
    if is_printed:
        data = text.from_arrow(_bare_lists(texts))
        parts, broken = list_entries(data)
        if broken != ALL_SOUND:
            raise NotAListError(broken, texts[broken].as_py())
    else:
        parts = split_cells(data := text.from_arrow(texts), str(options.item_separator).encode())
    codes = spellings.add(data.data, parts.starts, parts.stops)
    names = text.to_arrow(spellings.texts)
    names = text.cleaned(_unquoted(text.cleaned(names)) if is_printed else names)
    return Items(np.diff(parts.offsets), codes, cells.without(names, options.missing_texts))


def _bare_lists(texts: pa.Array) -> pa.Array:
    """Without outer blanks, or the word that Python prints around a frozenset."""
    texts = pc.utf8_trim(texts, text.TRIMMED)
    if pc.any(pc.ends_with(texts, ")")).as_py():
        return pc.replace_substring_regex(texts, _SET_CALL, r"\1\2")
    return texts


def _unquoted(entries: pa.Array) -> pa.Array:
    is_quoted = pc.or_(pc.starts_with(entries, '"'), pc.starts_with(entries, "'"))
    names = pc.if_else(is_quoted, pc.utf8_slice_codeunits(entries, 1, -1), cells.without(entries, _NO_ENTRY))
    is_escaped = pc.and_(is_quoted, pc.match_substring(entries, "\\"))
    unescaped = text.strings([*map(_unescaped, entries.filter(is_escaped).to_pylist())])
    return pc.replace_with_mask(names, is_escaped, unescaped)


def _unescaped(literal: str) -> str:
    """The text of one JSON or Python string, which is all that the argument can be. Nothing is run."""
    for read in (json.loads, ast.literal_eval):
        with contextlib.suppress(ValueError, SyntaxError), warnings.catch_warnings(action="ignore"):
            return read(literal).encode().decode()  # Half a surrogate pair fails here.
    return literal[1:-1]
