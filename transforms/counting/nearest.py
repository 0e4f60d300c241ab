"""Finds the item that a user may have meant by a name that is not in the data."""

import difflib

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.errors import quoted

_MOST_COMPARED = 200
_MOST_LETTERS_COMPARED = 40
_LEAST_LIKENESS = 0.55


def nearest_item(item: str, names: pa.Array) -> str | None:
    """The one of `names` that is spelled most like `item`, whatever its case, or None if none is close."""
    wanted, names = item.lower(), names.filter(pc.not_equal(names, item))
    if len(names) > _MOST_COMPARED:
        names = names.take(np.argsort(-_rough_likeness(wanted, pc.utf8_lower(names)), kind="stable")[:_MOST_COMPARED])
    scored = [(-difflib.SequenceMatcher(None, wanted, name.lower()).ratio(), name) for name in names.to_pylist()]
    unlikeness, name = min(scored, default=(0, ""))
    return name if -unlikeness >= _LEAST_LIKENESS else None


def nearest_advice(item: str, names: pa.Array, noun: str = "item") -> str:
    """A sentence to end a message with: `The nearest item is "POST".`, or else `Check its spelling.`"""
    name = nearest_item(item, names)
    return "Check its spelling." if name is None else f"The nearest {noun} is {quoted(name)}."


def _rough_likeness(wanted: str, names: pa.Array) -> np.ndarray:
    """By shared pairs of letters. Arrow counts those in millions of names, for which difflib would take minutes."""
    start = wanted[:_MOST_LETTERS_COMPARED]
    shared = np.zeros(len(names))
    for pair in {start[at : at + 2] for at in range(len(start))}:
        shared += np.array(pc.match_substring(names, pair))
    return shared / (len(wanted) + np.array(pc.utf8_length(names)))
