"""Delimited text whose items run across the columns. Rows may differ in length, and may have thousands of cells."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import cells
from transforms.io.tabular.headers import HEADER_AGAIN, Header
from transforms.io.tabular.layouts import item_columns
from transforms.io.tabular.rows import LooseCells, Rows, filled_rows, folded, position_of
from transforms.io.text.lines import Lines
from transforms.kernels.arrays import Lists
from transforms.kernels.columns import cell_texts, column_spans, columns_of, in_columns
from transforms.kernels.dictionary import Dictionary
from transforms.kernels.tokenizer import Cells


def with_item_flags(header: Header, options: LayoutOptions, origin: str) -> Header:
    """Prepares the header of baskets or of a one-hot table for `read_across`."""
    if options.shape not in ("baskets", "onehot"):
        return header
    no_cells = LooseCells(Lists.joining([]), np.empty(0, np.int32), text.strings([]), header.names)
    flags = np.zeros(len(header.names) + 1, np.bool_)
    flags[[*item_columns(Rows(pa.record_batch([]), origin, None, loose=no_cells), options)]] = True
    # Cells beyond the header run on from its last column, unless --item_column names others.
    flags[-1] = options.shape == "baskets" and (not options.item_column or flags[-2])
    return header._replace(holds_items=flags)


def read_across(lines: Lines, header: Header, options: LayoutOptions) -> Rows:
    assert header.holds_items is not None
    padded, found = (lines if lines.dialect.delimiter or lines.data.isascii() else lines.with_plain_blanks()).cells()
    if has_quotes := lines.dialect.has_quotes:
        columns, widths = columns_of(padded, found, lines.dialect.syntax.separator)
    else:
        widths = np.diff(found.offsets)
        columns = np.arange(len(found.starts), dtype=np.int32) - found.offsets[:-1].repeat(widths)

    def texts_of(starts: np.ndarray, stops: np.ndarray) -> pa.Array:
        return text.to_arrow(cell_texts(padded, starts, stops, has_quotes))

    def filled(is_wanted: np.ndarray) -> LooseCells:
        chosen, own_columns = in_columns(found, columns, is_wanted)
        if options.splits_cells:  # Few such cells are alike, so coding them would gain nothing.
            texts = texts_of(chosen.starts, chosen.stops)
            codes, is_filled = (
                np.arange(len(texts), dtype=np.int32),
                filled_rows(pa.record_batch([texts], [""]), options.missing_texts),
            )
        else:
            codes, texts = _coded(padded, chosen, lines, options)
            is_filled = cells.flags(pc.not_equal(texts, ""))
        loose = LooseCells(Lists(chosen.offsets, codes), own_columns, texts, header.names)
        return loose if is_filled.all() else loose.where(is_filled[codes])

    starts, loose = found.starts[found.offsets[:-1]], filled(header.holds_items)
    if not (is_row := loose.codes.lengths > 0).all():
        is_row |= filled(~header.holds_items).codes.lengths > 0
    is_uneven = is_row & (widths != len(header.names) if options.shape == "onehot" else False)
    if options.shape == "baskets" and not header.holds_items[-1] and widths.max(initial=0) > len(header.names):
        is_uneven = filled(np.arange(len(header.holds_items)) == len(header.names)).codes.lengths > 0
    if is_uneven.any():
        header.refuse_width(lines, starts[is_uneven.argmax()], widths[is_uneven.argmax()], options)

    named = _named_columns(header, options, lines.path)
    batch = pa.record_batch(
        [texts_of(*column_spans(found, columns, at)) for at in named], [header.names[at] for at in named]
    )
    rows = Rows(batch, lines.path, lambda: lines.numbers_at(starts), "line", loose=loose)
    if header.size:
        _refuse_second_header(rows, loose, header)
    return rows.passing(is_row)


def _coded(padded: np.ndarray, chosen: Cells, lines: Lines, options: LayoutOptions) -> tuple[np.ndarray, pa.Array]:
    spellings = Dictionary()
    codes = spellings.add(padded, chosen.starts, chosen.stops)
    texts = text.cleaned(lines.unquoted(text.to_arrow(spellings.texts)))
    return codes, cells.without(texts, options.missing_texts)


def _named_columns(header: Header, options: LayoutOptions, origin: str) -> list[int]:
    """Those that hold no items, or that are tested. A name that the header lacks is a folder's.

    Beside `--item_column`, the first column is read too, since it may mark a row of totals.
    """
    names = [*options.context_columns, *options.ignore_column]
    known = set(folded(header.names)) if names else set()
    named = {position_of(name, header.names, origin) for name in names if folded([name])[0] in known}
    return sorted(named | {0} if options.item_column else named)


def _refuse_second_header(rows: Rows, loose: LooseCells, header: Header) -> None:
    assert header.holds_items is not None
    names = [*filter(None, itertools.compress(header.names, header.holds_items.tolist()))]
    if all(map(str.isdecimal, names)):  # 0,1,2 may well be a basket too.
        return
    suspects = np.flatnonzero(loose.codes.lengths == len(names))
    for place, name in enumerate(names):
        codes = loose.codes.values[loose.codes.offsets[suspects] + place]
        if not len(suspects := suspects[cells.flags(pc.equal(loose.texts.take(codes), name))]):
            return
    for name, column in zip(rows.names, rows.batch.columns, strict=True):
        suspects = suspects[cells.flags(pc.equal(column.take(suspects), name))]
    if len(suspects):
        rows.refuse(suspects[0], HEADER_AGAIN)
