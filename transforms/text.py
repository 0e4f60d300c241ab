"""Items as text: what makes two of them the same, and the forms that a column of them takes."""

import math
import unicodedata
from collections.abc import Collection
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Texts, with_slack

# Every Unicode space, and the byte order mark that joining files leaves inside one.
TRIMMED = " \t\n\r\v\f\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff" + "".join(map(chr, range(0x2000, 0x200B)))


def to_arrow(texts: Texts) -> pa.Array:
    return pa.LargeStringArray.from_buffers(texts.size, pa.py_buffer(texts.offsets), pa.py_buffer(texts.data))


def from_arrow(strings: pa.Array) -> Texts:
    strings = strings.cast(pa.large_string())
    _, offset_buffer, data = strings.buffers()
    offsets = np.frombuffer(offset_buffer, np.int64, len(strings) + 1, 8 * strings.offset)
    return Texts(offsets - offsets[0], with_slack(memoryview(data or b"")[offsets[0] : offsets[-1]]))


def bytes_of(texts: Texts) -> memoryview:
    return texts.data[: texts.offsets[-1]].data


def strings(values: Collection[str]) -> pa.Array:
    return pa.array(values, pa.large_string())


def cleaned(names: pa.Array) -> pa.Array:
    """Trimmed and NFC-normalised."""
    names = pc.utf8_trim(names, TRIMMED)
    if unicodedata.is_normalized("NFC", str(bytes_of(from_arrow(names)), "utf-8")):
        return names
    # Arrow's own normaliser decomposes, but never composes.
    return strings([unicodedata.normalize("NFC", name) for name in names.to_pylist()])


def text_of(item: Any) -> str:
    """The text of a Python value, before cleaning. It is empty for a missing value."""
    if isinstance(item, str):
        return item
    if isinstance(item, Collection):
        raise UserError(f"An item must be text or a number, not {type(item).__name__}: {quoted(repr(item))}.")
    # NaN and NaT differ from themselves, and pandas' NA does not say.
    if item is None or str(item != item) != "False":
        return ""
    if isinstance(item, float | np.floating | Decimal) and math.isfinite(item) and item == int(item):
        return str(int(item))
    return str(item)
