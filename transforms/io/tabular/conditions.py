"""The tests of `--where`. They are parsed, and never evaluated as code."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.io.tabular import cells
from transforms.io.tabular.rows import Rows

_COMPARISONS = {
    "<=": operator.le,
    ">=": operator.ge,
    "!=": operator.ne,
    "==": operator.eq,
    "=": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
}
_TEST = re.compile(rf"(.*?)({'|'.join(_COMPARISONS)})(.*)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_LIKE_A_NUMBER = r"^[+-]?\d+([.,]\d{3})*[.,]\d+$"
_ISO_DATE = r"^(?P<moment>\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?)\d{0,3}(?:Z|[+-]\d\d:?\d\d)?$"
_DAY_LENGTH = len("2024-01-31")


def condition(value: Any) -> str:
    """The option's check."""
    Condition.parse(str(value))
    return str(value)


@dataclass(frozen=True)
class Condition:
    column: str
    sign: str
    value: str
    is_number: bool

    @classmethod
    def parse(cls, test: str) -> Self:
        column, sign, value = found.groups() if (found := _TEST.fullmatch(test)) else ("", "", "")
        column, value = text.cleaned(text.strings([column, value])).to_pylist()
        if not column or value.startswith(("<", ">")):
            raise ValueError('a column, one of = != < <= > >=, and a value, such as "Quantity>0"')
        is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        parsed = cls(column, sign, value[1:-1] if is_quoted else value, bool(_NUMBER.fullmatch(value)))
        if parsed.is_ordering and not parsed.is_number and not _is_date(parsed.value):
            raise ValueError(f"a test in which {sign} is followed by a number or a date such as 2024-01-31")
        return parsed

    @property
    def is_ordering(self) -> bool:
        return self.sign[0] in "<>"

    def passes(self, rows: Rows) -> np.ndarray:
        """Each distinct cell is tested once."""
        position = rows.position(self.column)
        column = rows.single_values(position)
        codes, texts = cells.distinct(column)
        if self.is_number:
            passes, unread = self._by_number(texts, rows.decimal_comma)
        elif self.is_ordering:
            passes, unread = self._by_date(texts)
        else:
            value = self.value.title() if pa.types.is_boolean(column.type) else self.value
            return _COMPARISONS[self.sign](cells.flags(pc.equal(texts, value)), True)[codes]
        unread &= cells.flags(pc.not_equal(texts, ""))
        if unread.any() and unread[codes].any():
            form = "a number such as 1234.5" if self.is_number else "a date such as 2024-01-31"
            test = quoted(f"{self.column}{self.sign}{self.value}")
            advice = "Write the column in that form, or drop such rows with an earlier --where."
            rows.refuse_cell(unread[codes].argmax(), position, f"but --where {test} needs {form}. {advice}")
        return passes[codes]

    def _by_number(self, texts: pa.Array, decimal_comma: bool) -> tuple[np.ndarray, np.ndarray]:
        compare, numerals = _COMPARISONS[self.sign], cells.numerals(texts, decimal_comma)
        numbers = cells.floats(numerals)
        passes, unread = compare(numbers, float(self.value)), np.isnan(numbers)
        # Floats cannot tell long ids apart.
        for tie in np.flatnonzero(numbers == float(self.value)):
            passes[tie] = compare(Decimal(numerals[tie].as_py()), Decimal(self.value))
        if not self.is_ordering:
            unread &= cells.flags(pc.match_substring_regex(texts, _LIKE_A_NUMBER))
        return passes, unread

    def _by_date(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """By the clock as written. A bare day stands for all of that day."""
        texts = pc.replace_substring(texts, "/", "-")  # With the year first, the order is not in doubt.
        written = pc.struct_field(pc.extract_regex(texts, _ISO_DATE), 0)
        try:
            moments = written.cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
        except pa.ArrowInvalid:  # Such as the 30th of February.
            return self._by_date(pc.if_else([not one or _is_date(one) for one in texts.to_pylist()], texts, "?"))
        if len(self.value) == _DAY_LENGTH:
            moments = moments.astype("datetime64[D]")
        bound = np.datetime64(datetime.fromisoformat(self.value).replace(tzinfo=None))
        return _COMPARISONS[self.sign](moments, bound), np.isnat(moments)


def _is_date(value: str) -> bool:
    try:
        datetime.fromisoformat(value)
    except ValueError:
        return False
    return bool(re.match(_ISO_DATE, value))
