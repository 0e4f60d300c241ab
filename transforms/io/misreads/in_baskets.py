"""Signs that a file which is read as plain baskets, with no header, holds something else."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from transforms.io.misreads.patterns import (
    A_FEW_ROWS,
    COLUMN_NAME,
    ENOUGH_ROWS,
    FIGURE,
    FLAG,
    MOST_TITLE_CELLS,
    MOST_TITLE_ROWS,
    TOTAL,
    Finding,
    count_up,
    is_even,
)
from transforms.io.misreads.samples import Row, Sample
from transforms.io.tabular.headers import header_row

_TITLE_WORDS = re.compile(
    r"^#|^```|:$|\b(report|export(ed)?|generated|created|printed|source|sales|data|baskets|transactions|(19|20)\d\d)\b",
    re.IGNORECASE,
)


def lists_utilities(line: str) -> bool:
    """As in `3 5:15:5 10`: the items, their total utility, and the utility of each."""
    found = re.fullmatch(r"([\d ]+):(-?\d{1,18}):((?: *-?\d{1,18}\b)+)", line)
    utilities = [*map(int, found[3].split())] if found else []
    return bool(found and len(found[1].split()) == len(utilities) and sum(utilities) == int(found[2]))


def tabs_between_names(sample: Sample) -> Finding | None:
    for row, line in zip(sample.rows, sample.lines, strict=False):
        names = [name.strip() for name in line.strip().split("\t")]
        if len(names) > 1 and any(" " in name for name in names):
            return Finding(row._replace(cells=names))
    has_tabs = any("\t" in line.strip() for line in sample.lines)
    spaced = (
        row for row, line in zip(sample.rows, sample.lines, strict=False) if " " in line.strip() and "\t" not in line
    )
    first = next(spaced, None) if has_tabs else None
    return Finding(first) if first and not all(map(FIGURE.fullmatch, first.cells)) else None


def _are_mostly_flags(cells: Counter[str]) -> bool:
    return 2 * sum(count for cell, count in cells.items() if FLAG.fullmatch(cell)) > cells.total()


def _table_rows(sample: Sample) -> list[Row]:
    """From the first row that is no title. There are none if the user has said that the rows are baskets."""
    if (
        sample.options.layout
        or sample.header_is_settled
        or (sample.split_at_blanks and "\t" not in "".join(sample.lines))
    ):
        return []
    start = header_row([row.cells for row in sample.rows]) or 0
    return sample.rows[start:] if len(sample.rows) > start + 1 else []


def flags_under_header(sample: Sample) -> Finding | None:
    rows = _table_rows(sample)
    cells = Counter(cell for row in rows[1:] for cell in row.filled)
    names = {*rows[0].filled} - {"0", "1"} if rows else set()
    return (
        Finding(rows[0]) if names and is_even(rows) and names.isdisjoint(cells) and _are_mostly_flags(cells) else None
    )


def flags_without_header(sample: Sample) -> Finding | None:
    """No basket lists an item twice, as a row of three flags must."""
    rows = sample.rows
    if sample.options.layout == "baskets" or len(rows) < 2 or len(rows[0].cells) < 3 or not is_even(rows):
        return None
    repeats = any(len({*row.filled[1:]}) < len(row.filled[1:]) or len({*row.filled}) < len(row.filled) for row in rows)
    # The first column may hold ids.
    is_flags = all(map(FLAG.fullmatch, {cell for row in rows for cell in row.cells[1:] if cell}))
    is_header = sample.options.layout and len({*rows[0].cells}) == len(rows[0].cells)
    return Finding(rows[0]) if is_flags and repeats and not is_header else None


def title(sample: Sample) -> Finding | None:
    """A few rows of prose at the top, whose cells do not recur below."""
    if sample.header_is_settled:
        return None
    for count in range(min(MOST_TITLE_ROWS, len(sample.rows) - 2), 0, -1):
        top, body = sample.rows[:count], sample.rows[count:]
        if all(_is_title_row(row, sample) for row in top) and _stand_apart(top, body, sample):
            return Finding(top[0], str(body[0].place - 1))
    return None


def _is_title_row(row: Row, sample: Sample) -> bool:
    return sample.split_at_blanks or len(row.filled) <= MOST_TITLE_CELLS


def _stand_apart(top: list[Row], body: list[Row], sample: Sample) -> bool:
    """Whether the top rows are words above numbers, or are set off by a gap or by words that titles use."""
    cells = {cell for row in body for cell in row.filled}
    words = [[cell for cell in row.filled if not FIGURE.fullmatch(cell)] for row in top]
    if not all(words) or not cells.isdisjoint(itertools.chain(*words)) or not all(map(_is_prose, top[:1])):
        return False
    if len(body) >= A_FEW_ROWS and all(map(FIGURE.fullmatch, cells)):
        return sample.split_at_blanks or all(map(_is_prose, top))
    steps = np.diff([row.place for row in (top[-1], *body)])
    has_gap = steps[0] > 1 and (steps[1:] == 1).mean() > 0.8
    sounds_like_title = [bool(_TITLE_WORDS.search(" ".join(row.filled))) for row in (*top, *body)]
    if 20 * sum(sounds_like_title[len(top) :]) > len(body):
        return has_gap and not sample.split_at_blanks and len(top) == 1
    if has_gap:
        return any(sounds_like_title[: len(top)]) or (len(top) == 1 and not sample.split_at_blanks)
    return all(sounds_like_title[: len(top)])


def _is_prose(row: Row) -> bool:
    return " " in " ".join(row.filled) or bool(_TITLE_WORDS.search(row.filled[0]))


def header_of_items(sample: Sample) -> Finding | None:
    if sample.header_is_settled or len(sample.rows) < 2:
        return None
    first, body, cells = sample.rows[0], sample.rows[1:], sample.cells_below_first
    numbered = [name for name in first.filled if not COLUMN_NAME.fullmatch(name)]
    if not numbered:
        # Two such names, as in order,product, head a long table.
        return Finding(first) if cells.keys().isdisjoint(first.filled) and not table(sample) else None
    if not count_up(numbered) or (sample.split_at_blanks and not all(map(FIGURE.fullmatch, cells))):
        return None
    stem = numbered[0].rstrip("0123456789")
    alike = sum(count for cell, count in cells.items() if cell.rstrip("0123456789") == stem)
    if 2 * alike < cells.total():
        return Finding(first)
    # The items are numbered too. Only the padding that a program writes under its header tells the two apart.
    is_padded = all(len(row.cells) == len(first.cells) for row in body) and sum(not row.cells[-1] for row in body) > 1
    return Finding(first) if is_padded and numbered[0] == "0" and len(numbered) > A_FEW_ROWS else None


def table(sample: Sample) -> Finding | None:
    """The columns of baskets mean nothing, but those of a table each hold one kind of thing."""
    if not (rows := _table_rows(sample)):
        return None
    first, *body = (row.cells for row in rows)
    names = rows[0].filled
    is_named = (
        len(names) > 1 and all(map(COLUMN_NAME.fullmatch, names)) and sample.cells_below_first.keys().isdisjoint(names)
    )
    return Finding(rows[0]) if is_named or (is_even(rows) and _has_columns(first, body)) else None


def _has_columns(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether `first` heads columns that each hold one kind of thing, or the rows are order lines with no header."""
    columns = [
        Counter(row[place] for row in body if row[place : place + 1] and row[place]) for place in range(len(first))
    ]
    has_figures = [column.total() > 1 and all(map(FIGURE.fullmatch, column)) for column in columns]
    is_named = 2 * sum(map(bool, first)) > len(first)
    if is_named and all(name not in column for name, column in zip(first, columns, strict=True)):
        is_full = [column.total() == len(body) for column in columns]
        heads_figures = any(
            figures and full and not FIGURE.fullmatch(name)
            for name, figures, full in zip(first, has_figures, is_full, strict=True)
        )
        repeats = sum(4 * len(column) < column.total() for column in columns)
        share_nothing = sum(map(len, columns)) == len(set().union(*columns)) < sum(map(Counter.total, columns))
        if heads_figures or (len(body) >= ENOUGH_ROWS and (share_nothing or 2 * repeats >= len(columns))):
            return True
        if sum(bool(COLUMN_NAME.fullmatch(name)) for name in first) > 1:
            return True
    # With no header: a key that repeats, beside a name.
    is_keyed = has_figures[0] and len(columns[0]) < columns[0].total() == len(body) > 3
    return is_keyed and not any(map(FIGURE.fullmatch, columns[1])) and columns[1].total() == len(body)


def totals_below_baskets(sample: Sample) -> Finding | None:
    if (last := sample.last) is None or sample.options.where:
        return None
    label, *others = last.filled
    is_new = not any(label in row.cells for row in sample.rows if row.filled != last.filled)
    is_total = TOTAL.fullmatch(label) and others and all(map(FIGURE.fullmatch, others))
    return Finding(last, f"{last.cells.index(label) + 1}!={label}") if is_new and is_total else None
