"""Items as text: what makes two of them the same, and the forms that a column of them takes."""

import json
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
    return pa.array(values if isinstance(values, list) else list(values), pa.large_string())


def cleaned(names: pa.Array) -> pa.Array:
    """Trimmed and NFC-normalised."""
    names = pc.utf8_trim(names, TRIMMED)
    if unicodedata.is_normalized("NFC", str(bytes_of(from_arrow(names)), "utf-8")):
        return names
    # Arrow's own normaliser decomposes, but never composes.
    return strings([unicodedata.normalize("NFC", name) for name in names.to_pylist()])


def lowered(names: pa.Array) -> pa.Array:
    if pc.all(pc.string_is_ascii(names)).as_py() is not False:
        return pc.ascii_lower(names)
    # Arrow goes letter by letter, and so gets a Greek word's last sigma wrong.
    return cleaned(strings([name.lower() for name in names.to_pylist()]))


def may_be_blank(texts: pa.Array) -> np.ndarray:
    """A quick test for a `pa.string()` array: false for each text that starts with a visible ASCII character."""
    _, offset_buffer, data = texts.buffers()
    if not data:
        return np.ones(len(texts), np.bool_)
    offsets = np.frombuffer(offset_buffer, np.int32, len(texts) + 1, 4 * texts.offset)
    return (offsets[:-1] == offsets[1:]) | (np.frombuffer(data, np.int8).take(offsets[:-1], mode="clip") <= ord(" "))


def json_strings(texts: pa.Array) -> pa.Array:
    if not pc.any(pc.match_substring_regex(texts, r'["\\\x00-\x1f]')).as_py():
        return pc.binary_join_element_wise('"', texts.cast(pa.string()), '"', "")
    return pa.array([json.dumps(one, ensure_ascii=False) for one in texts.to_pylist()], pa.string())


def text_of(item: Any) -> str:
    """The text of a Python value, before cleaning. It is empty for a missing value."""
    if isinstance(item, str):
        return item
    if type(item) is int or (type(item) is float and item.is_integer()):  # The tests below are slow.
        return str(int(item))
    if isinstance(item, Collection):
        raise UserError(f"An item must be text or a number, not {type(item).__name__}: {quoted(repr(item))}.")
    # NaN and NaT differ from themselves, and pandas' NA does not say.
    if item is None or str(item != item) != "False":
        return ""
    if isinstance(item, float | np.floating | Decimal) and math.isfinite(item) and item == int(item):
        return str(int(item))
    return str(item)
