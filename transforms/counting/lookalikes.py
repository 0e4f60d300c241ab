"""Lookalikes: items that are counted apart, although a reader would take them for one."""

import logging
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.errors import quoted
from transforms.kernels.arrays import Texts
from transforms.kernels.dictionary import Dictionary
from transforms.runtime import progress

Lookalikes = tuple[str, ...]


def plain_forms(names: pa.Array) -> pa.Array:
    """Without what a reader may not notice: case, no-break spaces and full-width letters."""
    if pc.all(pc.string_is_ascii(names)).as_py():
        return pc.ascii_lower(names)
    return pc.utf8_lower(pc.utf8_normalize(names, "NFKD"))


def lookalikes_among(names: Texts, is_frequent: np.ndarray) -> tuple[Lookalikes, ...]:
    """The sets of names that have one plain form, and of which one is frequent."""
    spelled = text.to_arrow(names)
    if not is_frequent.any() or (plain := plain_forms(spelled)).equals(spelled):
        return ()
    forms = Dictionary().add(*text.from_arrow(plain).spans)
    codes = np.flatnonzero((np.bincount(forms)[forms] > 1) & np.isin(forms, forms[is_frequent]))
    lookalikes = defaultdict(list)
    for form, name in zip(forms[codes].tolist(), spelled.take(codes).to_pylist(), strict=True):
        lookalikes[form].append(name)
    return tuple(tuple(sorted(spellings)) for spellings in lookalikes.values())


def warn_of(lookalikes: list[Lookalikes]) -> None:
    """Once for each remedy."""
    examples: dict[bool, Lookalikes] = {}
    for spellings in sorted(lookalikes) if progress.is_reported() else ():
        examples.setdefault(len({name.lower() for name in spellings}) == 1, spellings)
    for by_case, spellings in examples.items():
        logging.getLogger(__name__).warning(
            "Some items differ only in %s, such as %s. They are counted apart. Merge them with %s.",
            "case" if by_case else "characters that look alike",
            " and ".join(map(quoted, spellings[:3])),
            "--ignore_case" if by_case else "--item_map",
        )
