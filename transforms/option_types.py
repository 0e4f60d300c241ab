"""How an option is declared and checked. A check takes command-line text or a Python value."""

import dataclasses
import difflib
import io
import json
import operator
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from decimal import Decimal, InvalidOperation
from typing import Any, Self

from transforms import text
from transforms.errors import UserError, printable, quoted

Check = Callable[[Any], Any]

# Options that differ only by such words are spelled alike, but one is never a slip for the other.
_OPPOSITES = (
    ("min", "max"),
    ("antecedent|lhs", "consequent|rhs"),
    ("require|include|keep", "exclude|ignore"),
    ("input", "output"),
)


@dataclasses.dataclass(frozen=True)
class Option:
    """`check` returns the value in its proper type, or raises `ValueError` with what the value must be."""

    check: Check
    metavar: str
    help: str
    repeatable: bool = False

    @property
    def is_switch(self) -> bool:
        return self.check is switch


def option(default: Any, check: Check, metavar: str, help: str, *, repeatable: bool = False) -> Any:
    return dataclasses.field(default=default, metadata={"option": Option(check, metavar, help, repeatable)})


def same_option(kind: Any, name: str) -> Any:
    """For a set of options that shares one with `kind`."""
    (field,) = (field for field in dataclasses.fields(kind) if field.name == name)
    return dataclasses.field(default=field.default, metadata=field.metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """A set of options, declared as fields with `option`, and checked when it is made."""

    def __post_init__(self) -> None:
        for name, declared, default in self.declared():
            value = getattr(self, name)
            if value is None:
                value = default
            elif declared.repeatable:
                value = tuple(_checked(name, declared, one) for one in _each(value))
            else:
                value = _checked(name, declared, value)
            object.__setattr__(self, name, value)

    @classmethod
    def declared(cls) -> Iterator[tuple[str, Option, Any]]:
        return ((field.name, field.metadata["option"], field.default) for field in dataclasses.fields(cls))

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        """Takes its own options from a mapping that may hold others."""
        return cls(**{name: values[name] for name, _, _ in cls.declared() if name in values})

    def as_dict(self) -> dict[str, Any]:
        return dict(vars(self))


def _checked(name: str, declared: Option, value: Any) -> Any:
    try:
        return declared.check(value)
    except ValueError as error:
        wanted, _, advice = str(error).partition(". ")
        raise UserError(f"--{name} must be {wanted}, not {quoted(str(value))}. {advice}".rstrip()) from None


def _each(value: Any) -> Iterator[Any]:
    """A template passes a repeatable option once, as a JSON list of strings."""
    for one in value if isinstance(value, Iterable) and not isinstance(value, str) else [value]:
        try:
            listed = json.loads(one) if isinstance(one, str) and one.startswith("[") else None
        except ValueError:
            listed = None
        yield from listed if listed is not None and all(isinstance(entry, str) for entry in listed) else [one]


def switch(value: Any) -> bool:
    if str(value).lower() not in ("true", "false"):
        raise ValueError("true or false")
    return str(value).lower() == "true"


def whole_number(least: int, most: int = 2**62) -> Check:
    def check(value: Any) -> int:
        try:
            number = int(value) if isinstance(value, str) else operator.index(value)
        except TypeError, ValueError:
            number = least - 1
        if number < least or isinstance(value, bool):
            raise ValueError(f"a whole number of {least} or more")
        if number > most:
            raise ValueError(f"at most {most:,}")
        return number

    return check


def exact_number(value: Any) -> Decimal | None:
    """The number as written, in which a float stands for its shortest form, and `%` for hundredths."""
    written = str(value).strip()
    try:
        number = Decimal(written.removesuffix("%"))
    except InvalidOperation:
        return None
    if not number.is_finite() or abs(number.adjusted()) > 400:
        return None
    sign, digits, exponent = number.as_tuple()
    return Decimal((sign, digits, int(exponent) - 2 * written.endswith("%")))


def support(value: Any) -> Decimal:
    number = exact_number(value)
    if number is None or not 0 < number <= 1:
        raise ValueError("a share above 0 and at most 1, such as 0.01 or 1%. For a number of baskets, use --min_count.")
    return number


def share(value: Any) -> Decimal:
    number = exact_number(value)
    if number is None or not 0 <= number <= 1:
        raise ValueError("a share from 0 to 1, such as 0.5 or 50%")
    return number


def ratio(value: Any) -> Decimal:
    number = exact_number(value)
    if number is None or not 0 <= number < 2**62:
        raise ValueError("a number of 0 or more")
    return number


def item(value: Any) -> str:
    if not (name := text.cleaned(text.strings([text.text_of(value)]))[0].as_py()):
        raise ValueError("an item")
    return name


def column(value: Any) -> str:
    if not (name := text.cleaned(text.strings([str(value)]))[0].as_py()):
        raise ValueError("the name of a column")
    return name


@dataclasses.dataclass(frozen=True)
class OneOf:
    """A check that keeps its choices, for the signatures of the Python calls."""

    choices: tuple[str, ...]

    def __call__(self, value: Any) -> str:
        if value not in self.choices:
            raise ValueError(" or ".join(filter(None, [", ".join(self.choices[:-1]), self.choices[-1]])))
        return str(value)


def one_of(*choices: str) -> Check:
    return OneOf(choices)


def path(value: Any) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError("a path")
    return os.fspath(value)


def delimiter(value: Any) -> str:
    character = {"tab": "\t", "\\t": "\t", "space": " "}.get(str(value).lower(), str(value))
    if len(character) != 1 or not character.isascii() or character in '"\r\n\0':
        raise ValueError("one ASCII character other than a quote or a line end, or the word tab or space")
    return character


def encoding(value: Any) -> str:
    try:
        return io.TextIOWrapper(io.BytesIO(), str(value)).encoding
    except LookupError:
        raise ValueError("a text encoding, such as utf-8, cp1252 or utf-16") from None


def split_options(values: Mapping[str, Any], *kinds: type[Options]) -> list[Any]:
    """One object of each kind, from keywords that all belong to one of them."""
    known = [name for kind in kinds for name, _, _ in kind.declared()]
    for name in values:
        if name not in known:
            raise unknown_option(name, known)
    return [kind.among(values) for kind in kinds]


def unknown_option(name: str, known: Iterable[str]) -> UserError:
    closest = difflib.get_close_matches(name, list(known), 1)
    hint = "".join(f" Did you mean --{close}?" for close in closest if not _are_opposites(name.lower(), close))
    return UserError(f"There is no option --{printable(name)}.{hint}")


def _are_opposites(first: str, second: str) -> bool:
    pairs = (pair for words in _OPPOSITES for pair in (words, words[::-1]))
    return any(
        re.search(one, first) and re.search(other, second) and not re.search(one, second) for one, other in pairs
    )
