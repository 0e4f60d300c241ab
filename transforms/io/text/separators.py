"""Finds what separates the cells of a `.csv` file."""

import re

from transforms.errors import UserError
from transforms.io import storage

SEPARATORS = ",;\t"
_DECLARATION = re.compile(rb'"?sep=([^\r\n"])"?[,;\t]*(\r\n|\r|\n)', re.IGNORECASE)
_QUOTED_CELL = re.compile(rb'(?<![^,;\t\r\n])"(?:[^"]|"")*+"?')


def declared(head: bytes) -> tuple[str | None, int]:
    """The separator that a first line such as `sep=;` names, and that line's length."""
    found = _DECLARATION.match(head)
    return (found[1].decode("latin-1"), found.end()) if found else (None, 0)


def by_use(head: bytes) -> list[tuple[int, str]]:
    """Each separator after the number of lines that hold it outside quotes, commonest first."""
    lines = [line.strip() for line in _QUOTED_CELL.sub(b"x", head).splitlines()]
    uses = [(sum(mark.encode() in line for line in lines), mark) for mark in SEPARATORS]
    return sorted(uses, key=lambda use: -use[0])


def between_items(head: bytes, path: str) -> str:
    """Baskets have no fixed width to check a guess against, so one separator must be far commoner than the rest."""
    (most, mark), (fewer, other), _ = by_use(head)
    if 2 * fewer > most:
        raise UserError(
            f"{storage.shown(path)}: its first lines hold both {mark!r} and {other!r}. Name the one that separates "
            "items with --delimiter."
        )
    return mark
