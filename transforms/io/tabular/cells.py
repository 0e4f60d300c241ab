"""Columns of any type, read as text."""

import contextlib
import datetime
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import is_basket
from transforms.errors import UserError
from transforms.kernels.dictionary import Dictionary

# Midnight, and a fraction of no seconds, are left out of a time's text.
_ZERO_TIME = r"( 00:00:00)?(\.0+)?$"
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,9})?$"
_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_CURRENCY_SIGN = r"^([+-]?)\p{Sc}[ \x{a0}\x{202f}]?|[ \x{a0}\x{202f}]?\p{Sc}$"
_ISO_DATE = r"^(?P<moment>\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)\d{0,3}(?:Z|[+-]\d\d:?\d\d)?$"


def cell_text(value: Any) -> str:
    """The check of an option that gives a cell's text."""
    return text.cleaned(text.strings([text.text_of(value)]))[0].as_py()


def date_format(value: Any) -> str:
    """The option's check: the format must read back the day that it writes."""
    day = datetime.datetime(2024, 1, 31, tzinfo=datetime.UTC)
    if (read := _parsed_date(day.strftime(str(value)), str(value))) is None or (read.year, read.month) != (2024, 1):
        raise ValueError('a strptime format with a year and a month, such as "%d/%m/%Y" or "%m/%d/%Y %H:%M"')
    return str(value)


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string(), pa.string_view())


def is_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType | pa.ListViewType)


def is_nested(kind: pa.DataType) -> bool:
    return pa.types.is_nested(kind.value_type if pa.types.is_dictionary(kind) else kind)


def workable_type(kind: pa.DataType) -> pa.DataType:
    """Many of Arrow's functions take neither half floats nor string views, which are Polars' kind of text."""
    if kind == pa.float16():
        return pa.float32()
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, workable_type(kind.value_type), kind.ordered)
    if is_list(kind) and (values := workable_type(kind.value_type)) != kind.value_type:
        return pa.large_list(values)
    return pa.large_string() if kind == pa.string_view() else kind


def as_text(column: pa.Array) -> pa.Array:
    """Not yet cleaned. A missing value is empty, and a whole number has no fraction."""
    kind = column.type
    if pa.types.is_dictionary(kind):
        is_slice = len(column.dictionary) > len(column)
        column = as_text(column.dictionary_decode()) if is_slice else as_text(column.dictionary).take(column.indices)
    elif pa.types.is_floating(kind):
        column = column.cast(pa.float32()) if kind == pa.float16() else column
        is_whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**63))
        wholes = pc.if_else(is_whole, column, None).cast(pa.int64()).cast(pa.string())
        column = pc.coalesce(wholes, pc.if_else(pc.or_(is_whole, pc.is_nan(column)), None, column).cast(pa.string()))
    elif pa.types.is_timestamp(kind):
        clock_times = pc.local_timestamp(column) if kind.tz else column
        column = pc.replace_substring_regex(clock_times.cast(pa.string()), _ZERO_TIME, "", max_replacements=1)
    elif pa.types.is_boolean(kind):
        column = pc.if_else(column, "True", "False")
    elif pa.types.is_decimal(kind):
        column = pc.replace_substring_regex(column.cast(pa.string()), r"\.0+$", "")
    elif isinstance(kind, pa.BaseExtensionType) or pa.types.is_duration(kind):
        column = text.strings([*map(text.text_of, column.to_pylist())])
    column = column if column.type == pa.string() else column.cast(pa.large_string())
    return column.fill_null("") if column.null_count else column


def distinct(column: pa.Array) -> tuple[np.ndarray, pa.Array]:
    """A code for each cell, and the clean text of each code. Two codes may have one text."""
    if is_text(column.type) or pa.types.is_null(column.type):
        spellings = Dictionary()
        codes = spellings.add(*text.from_arrow(as_text(column)).spans)
        return codes, text.cleaned(text.to_arrow(spellings.texts))
    if isinstance(column.type, pa.BaseExtensionType):
        return distinct(as_text(column))
    if pa.types.is_integer(column.type) and len(column) and not column.null_count:
        numbers = column.to_numpy()
        if numbers.min() >= 0 and (most := int(numbers.max())) < len(numbers) // 16:  # Small ids need no hashing.
            return numbers.astype(np.int32), pa.array(np.arange(most + 1)).cast(pa.large_string())
    coded = pc.dictionary_encode(column)
    if len(coded.dictionary) > 2 * len(column) + 1:  # A slice of a column with very many values.
        return distinct(as_text(coded))
    names = pa.concat_arrays([as_text(coded.dictionary).cast(pa.large_string()), text.strings([""])])
    codes = coded.indices.cast(pa.int32())
    return (codes.fill_null(len(names) - 1) if codes.null_count else codes).to_numpy(), text.cleaned(names)


