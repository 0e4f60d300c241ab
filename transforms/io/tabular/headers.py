"""What the first rows of a file tell: where its header is, and whether it has one that it should not."""

import re
from collections import Counter
from collections.abc import Sequence

from transforms.errors import UserError
from transforms.io import storage
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular.rows import folded, listed, position_of

SAMPLE_ROWS = 200
Sample = Sequence[Sequence[str]]

_MOST_TITLE_CELLS = 2
_ENOUGH_ROWS = 20
_FLAG = re.compile(r"true|false|yes|no|[tfyn01]|[01]\.0", re.IGNORECASE)
_FIGURE = re.compile(r"[+-]?\d[\d.,:/ T-]*")
_COLUMN_NAME = re.compile(
    r"((order|basket|cart|transaction|trans|invoice|bill|receipt|customer|user|session|item|product)s?"
    r"[ _.-]?(id|no|nr|number|name|code|\(s\))?|t?id|sku|(item|product|column|col|v)[ _.]?\d+)",
    re.IGNORECASE,
)


def usual_width(sample: Sample) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row) for row in sample if any(row))
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def row_with(columns: Sequence[str], sample: Sample) -> int | None:
    wanted = set(folded(columns))
    return next((index for index, row in enumerate(sample) if wanted and wanted <= set(folded(row))), None)


def header_row(sample: Sample, options: LayoutOptions) -> int | None:
    """The first row that has the named columns, or else the first that is neither empty nor a title."""
    if (index := row_with(options.named_columns, sample)) is not None:
        return index
    filled = [(index, sum(map(bool, row))) for index, row in enumerate(sample) if any(row)]
    width = len({position for row in sample for position, cell in enumerate(row) if cell})
    width = min(width, usual_width(sample)[0])
    for index, cells in filled:
        is_title = cells <= _MOST_TITLE_CELLS and (2 * cells < width or (cells == 1 < width and sample[index][0]))
        if not is_title:
            return index
    return filled[0][0] if filled else None


def columns_to_read(names: Sequence[str], options: LayoutOptions, origin: str) -> list[int]:
    named = sorted({position_of(name, names, origin) for name in options.named_columns})
    return named if options.item_column else list(range(len(names)))


def refuse_table_as_baskets(sample: Sample, origin: str) -> None:
    """Baskets have no header, and their columns mean nothing."""
    index = header_row(sample, LayoutOptions())
    rows = [row for row in sample[index or 0 :] if any(row)]
    if len(rows) < 2:
        return
    first, *body = rows
    is_even = len(first) > 1 and sum(len(row) == len(first) for row in body) >= 0.9 * len(body)
    names, cells = {*filter(None, first)}, Counter(cell for row in body for cell in row if cell)
    flag_cells = sum(count for cell, count in cells.items() if _FLAG.fullmatch(cell))
    is_apart = names.isdisjoint(cells)
    if is_even and is_apart and 2 * flag_cells > cells.total():
        looks, remedy = "a one-hot table", "Give --layout onehot"
    elif (is_apart and all(map(_COLUMN_NAME.fullmatch, names))) or (is_even and _has_columns(first, body)):
        looks, remedy = (
            "a table",
            "For one item a row, give --basket_column and --item_column, which need a header. For a column of each "
            "attribute, give --layout categorical or onehot",
        )
    else:
        return
    raise UserError(
        f"{storage.shown(origin)} looks like {looks}, not like one basket a row: it starts with {listed(first)}. "
        f"{remedy}. If every row is a basket, with no header above, give --layout baskets."
    )


def _has_columns(first: Sequence[str], body: Sample) -> bool:
    """Whether `first` heads columns that each hold one kind of thing, or the rows are order lines with no header."""
    columns = [Counter(row[place] for row in body if row[place:] and row[place]) for place in range(len(first))]
    has_figures = [column.total() > 1 and all(map(_FIGURE.fullmatch, column)) for column in columns]
    is_named = 2 * sum(map(bool, first)) > len(first)
    if is_named and all(name not in column for name, column in zip(first, columns, strict=True)):
        is_full = [column.total() == len(body) for column in columns]
        heads_figures = any(
            figures and full and not _FIGURE.fullmatch(name)
            for name, figures, full in zip(first, has_figures, is_full, strict=True)
        )
        repeats = sum(4 * len(column) < column.total() for column in columns)
        share_nothing = sum(map(len, columns)) == len(set().union(*columns)) < sum(map(Counter.total, columns))
        if heads_figures or (len(body) >= _ENOUGH_ROWS and (share_nothing or 2 * repeats >= len(columns))):
            return True
        if sum(bool(_COLUMN_NAME.fullmatch(name)) for name in first) > 1:
            return True
    # With no header: a key that repeats, beside a name.
    is_keyed = has_figures[0] and len(columns[0]) < columns[0].total() == len(body) > 3
    return is_keyed and not any(map(_FIGURE.fullmatch, columns[1])) and columns[1].total() == len(body)
