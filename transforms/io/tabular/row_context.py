"""What a row says beside its key and its items: its segment, its amount, and its item's label."""

import datetime
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import bins, cells
from transforms.io.tabular.layouts import RowItems
from transforms.io.tabular.rows import Rows
from transforms.kernels.grouping import distinct_pairs
from transforms.kernels.tree_sums import MOST_AMOUNT


class Coded(NamedTuple):
    """A text for each row. Two codes may have one text."""

    codes: np.ndarray
    texts: pa.Array


def segments_of(rows: Rows, options: LayoutOptions) -> Coded | None:
    """A segment of several parts is a JSON list, with the period last."""
    parts = [Coded(*cells.distinct(rows.single_values(rows.position(name)))) for name in options.segment_column]
    if options.period_column:
        parts.append(_periods(rows, rows.position(options.period_column), options))
    if len(parts) < 2:
        return parts[0] if parts else None
    codes, texts = parts[0].codes, text.json_strings(parts[0].texts)
    for part in parts[1:]:
        codes, earlier, own = distinct_pairs(codes, part.codes)
        texts = pc.binary_join_element_wise(texts.take(earlier), text.json_strings(part.texts).take(own), ", ")
    return Coded(codes, pc.binary_join_element_wise("[", texts, "]", ""))


def _periods(rows: Rows, position: int, options: LayoutOptions) -> Coded:
    codes, texts = cells.distinct(rows.single_values(position))
    days = cells.moments(texts, options.date_format).astype("datetime64[D]")
    is_unread = np.isnat(days) & cells.flags(pc.not_equal(texts, ""))
    if is_unread.any() and is_unread[codes].any():
        form = quoted(options.date_format) if options.date_format else "2024-01-31"
        complaint = (
            f"but --period needs a date in the form {form}. Say how dates are written with --date_format, such as "
            '"%d/%m/%Y %H:%M", or take the cells as they are with --segment_column.'
        )
        rows.refuse_cell(is_unread[codes].argmax(), position, complaint)
    distinct, places = np.unique(days, return_inverse=True)
    names = text.strings([_period_of(day, options.period) if day else "" for day in distinct.tolist()])
    return Coded(places.astype(np.int32)[codes], names)


def _period_of(day: datetime.date, period: str | None) -> str:
    if period == "week":
        return "{:04}-W{:02}".format(*day.isocalendar())
    if period == "quarter":
        return f"{day.year:04}-Q{(day.month + 2) // 3}"
    return day.isoformat()[: {"year": 4, "month": 7}.get(period or "")]


def amounts_of(found: RowItems, options: LayoutOptions) -> np.ndarray | None:
    """The product of each row's `value_column`s. An empty cell makes it 0."""
    if not options.value_column:
        return None
    rows = _with_one_item(found, "--value_column")
    numbers = [
        bins.numbers_in(rows, at, options.missing_texts, "--value_column")
        for at in map(rows.position, options.value_column)
    ]
    amounts = np.nan_to_num(np.prod(numbers, axis=0), posinf=np.inf, neginf=np.inf)
    if (is_huge := np.abs(amounts) > MOST_AMOUNT).any():
        rows.refuse(is_huge.argmax(), f"its amount is above {MOST_AMOUNT:.0e}. Check --value_column, or scale it down.")
    return amounts


def label_counts(found: RowItems, column: str) -> Iterator[tuple[str, str, int]]:
    """Each item and label that a row has, and how many rows have them."""
    rows = _with_one_item(found, "--label_column")
    codes, labels = cells.distinct(rows.single_values(rows.position(column)))
    pairs, items, codes = distinct_pairs(found.codes, codes)
    texts = found.names.take(items).to_pylist(), labels.take(codes).to_pylist()
    return (entry for entry in zip(*texts, np.bincount(pairs).tolist(), strict=True) if all(entry))


def _with_one_item(found: RowItems, option: str) -> Rows:
    if found.lengths is not None:
        found.rows.refuse(None, f"{option} needs one item in each row, but --item_column holds lists. Drop it.")
    return found.rows
