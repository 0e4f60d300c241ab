"""Each sign takes a sample, and gives the row that shows it, or None. Ordinary baskets must show none."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.io.misreads.samples import Row, Sample
from transforms.io.tabular.headers import header_row

_FLAG = re.compile(r"true|false|yes|no|[tfyn01]|[01]\.0", re.IGNORECASE)
_FIGURE = re.compile(r"[+-]?\d[\d.,:/ T-]*")
_KEY_WORDS = "order|basket|cart|transaction|trans|invoice|bill|receipt|customer|user|session"
_KEY_NAME = re.compile(rf"(.*[ _.-])?(t?id|no|number|index|({_KEY_WORDS})[ _.-]?(id|no|nr)?)", re.IGNORECASE)
_COLUMN_NAME = re.compile(
    rf"({_KEY_WORDS}|item|itemset|product|value)s?[ _.-]?(id|no|nr|number|name|code|list|\(s\))?|t?id|sku",
    re.IGNORECASE,
)
_NUMBERED_NAME = re.compile(r"(\D*)(\d{1,6})")
_TOTAL = re.compile(
    r"((grand|row|sub)[ _-]?)?(totals?|totale|sum|summe|gesamt(ergebnis)?|all)( général)?:?", re.IGNORECASE
)
_CODE = re.compile(r"\S*[^\W_]\S*")
_TITLE_WORDS = re.compile(
    r"^#|^```|:$|\b(report|export(ed)?|generated|created|printed|source|sales|data|baskets|transactions|(19|20)\d\d)\b",
    re.IGNORECASE,
)
_PADDINGS = {"NA", "N/A", "n/a", "#N/A", "<NA>", "nan", "NaN", "None", "null", "NULL", "\\N", "?", "-", "0"}
_PRINTED_LIST = re.compile(r"""(frozenset\()?[\[{(]\s*(['"].*['"],?|[^,]+(,[^,]+)+)\s*[\]})]\)?""", re.DOTALL)
_MOST_TITLE_ROWS, _MOST_TITLE_CELLS = 6, 2
_A_FEW_ROWS, _SEVERAL_ROWS, _ENOUGH_ROWS = 3, 12, 20


class Finding(NamedTuple):
    """The row to show, the value of the option that settles it, and the column or text to name."""

    row: Row
    argument: str = ""
    name: str = ""


def are_clock_times(start: str) -> bool:
    """A basket that ends in 09:30:00 has the two colons of a line of utilities."""
    return bool(re.search(r"\b\d\d?:\d\d:\d\d\s*$", start)) and not re.search(r"^\d+:(\d+):\1\s*$", start, re.MULTILINE)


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
    return Finding(first) if first and not all(map(_FIGURE.fullmatch, first.cells)) else None


def _is_even(rows: Sequence[Row]) -> bool:
    width = len(rows[0].cells)
    return width > 1 and sum(len(row.cells) == width for row in rows) >= 0.9 * len(rows)


def _are_mostly_flags(cells: Counter[str]) -> bool:
    return 2 * sum(count for cell, count in cells.items() if _FLAG.fullmatch(cell)) > cells.total()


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
        Finding(rows[0]) if names and _is_even(rows) and names.isdisjoint(cells) and _are_mostly_flags(cells) else None
    )


def flags_without_header(sample: Sample) -> Finding | None:
    """No basket lists an item twice, as a row of three flags must."""
    rows = sample.rows
    if sample.options.layout == "baskets" or len(rows) < 2 or len(rows[0].cells) < 3 or not _is_even(rows):
        return None
    repeats = any(len({*row.filled[1:]}) < len(row.filled[1:]) or len({*row.filled}) < len(row.filled) for row in rows)
    # The first column may hold ids.
    is_flags = all(map(_FLAG.fullmatch, {cell for row in rows for cell in row.cells[1:] if cell}))
    is_header = sample.options.layout and len({*rows[0].cells}) == len(rows[0].cells)
    return Finding(rows[0]) if is_flags and repeats and not is_header else None


def title(sample: Sample) -> Finding | None:
    """A few rows of prose at the top, whose cells do not recur below."""
    if sample.header_is_settled:
        return None
    for count in range(min(_MOST_TITLE_ROWS, len(sample.rows) - 2), 0, -1):
        top, body = sample.rows[:count], sample.rows[count:]
        if all(_is_title_row(row, sample) for row in top) and _stand_apart(top, body, sample):
            return Finding(top[0], str(int(str(body[0].number)) - 1))
    return None


def _is_title_row(row: Row, sample: Sample) -> bool:
    return sample.split_at_blanks or len(row.filled) <= _MOST_TITLE_CELLS


def _stand_apart(top: list[Row], body: list[Row], sample: Sample) -> bool:
    cells = {cell for row in body for cell in row.filled}
    words = [[cell for cell in row.filled if not _FIGURE.fullmatch(cell)] for row in top]
    if not all(words) or not cells.isdisjoint(itertools.chain(*words)) or not all(map(_is_prose, top[:1])):
        return False
    if len(body) >= _A_FEW_ROWS and all(map(_FIGURE.fullmatch, cells)):
        return sample.split_at_blanks or all(map(_is_prose, top))
    steps = np.diff([int(str(row.number)) for row in (top[-1], *body)])
    has_gap = steps[0] > 1 and (steps[1:] == 1).mean() > 0.8
    sounds_like_title = [bool(_TITLE_WORDS.search(" ".join(row.filled))) for row in (*top, *body)]
    if 20 * sum(sounds_like_title[len(top) :]) > len(body):
        return has_gap and not sample.split_at_blanks and len(top) == 1
    if has_gap:
        return any(sounds_like_title[: len(top)]) or (len(top) == 1 and not sample.split_at_blanks)
    return all(sounds_like_title[: len(top)])


def _is_prose(row: Row) -> bool:
    return " " in " ".join(row.filled) or bool(_TITLE_WORDS.search(row.filled[0]))


def _count_up(names: Sequence[str]) -> bool:
    """As `V1`, `V2`, `V3` do, from 0 or 1."""
    parts = [found.groups() for found in map(_NUMBERED_NAME.fullmatch, names) if found]
    numbers = [int(number) for _, number in parts]
    is_run = len(parts) == len(names) > 1 and numbers == [*range(numbers[0], numbers[0] + len(numbers))]
    return is_run and numbers[0] < 2 and len({stem for stem, _ in parts}) == 1


def header_of_items(sample: Sample) -> Finding | None:
    if sample.header_is_settled or len(sample.rows) < 2:
        return None
    first, body, cells = sample.rows[0], sample.rows[1:], sample.cells_below_first
    numbered = [name for name in first.filled if not _COLUMN_NAME.fullmatch(name)]
    if not numbered:
        # Two such names, as in order,product, head a long table.
        return Finding(first) if cells.keys().isdisjoint(first.filled) and not table(sample) else None
    if not _count_up(numbered) or (sample.split_at_blanks and not all(map(_FIGURE.fullmatch, cells))):
        return None
    stem = numbered[0].rstrip("0123456789")
    alike = sum(count for cell, count in cells.items() if cell.rstrip("0123456789") == stem)
    if 2 * alike < cells.total():
        return Finding(first)
    # The items are numbered too. Only the padding that a program writes under its header tells the two apart.
    is_padded = all(len(row.cells) == len(first.cells) for row in body) and sum(not row.cells[-1] for row in body) > 1
    return Finding(first) if is_padded and numbered[0] == "0" and len(numbered) > _A_FEW_ROWS else None


def padding(sample: Sample) -> Finding | None:
    """Rows of one length, in which a word for no value stands only at the end."""
    rows = sample.rows
    if sample.options.has_item_columns or "" in sample.options.missing or not rows or not _is_even(rows):
        return None
    for word in sorted(_PADDINGS.intersection(row.cells[-1] for row in rows)):
        padded = [row for row in rows if word in row.cells]
        if all({*row.cells[row.cells.index(word) :]} == {word} for row in padded):
            twice = [row for row in padded if row.cells.count(word) > 1]
            is_full = all(all(row.cells) for row in rows)
            if twice or (is_full and word != "0" and len(padded) > 1 and len(rows) >= _SEVERAL_ROWS):
                return Finding((twice or padded)[0], word, word)
    return None


def table(sample: Sample) -> Finding | None:
    """The columns of baskets mean nothing, but those of a table each hold one kind of thing."""
    if not (rows := _table_rows(sample)):
        return None
    first, *body = (row.cells for row in rows)
    names = rows[0].filled
    is_named = (
        len(names) > 1 and all(map(_COLUMN_NAME.fullmatch, names)) and sample.cells_below_first.keys().isdisjoint(names)
    )
    return Finding(rows[0]) if is_named or (_is_even(rows) and _has_columns(first, body)) else None


def _has_columns(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether `first` heads columns that each hold one kind of thing, or the rows are order lines with no header."""
    columns = [
        Counter(row[place] for row in body if row[place : place + 1] and row[place]) for place in range(len(first))
    ]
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


def lists_in_cells(sample: Sample) -> Finding | None:
    if sample.options.item_separator or sample.options.has_item_columns:
        return None
    rows = [row for row in sample.rows if row.filled]
    printed = [row for row in rows if _PRINTED_LIST.fullmatch(", ".join(row.filled))]
    if 2 * len(printed) > len(rows) and all(len(row.filled) == 1 for row in printed):
        return Finding(printed[0], "list")
    if not rows or any(len(row.filled) > 1 for row in rows):
        return None
    keys = {tuple(row.labels.values()) for row in rows}
    stand_alone = not sample.options.basket_column or len(keys) >= 0.9 * len(rows)
    for mark in "|;,\t\n" + " " * stand_alone:
        lists = {row.filled[0]: [part.strip() for part in row.filled[0].split(mark)] for row in rows}
        holders = [row for row in rows if mark in row.filled[0]]
        if 3 * len(holders) >= len(rows) and _are_lists(lists, mark, stand_alone, sample):
            return Finding(holders[0], {"\t": "tab", "\n": "\\n", " ": "space"}.get(mark, mark))
    return None


def _are_lists(lists: dict[str, list[str]], mark: str, stand_alone: bool, sample: Sample) -> bool:
    """What starts one list comes later in another. That is rare for the parts of names such as `nuts, salted`."""
    parts = [part for own in lists.values() for part in own]
    if mark == " " and sample.options.basket_column and not all(re.search(r"\d", part) for part in parts):
        return False
    heads, later = {own[0] for own in lists.values()}, {part for own in lists.values() for part in own[1:]}
    moved = len(heads & later)
    if not stand_alone:
        return moved >= _A_FEW_ROWS and 2 * moved >= len(heads)
    is_tight = mark != " " and not any(f"{mark} " in cell for cell in lists)
    is_decimal = mark == "," and all(re.fullmatch(r"[^,]*\d,\d[^,]*|[^,]*", cell) for cell in lists)
    lengths, recur = {*map(len, lists.values())}, len({*parts}) < len(parts)
    if is_tight and not is_decimal and (len(lengths) > 2 or (len(lengths) > 1 and recur and not _is_tree(lists))):
        return not _is_tree(lists) or len(heads) == len(lists)
    return (moved > 0 and 3 * moved >= len(heads)) or (mark != " " and len(lengths) > 5)


def _is_tree(lists: dict[str, list[str]]) -> bool:
    """In paths such as `Food|Dairy|Milk`, a part always follows the same one."""
    links = {link for own in lists.values() for link in itertools.pairwise(["", *own])}
    return len(links) == len({part for _, part in links})


def totals_below_baskets(sample: Sample) -> Finding | None:
    if (last := sample.last) is None or sample.options.where:
        return None
    label, *others = last.filled
    is_new = not any(label in row.cells for row in sample.rows if row.filled != last.filled)
    is_total = _TOTAL.fullmatch(label) and others and all(map(_FIGURE.fullmatch, others))
    return Finding(last, f"{last.cells.index(label) + 1}!={label}") if is_new and is_total else None


def _is_remark(row: Row, column: str, others: Sequence[Row]) -> bool:
    """Whether a row has no item, and words or a mere dash where the others have a code."""
    label = row.labels[column]
    are_codes = len(others) > 1 and all(_CODE.fullmatch(other.labels[column]) for other in others if other.filled)
    return (
        bool(label)
        and are_codes
        and not row.filled
        and not _CODE.fullmatch(label)
        and any(other.filled for other in others)
    )


def remark_below_header(sample: Sample) -> Finding | None:
    first, *others = sample.rows
    name = next((name for name in first.labels if _is_remark(first, name, others)), None)
    return None if name is None else Finding(first, f"{name}!={first.labels[name]}")


def header_below_title(sample: Sample) -> Finding | None:
    """Under `--header` with no column named, a title would be taken for the header, and the header for a basket."""
    options, taken = sample.options, [*filter(None, sample.names)]
    if (
        options.shape != "baskets"
        or options.named_columns
        or not sample.header_is_settled
        or len(taken) > _MOST_TITLE_CELLS
    ):
        return None
    cells = Counter(cell for row in sample.rows for cell in row.filled)
    for row in sample.rows[:_MOST_TITLE_ROWS]:
        others = [name for name in row.filled if not _COLUMN_NAME.fullmatch(name)]
        is_new = row.filled and all(cells[name] == 1 for name in row.filled)
        stem = others[0].rstrip("0123456789") if others else None
        is_apart = sum(cell.rstrip("0123456789") == stem for cell in cells) == len(others)
        if is_new and is_apart and (not others or _count_up(others)):
            return Finding(row, str(int(str(row.number)) - 1))
    return None


def totals_below_table(sample: Sample) -> Finding | None:
    if (last := sample.last) is None:
        return None
    above, shape = sample.above_last, sample.options.shape
    has_only_figures = all(_FIGURE.fullmatch(cell) or _TOTAL.fullmatch(cell) for cell in last.filled)
    for name, label in last.labels.items() if has_only_figures else ():
        others = [row.labels[name] for row in above]
        if label not in others and (_TOTAL.fullmatch(label) or _is_remark(last, name, above)):
            return Finding(last, f"{name}!={label}")
    label, name = last.cells[0], sample.names[0]
    is_alone = len(last.filled) > 1 or (shape == "categorical" and len(sample.names) > 1)
    if has_only_figures and is_alone and _TOTAL.fullmatch(label) and all(row.cells[0] != label for row in above):
        return Finding(last, f"{name}!={label}")
    if shape == "onehot" and len(above) >= _A_FEW_ROWS:
        amounts, sums = sample.amounts(above), sample.amounts([last])[0]
        is_larger = sums > amounts.max(axis=0)
        if (sums >= amounts.sum(axis=0)).all() and is_larger.sum() > 1:
            return Finding(last, f"{sample.names[sums.argmax()]}!={last.cells[sums.argmax()]}")
    return None


def flags_as_items(sample: Sample) -> Finding | None:
    if sample.options.layout or sample.options.has_item_columns or len(sample.names) < _A_FEW_ROWS:
        return None
    repeating = [row for row in sample.rows if len({*row.filled}) < len(row.filled)]
    is_flags = repeating and all(map(_FLAG.fullmatch, {cell for row in sample.rows for cell in row.cells[1:] if cell}))
    return Finding(repeating[0]) if is_flags else None


def column_of_totals(sample: Sample) -> Finding | None:
    """In each row, it holds the sum of the other one-hot cells, or the number of the other items."""
    rows, shape = sample.rows, sample.options.shape
    if len(sample.names) < 2 or sample.options.item_column or shape == "categorical" or len(rows) < 2:
        return None
    if shape == "onehot":
        amounts = sample.amounts(rows)
        is_sum = (2 * amounts == amounts.sum(axis=1, keepdims=True)).all(axis=0) & (len(sample.names) > 2)
        is_count = (amounts == (amounts > 0).sum(axis=1, keepdims=True) - 1).all(axis=0) & (len(rows) >= _SEVERAL_ROWS)
        is_named = np.array([bool(_TOTAL.fullmatch(name)) for name in sample.names])
        is_largest = (amounts == amounts.max(axis=1, keepdims=True)).all(axis=0) & (len(rows) >= _A_FEW_ROWS)
        found = np.flatnonzero((is_sum | is_count | (is_named & is_largest)) & (amounts.max(axis=0) > 1)).tolist()
    else:
        counts = [str(len(row.filled) - 1) for row in rows]
        found = [
            at for at in (0, len(sample.names) - 1) if [row.cells[at] for row in rows] == counts and len({*counts}) > 1
        ]
    return Finding(rows[0], sample.names[found[0]], sample.names[found[0]]) if found else None


def column_of_ids(sample: Sample) -> Finding | None:
    rows, shape = sample.rows, sample.options.shape
    if shape == "onehot":
        amounts = np.sort(sample.amounts(rows), axis=0)
        differ = (np.diff(amounts, axis=0) > 0).all(axis=0) & (amounts % 1 == 0).all(axis=0) & (amounts[-1] > 1)
        names = [sample.names[at] for at in np.flatnonzero(differ).tolist()]
        found = [name for name in names if len(rows) >= (_A_FEW_ROWS if _KEY_NAME.fullmatch(name) else _SEVERAL_ROWS)]
    elif shape == "baskets" and not sample.options.item_column and len(sample.names) > 1:
        found = [name for name in sample.names[:1] if _KEY_NAME.fullmatch(name) and not _count_up(sample.names[:2])]
    else:
        found = []
    return Finding(rows[0], found[0], found[0]) if found else None
