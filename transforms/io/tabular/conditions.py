"""The tests of `--where`. They are parsed, and never evaluated as code."""

import operator
import re
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.io.tabular import cells
from transforms.io.tabular.rows import Rows

_ORDERINGS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_COMPARISON = re.compile(r"(.*?)(<=|>=|!=|==|=|<|>)(.*)", re.DOTALL)
_MEMBERSHIP = re.compile(r"(.+?)\s+(not\s+)?in\s+(?!(?:not\s+)?in\s)(.+)", re.DOTALL | re.IGNORECASE)
_MEMBER = re.compile(r"""\s*("[^"]*"|'[^']*'|[^,]*?)\s*,""", re.DOTALL)
_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'""")
_NUMBER = re.compile(r"[+-]?((0|[1-9]\d*)(\.\d+)?|\.\d+)([eE][+-]?\d{1,3})?", re.ASCII)
_LIKE_A_NUMBER = r"^[+-]?\d+([.,]\d{3})*[.,]\d+$"
_DAY_LENGTH = len("2024-01-31")


def condition(value: Any) -> str:
    """The option's check."""
    Condition.parse(str(value))
    return str(value)


class _Values(NamedTuple):
    """What a column is compared with, by the way of comparing."""

    texts: list[str]
    numbers: list[str]
    dates: list[str]

    @classmethod
    def of(cls, written: list[str], with_dates: bool) -> Self:
        values = cls([], [], [])
        for value in text.cleaned(text.strings(written)).to_pylist():
            is_quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
            plain = value[1:-1] if is_quoted else value
            if _NUMBER.fullmatch(number := cells.without_currency(text.strings([value]))[0].as_py()):
                values.numbers.append(number)
            else:
                (values.dates if with_dates and cells.is_iso_date(plain) else values.texts).append(plain)
        return values


@dataclass(frozen=True)
class Condition:
    """A cell passes if `compare` holds for it and one of the `values`, or with `is_negated` for none of them."""

    written: str
    column: str
    compare: Any
    values: _Values
    is_negated: bool
    date_format: str | None

    @classmethod
    def parse(cls, test: str, date_format: str | None = None) -> Self:
        membership = _MEMBERSHIP.fullmatch(test)
        # "Price in EUR>0" is a comparison, so a member that holds such a sign needs quotes.
        if membership and not _COMPARISON.fullmatch(_QUOTED.sub("", test)):
            column, sign, members = membership[1], "!=" if membership[2] else "=", membership[3].strip()
            is_bracketed = members[:1] + members[-1:] in ("()", "[]")
            written = _MEMBER.findall((members[1:-1] if is_bracketed else members) + ",")
        else:
            column, sign, *written = found.groups() if (found := _COMPARISON.fullmatch(test)) else ("", "", "")
        if not (column := cells.cell_text(column)) or written[0].lstrip().startswith(("<", ">")):
            raise ValueError(
                'a column, one of = != < <= > >= in, and a value, such as "Quantity>0" or "Country in France,Spain"'
            )
        values = _Values.of(written, with_dates=sign in _ORDERINGS or bool(date_format))
        if sign in _ORDERINGS and values.texts:
            raise ValueError(f"a test in which {sign} is followed by a number or a date such as 2024-01-31")
        return cls(test, column, _ORDERINGS.get(sign, operator.eq), values, sign == "!=", date_format)

    def passes(self, rows: Rows) -> np.ndarray:
        """Each distinct cell is tested once."""
        position = rows.position(self.column)
        column = rows.single_values(position)
        codes, texts = cells.distinct(column)

        def readable(passes: np.ndarray, unread: np.ndarray, wanted: str) -> np.ndarray:
            unread = unread & ~is_named & cells.flags(pc.not_equal(texts, ""))
            if unread.any() and unread[codes].any():
                complaint = (
                    f"but --where {quoted(self.written)} needs {wanted}, or drop such rows with an earlier --where."
                )
                rows.refuse_cell(unread[codes].argmax(), position, complaint)
            return passes

        words = [*map(str.title, self.values.texts)] if pa.types.is_boolean(column.type) else self.values.texts
        passes = is_named = cells.flags(pc.is_in(texts, text.strings(words)))
        if self.values.numbers:
            wanted = "a number such as 1234.5. Write the column in that form"
            passes = passes | readable(*self._by_number(texts, rows.decimal_comma), wanted)
        if self.values.dates:
            form = quoted(self.date_format) if self.date_format else "2024-01-31"
            wanted = (
                f'a date in the form {form}. Say how dates are written with --date_format, such as "%d/%m/%Y %H:%M"'
            )
            passes = passes | readable(*self._by_date(texts), wanted)
        return (passes != self.is_negated)[codes]

    def _by_number(self, texts: pa.Array, decimal_comma: bool) -> tuple[np.ndarray, np.ndarray]:
        """Which texts pass, and which cannot be read."""
        numerals = cells.numerals(texts, decimal_comma)
        numbers, passes = cells.floats(numerals), np.zeros(len(texts), np.bool_)
        for value in self.values.numbers:
            holds = self.compare(numbers, float(value))
            # Floats cannot tell long ids apart.
            for tie in np.flatnonzero(numbers == float(value)):
                holds[tie] = self.compare(Decimal(numerals[tie].as_py()), Decimal(value))
            passes |= holds
        unread = np.isnan(numbers)
        if self.compare is operator.eq:
            unread &= cells.flags(pc.match_substring_regex(cells.without_currency(texts), _LIKE_A_NUMBER))
        return passes, unread

    def _by_date(self, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """As `_by_number`. A bare day stands for all of that day."""
        moments, passes = cells.moments(texts, self.date_format), np.zeros(len(texts), np.bool_)
        for value in self.values.dates:
            bound = np.datetime64(datetime.fromisoformat(value).replace(tzinfo=None))
            passes |= self.compare(moments.astype("datetime64[D]") if len(value) == _DAY_LENGTH else moments, bound)
        return passes, np.isnat(moments)
