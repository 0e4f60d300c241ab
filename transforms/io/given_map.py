"""An item map that is given in Python, in place of a file."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from transforms import option_types as types
from transforms import text
from transforms.io.tabular import cells


class GivenMap(str):
    """Its text is what a summary's options record, so that they stay JSON. `pairs` has the map's two columns."""

    pairs: pa.RecordBatch


def path_or_map(value: Any) -> str:
    """The option's check. It takes a path, a dict, a pandas Series, or a table whose first two columns are the map."""
    if isinstance(value, GivenMap):
        return value
    if isinstance(value, str | os.PathLike):
        return types.path(value)
    given = GivenMap("(given in Python)")
    given.pairs = pa.record_batch([*map(_as_text, _two_columns(value))], ["item", "name"])
    return given


def _two_columns(value: Any) -> list[list[Any]]:
    if isinstance(value, Mapping) or (hasattr(value, "iloc") and value.ndim == 1):
        return [[item for item, _ in value.items()], [name for _, name in value.items()]]
    if hasattr(value, "iloc") and value.shape[1] > 1:
        return [value.iloc[:, position].tolist() for position in (0, 1)]
    if hasattr(value, "__arrow_c_stream__") and len(getattr(value, "columns", ())) > 1:
        return [column.to_pylist() for column in pa.table(value).columns[:2]]
    raise ValueError("a path, a dict, a pandas Series or a frame of two columns")


def _as_text(values: list[Any]) -> pa.Array:
    column = cells.column_of(values, "of item_map")
    if cells.is_list(column.type):
        raise ValueError("a map from each item to one name")
    return text.cleaned(cells.as_text(column))
