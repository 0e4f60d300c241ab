"""The four layouts. Each turns rows into a list of items for each row."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import bins, cells
from transforms.io.tabular.item_cells import Items, NotAListError, items_in
from transforms.io.tabular.rows import LooseCells, Rows, folded, listed, position_of
from transforms.kernels.arrays import Lists, offsets_of

_PRESENT, _ABSENT = ["true", "t", "yes", "y"], ["false", "f", "no", "n", ""]
# What pandas calls a column that had no name.
_NAMELESS = re.compile(r"(Unnamed: \d+|__index_level_\d+__)?")
_NOT_A_FLAG = (
    "which means neither present (true, yes, a positive number) nor absent (false, no, 0, empty). Mend the cell, give "
    "its text to --missing, leave the column out with --ignore_column, or give --layout categorical."
)


class RowItems(NamedTuple):
    """`codes` point into the clean `names`. Row `i` has `lengths[i]` of them, or one if `lengths` is None."""

    rows: Rows
    lengths: np.ndarray | None
    codes: np.ndarray
    names: pa.Array

    @property
    def lists(self) -> Lists:
        return Items(*self[1:]).lists


def items_of(rows: Rows, options: LayoutOptions, edges: bins.Edges) -> RowItems:
    """A row whose list is null is no basket, and is left out. `edges` are those of the columns to cut."""
    if options.shape == "onehot":
        return RowItems(rows, *_onehot(rows, options))
    if rows.loose is not None:
        return RowItems(rows, *_loose_items(rows, rows.loose, options))
    columns = item_columns(rows, options)
    if options.shape == "categorical":
        return RowItems(rows, *_categorical(rows, columns, options, edges))
    if len(columns) == 1 and (options.splits_cells or _holds_lists(rows, min(columns), options)):
        is_valid = cells.flags(rows.batch.column(*columns).is_valid())
        rows = rows.passing(is_valid | (options.splits_cells and bool(options.basket_column)))
    elif len(options.item_column) == 1 and options.shape == "baskets":
        advice = "If a cell holds several items, give --item_separator. For one item a row, give --basket_column"
        first = pc.is_valid(rows.batch.column(*columns)).index(True).as_py()
        rows.refuse_cell(first, min(columns), f"not a list. {advice}, and no --layout baskets.")
    found = [_column_items(rows, position, options) for position in columns if len(rows)]
    return RowItems(rows, *_row_by_row(len(rows), found))


def item_columns(rows: Rows, options: LayoutOptions) -> dict[int, str]:
    """The clean name of each column that holds items, by its position in the batch, or else in the loose cells."""
    own = rows.names[: len(rows.names) - rows.added * (options.shape != "categorical")]
    header = own if rows.loose is None else rows.loose.header
    names = text.cleaned(text.strings(header)).to_pylist()
    if options.item_column:
        header = rows.names if rows.loose is None else header
        return {position_of(name, header, rows.origin): name for name in options.item_column}
    left_out = options.columns_without_items
    if rows.loose is None:
        skipped = {*map(rows.position, left_out)}
    else:  # The reader has checked the names, and those that the header lacks are a folder's.
        skipped = {position_of(name, header, rows.origin) for name in left_out if folded([name])[0] in folded(header)}
    if not options.has_item_columns:
        if rows.loose is None and (position := _list_column(rows, own, skipped, options)) is not None:
            return {position: names[position]}
        skipped |= {0} if any(names) and _NAMELESS.fullmatch(names[0]) else set()
        return {at: name for at, name in enumerate(names) if at not in skipped}
    columns = {at: name for at, name in enumerate(names) if at not in skipped and not _NAMELESS.fullmatch(name)}
    for name, count in Counter(columns.values()).most_common(1):
        if count > 1:
            rows.refuse(None, f"{count} columns are named {quoted(name)}. Rename all but one.")
    return columns


def _holds_lists(rows: Rows, position: int, options: LayoutOptions) -> bool:
    kind = rows.batch.column(position).type
    return cells.is_list(kind) or (pa.types.is_null(kind) and options.shape == "baskets")


def _list_column(rows: Rows, names: list[str], skipped: set[int], options: LayoutOptions) -> int | None:
    """The one column of lists, or None if each cell of a row holds items."""
    kinds = {at: kind for at, kind in enumerate(rows.batch.schema.types[: len(names)]) if at not in skipped}
    is_meant = options.layout or options.ignore_column or getattr(options, "header", None) is not None
    found = [at for at, kind in kinds.items() if cells.is_list(kind)]
    found = found or [at for at, kind in kinds.items() if pa.types.is_null(kind) and not is_meant][:1]
    if len(found) > 1:
        several = listed([names[at] for at in found])
        rows.refuse(None, f"the columns {several} all hold lists. Name the one with the items with --item_column.")
    if found or (len(kinds) == 1 and options.splits_cells):
        return min(found or kinds)
    if options.shape == "long":
        rows.refuse(
            None, f"give --item_column one of {listed(names)}, or give --layout baskets, onehot or categorical."
        )
    if not is_meant and any(names):
        rows.refuse(
            None,
            f"none of the columns {listed(names)} holds lists. For one item a row, give --basket_column and "
            "--item_column. Otherwise give --layout onehot or categorical, or --layout baskets if cells are items.",
        )
    return None


def _refuse_list(rows: Rows, row: int | np.integer, cell: str) -> NoReturn:
    rows.refuse(row, f"{quoted(cell)} is not a list such as ['a', 'b']. Mend it, or give another --item_separator.")


def _column_items(rows: Rows, position: int, options: LayoutOptions) -> Items:
    column, offsets = rows.batch.column(position), None
    if cells.is_list(column.type):
        column, offsets = column.flatten(), offsets_of(pc.list_value_length(column).fill_null(0).to_numpy())
    rows.check_readable(column, position)
    try:
        items = items_in(column, options)
    except NotAListError as error:
        cell, content = error.args
        _refuse_list(rows, cell if offsets is None else np.searchsorted(offsets, cell, side="right") - 1, content)
    return items if offsets is None else items.by_row(offsets)


def _loose_items(rows: Rows, loose: LooseCells, options: LayoutOptions) -> Items:
    """The reader has kept only the cells that hold items."""
    if not options.splits_cells:
        return Items(loose.codes.lengths, loose.codes.values, loose.texts)
    try:
        # Such cells are coded in order, so unless some were dropped, the texts are the cells.
        is_whole = len(loose.texts) == len(loose.codes.values)
        items = items_in(loose.texts if is_whole else loose.texts.take(loose.codes.values), options)
    except NotAListError as error:
        _refuse_list(rows, loose.rows_of(error.args[0]), error.args[1])
    return items.by_row(loose.codes.offsets).without_empty()


def _row_by_row(row_count: int, columns: Sequence[Items]) -> Items:
    """Joins the items that each row has in each column."""
    if len(columns) == 1:
        return columns[0] if columns[0].lengths is None else columns[0].without_empty()
    firsts = offsets_of(np.array([len(column.names) for column in columns], np.int64)).tolist()
    names = pa.concat_arrays([text.strings([]), *(column.names.cast(pa.large_string()) for column in columns)])
    if any(column.lengths is not None for column in columns):
        by_column = Lists.joining(
            [Lists(one.lists.offsets, one.codes + first) for one, first in zip(columns, firsts, strict=False)]
        )
        offsets, codes = by_column.take(np.arange(by_column.size).reshape(len(columns), -1).T.ravel())
        return Items(np.diff(offsets[:: len(columns)]), codes, names).without_empty()
    codes = np.empty((row_count, len(columns)), np.int32)
    for place, column in enumerate(columns):
        codes[:, place] = column.codes + firsts[place]
    filled = cells.flags(pc.not_equal(names, ""))[codes]
    return Items(filled.sum(axis=1), codes[filled], names)


def _categorical(rows: Rows, columns: dict[int, str], options: LayoutOptions, edges: bins.Edges) -> Items:
    found, edges = [], dict(zip(folded([*edges]), edges.values(), strict=True))
    for position, name in columns.items():
        if own_edges := edges.get(name.casefold()):
            numbers = bins.numbers_in(rows, position, options.missing_texts)
            found.append(Items(None, *bins.binned(numbers, name, own_edges)))
            continue
        values = _column_items(rows, position, options)
        items = pc.binary_join_element_wise(name, values.names.cast(pa.string()), "=")
        found.append(values._replace(names=pc.if_else(pc.equal(values.names, ""), "", items)))
    return _row_by_row(len(rows), found)


def _onehot(rows: Rows, options: LayoutOptions) -> Items:
    if (loose := rows.loose) is None:
        columns = item_columns(rows, options)
        tids, items = np.divmod(np.flatnonzero(_present(rows, [*columns], options).T), max(len(columns), 1))
        return Items(np.bincount(tids, minlength=len(rows)), items.astype(np.int32), text.strings(columns.values()))
    amounts = amounts_of(loose.texts, rows.decimal_comma)
    loose = loose.where((amounts != 0)[loose.codes.values])
    if (is_wrong := ~(amounts > 0)[loose.codes.values]).any():
        place = is_wrong.argmax()
        name, cell = loose.header[loose.columns[place]], loose.texts[loose.codes.values[place]].as_py()
        rows.refuse(loose.rows_of(place), f"the column {quoted(name)} holds {quoted(cell)}, {_NOT_A_FLAG}")
    return Items(loose.codes.lengths, loose.columns, text.cleaned(text.strings(loose.header)))


def _present(rows: Rows, positions: list[int], options: LayoutOptions) -> np.ndarray:
    """A line of flags for each column."""
    present, spelled = np.empty((len(positions), len(rows)), np.bool_), {}

    def fill(place: int, amounts: np.ndarray) -> None:
        if not amounts.min() >= 0:
            rows.refuse_cell(np.argmin(amounts >= 0), positions[place], _NOT_A_FLAG)
        present[place] = amounts > 0

    for place, column in enumerate(map(rows.batch.column, positions)):
        if pa.types.is_boolean(column.type):
            present[place] = cells.flags(column)
        elif (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)) and not options.missing_texts:
            amounts = column.to_numpy(zero_copy_only=False)  # Integers with nulls come as floats.
            fill(place, np.nan_to_num(amounts) if amounts.dtype.kind == "f" else amounts)
        else:
            column = column if cells.is_text(column.type) else rows.single_values(positions[place])
            spelled[place] = cells.as_text(column).cast(pa.large_string())
    if spelled:
        # Together, since a wide table has few rows in a batch.
        codes, spellings = cells.distinct(pa.concat_arrays(list(spelled.values())))
        amounts = amounts_of(cells.without(spellings, options.missing_texts), rows.decimal_comma)
        for place, own_codes in zip(spelled, codes.reshape(len(spelled), -1), strict=True):
            fill(place, amounts[own_codes])
    return present


def amounts_of(spellings: pa.Array, decimal_comma: bool) -> np.ndarray:
    """What one-hot cells say: 1 or 0 for a flag, a number for a number, and NaN for anything else."""
    words = pc.utf8_lower(spellings)
    are_present, are_absent = (cells.flags(pc.is_in(words, text.strings(kind))) for kind in (_PRESENT, _ABSENT))
    # Only the sign matters, so it is no matter whether 1.234 has a decimal point.
    numbers = cells.numerals(pc.replace_substring(words, ",", ".") if decimal_comma else words, decimal_comma=False)
    return np.select([are_present, are_absent], [1.0, 0.0], cells.floats(numbers))