def are_blank(texts: pa.Array, missing: Sequence[str] = ()) -> np.ndarray:
    return flags(pc.equal(without(pc.utf8_trim(texts, text.TRIMMED), missing), ""))


def flags(booleans: pa.Array) -> np.ndarray:
    return booleans.fill_null(False).to_numpy(zero_copy_only=False)


def numerals(texts: pa.Array, decimal_comma: bool) -> pa.Array:
    """Each text as a number with a decimal point, or null if reading it as a number would take a guess.

    A currency sign before or after the number is dropped.
    """
    texts = without_currency(texts)
    point, separator = (",", ".") if decimal_comma else (".", ",")
    if decimal_comma:
        texts = pc.if_else(pc.match_substring_regex(texts, _THOUSANDS), None, texts)
    # 1,234 could be a decimal, so thousands separators are accepted only before a fraction, as in 1,234.5.
    marks = rf"[{separator} \x{{a0}}\x{{202f}}']"
    is_grouped = pc.match_substring_regex(texts, rf"^[+-]?\d{{1,3}}({marks}\d{{3}})+[{point}]\d+$")
    if pc.any(is_grouped).as_py():
        texts = pc.if_else(is_grouped, pc.replace_substring_regex(texts, marks, ""), texts)
    texts = pc.replace_substring(texts, ",", ".") if decimal_comma else texts
    return pc.if_else(pc.match_substring_regex(texts, _NUMBER), texts, None)


def without_currency(texts: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(texts, r"\p{Sc}")).as_py():
        return texts
    return pc.replace_substring_regex(texts, _CURRENCY_SIGN, r"\1", max_replacements=1)


def floats(numbers: pa.Array) -> np.ndarray:
    """NaN stands for null."""
    return numbers.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def moments(texts: pa.Array, date_format: str | None = None) -> np.ndarray:
    """Each text as a time by the clock as written, or NaT. ISO dates, as typed columns give, need no format."""
    if date_format:
        typed = [_parsed_date(one, date_format) for one in texts.to_pylist()]
        found = pa.array(typed, pa.timestamp("us")).to_numpy(zero_copy_only=False)
        # With the day before the month, what does not fit the format would be misread as ISO.
        return found if re.match("%Y.%d", date_format) else np.where(np.isnat(found), moments(texts), found)
    texts = pc.replace_substring(texts, "/", "-")  # With the year first, the order is not in doubt.
    written = pc.struct_field(pc.extract_regex(texts, _ISO_DATE), 0)
    try:
        return written.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:  # Such as the 30th of February.
        return moments(pc.if_else([is_iso_date(one) for one in texts.to_pylist()], texts, "?"))


def _parsed_date(written: str, date_format: str) -> datetime.datetime | None:
    try:
        return datetime.datetime.strptime(written, date_format).replace(tzinfo=None)
    except ValueError, re.error:
        return None


def is_iso_date(value: str) -> bool:
    try:
        datetime.datetime.fromisoformat(value)
    except ValueError:
        return False
    return bool(re.match(_ISO_DATE, value))


def without(names: pa.Array, missing: Sequence[str]) -> pa.Array:
    """Empties the clean names that stand for a missing value."""
    return pc.if_else(pc.is_in(names, text.strings(missing)), "", names) if missing else names


def column_of(values: Sequence[Any], name: str) -> pa.Array:
    """Python values of mixed types as text, or as lists of text."""
    kinds = dict(zip(map(type, values), values, strict=True))
    if kinds.keys() == {type(None)}:
        return pa.nulls(len(values))
    if kinds.keys() == {float} and all(map(float.is_integer, values)):  # As a workbook holds its ids.
        with contextlib.suppress(OverflowError):
            return pa.array([*map(int, values)], pa.int64()).cast(pa.large_string())
    if not any(map(is_basket, kinds.values())):
        return text.strings([value if type(value) is str else _cell_text(value) for value in values])
    if any(not is_basket(value) and text.text_of(value) for value in values):
        raise UserError(f"The column {name} mixes lists with single values. Make each of its cells a list of items.")
    lists = [[*map(_cell_text, value)] if is_basket(value) else None for value in values]
    return pa.array(lists, pa.list_(pa.string()))


def _cell_text(value: Any) -> str:
    spelled = text.text_of(value)
    return re.sub(_ZERO_TIME, "", spelled) if isinstance(value, datetime.datetime) else spelled
