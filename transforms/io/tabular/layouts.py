"""The four layouts. Each turns rows into a list of items for each row."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import cells
from transforms.io.tabular.rows import Rows, listed
from transforms.kernels.arrays import Lists, offsets_of

_PRESENT, _ABSENT = ["true", "t", "yes", "y"], ["false", "f", "no", "n", ""]
# What pandas calls a column that had no name.
_NAMELESS = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
_ID_NAME = re.compile(r"(.*[ _.-])?(t?id|no|number|index|order|transaction|invoice|basket)", re.IGNORECASE)
_ROWS_THAT_SHOW_AN_ID, _ROWS_THAT_SHOW_A_NAMED_ID = 12, 3


class RowItems(NamedTuple):
    """`codes` point into the clean `names`. Row `i` has `lengths[i]` of them, or one if `lengths` is None."""

    rows: Rows
    lengths: np.ndarray | None
    codes: np.ndarray
    names: pa.Array

    @property
    def lists(self) -> Lists:
        return Lists.of(np.ones(len(self.rows), np.int32) if self.lengths is None else self.lengths, self.codes)


def items_of(rows: Rows, options: LayoutOptions) -> RowItems:
    """A row whose list is null is no basket, and is left out."""
    if options.has_item_columns:
        read = _onehot if options.shape == "onehot" else _categorical
        return read(rows, _item_columns(rows, options))
    position = rows.position(options.item_column) if options.item_column else _list_column(rows, options)
    if position is None:
        return _row_by_row(rows, [cells.distinct(rows.single_values(at)) for at in _other_columns(rows, options)])
    kind = rows.batch.schema.types[position]
    if cells.is_list(kind) or (pa.types.is_null(kind) and options.shape == "baskets"):
        return _lists(rows, position)
    if options.shape == "baskets":
        advice = "Split it into its items. For one item a row, give --basket_column, and no --layout baskets."
        rows.refuse_cell(
            pc.is_valid(rows.batch.column(position)).index(True).as_py(), position, f"not a list. {advice}"
        )
    return RowItems(rows, None, *cells.distinct(rows.single_values(position)))


def _list_column(rows: Rows, options: LayoutOptions) -> int | None:
    """The one column of lists, or None if each cell of a row is an item."""
    kinds = rows.batch.schema.types
    found = [at for at, kind in enumerate(kinds) if cells.is_list(kind)]
    found = found or [at for at, kind in enumerate(kinds) if pa.types.is_null(kind) and not options.layout][:1]
    if len(found) > 1:
        names = listed([rows.names[at] for at in found])
        rows.refuse(None, f"the columns {names} all hold lists. Name the one with the items with --item_column.")
    if not found and options.shape == "long":
        rows.refuse(None, f"give --item_column one of {listed(rows.names)}, or give --layout onehot or categorical.")
    if not found and not options.layout and any(rows.names):
        rows.refuse(
            None,
            f"none of the columns {listed(rows.names)} holds lists. For one item a row, give --basket_column and "
            "--item_column. Otherwise give --layout onehot or categorical, or --layout baskets if cells are items.",
        )
    return found[0] if found else None


def _lists(rows: Rows, position: int) -> RowItems:
    rows = rows.passing(cells.flags(rows.batch.column(position).is_valid()))
    if not len(rows):
        return _row_by_row(rows, [])
    column = rows.batch.column(position)
    rows.check_readable(values := column.flatten(), position)
    return RowItems(rows, pc.list_value_length(column).to_numpy(), *cells.distinct(values))


def _other_columns(rows: Rows, options: LayoutOptions) -> list[int]:
    named = {rows.position(name) for name in (*options.basket_column, *options.ignore_column)}
    return [position for position in range(len(rows.names)) if position not in named]


def _item_columns(rows: Rows, options: LayoutOptions) -> dict[int, str]:
    names = text.cleaned(text.strings(rows.names)).to_pylist()
    columns = {at: names[at] for at in _other_columns(rows, options) if not _NAMELESS.fullmatch(names[at])}
    for name, count in Counter(columns.values()).most_common(1):
        if count > 1:
            rows.refuse(None, f"{count} columns are named {quoted(name)}. Rename all but one.")
    return columns


def _row_by_row(rows: Rows, columns: list[tuple[np.ndarray, pa.Array]]) -> RowItems:
    """From the codes and the names of each column."""
    codes = np.empty((len(rows), len(columns)), np.int32)
    for place, first in enumerate(offsets_of(np.array([len(names) for _, names in columns], np.int64))[:-1]):
        codes[:, place] = columns[place][0] + first
    names = pa.concat_arrays([text.strings([]), *(names.cast(pa.large_string()) for _, names in columns)])
    filled = cells.flags(pc.not_equal(names, ""))[codes]
    return RowItems(rows, filled.sum(axis=1), codes[filled], names)


def _categorical(rows: Rows, columns: dict[int, str]) -> RowItems:
    coded = []
    for position, name in columns.items():
        codes, values = cells.distinct(rows.single_values(position))
        items = pc.binary_join_element_wise(name, values.cast(pa.string()), "=")
        coded.append((codes, pc.if_else(pc.equal(values, ""), "", items)))
    return _row_by_row(rows, coded)


def _onehot(rows: Rows, columns: dict[int, str]) -> RowItems:
    present, spelled = np.empty((len(columns), len(rows)), np.bool_), {}
    positions = list(columns)
    for place, position in enumerate(positions):
        column = rows.batch.column(position)
        if pa.types.is_boolean(column.type):
            present[place] = cells.flags(column)
        elif pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            amounts = cells.floats(column)
            present[place] = _are_present(np.nan_to_num(amounts), rows, position, columns[position])
        else:
            column = column if cells.is_text(column.type) else rows.single_values(position)
            spelled[place] = cells.as_text(column).cast(pa.large_string())
    if spelled:
        # Together, since a wide table has few rows in a batch.
        codes, spellings = cells.distinct(pa.concat_arrays(list(spelled.values())))
        amounts = _amounts(spellings, rows.decimal_comma)
        for place, own_codes in zip(spelled, codes.reshape(len(spelled), -1), strict=True):
            present[place] = _are_present(amounts[own_codes], rows, positions[place], columns[positions[place]])
    tids, items = np.divmod(np.flatnonzero(present.T), max(len(columns), 1))
    return RowItems(
        rows, np.bincount(tids, minlength=len(rows)), items.astype(np.int32), text.strings(columns.values())
    )


def _amounts(spellings: pa.Array, decimal_comma: bool) -> np.ndarray:
    """NaN for what is neither a flag nor a number."""
    words = pc.utf8_lower(spellings)
    are_present, are_absent = (cells.flags(pc.is_in(words, text.strings(kind))) for kind in (_PRESENT, _ABSENT))
    # Only the sign matters, so 1.234 is no riddle here.
    numbers = cells.numerals(pc.replace_substring(words, ",", ".") if decimal_comma else words, decimal_comma=False)
    return np.select([are_present, are_absent], [1.0, 0.0], cells.floats(numbers))


def _are_present(amounts: np.ndarray, rows: Rows, position: int, name: str) -> np.ndarray:
    if not amounts.min() >= 0:
        rows.refuse_cell(
            np.argmin(amounts >= 0),
            position,
            "which means neither present (true, yes, a positive number) nor absent (false, no, 0, empty). Mend the "
            "cell, leave the column out with --ignore_column, or give --layout categorical.",
        )
    enough = _ROWS_THAT_SHOW_A_NAMED_ID if _ID_NAME.fullmatch(name) else _ROWS_THAT_SHOW_AN_ID
    all_differ = (
        len(amounts) >= enough and amounts.max() >= len(amounts) - 1 and len(np.unique(amounts)) == len(amounts)
    )
    if all_differ and not (amounts % 1).any():
        rows.refuse(
            None,
            f"the column {quoted(name)} has another number in every row, like an id. Leave it out with "
            "--ignore_column, or make it the key with --basket_column.",
        )
    return amounts > 0
