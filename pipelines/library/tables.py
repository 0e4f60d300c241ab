"""A result's Arrow tables as pandas frames, as batches to write, and as the rows that a frame picks."""

import contextlib
import gc
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from transforms.counting.blocks import is_basket
from transforms.counting.vocabulary import ItemNames, qualified
from transforms.errors import UserError
from transforms.io.tabular import cells
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import (
    ITEM,
    SEGMENT,
    ArrowBatch,
    ResultBatch,
    RowOrder,
    coded_lists,
    plain,
    python_lists,
)

_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3


def frame_of(table: pa.Table, order: RowOrder | None = None) -> pd.DataFrame:
    """The table's items may be dictionary-encoded."""
    rows = order.rows_of(table.cast(plain(table.schema))) if order else np.arange(len(table))
    return pd.DataFrame({name: _series(table[name].combine_chunks(), rows) for name in table.column_names})


def own_copy(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame that can be changed without changing `frame`."""
    return frame.copy(deep=not _COPIES_ON_WRITE)


def _series(column: pa.Array, rows: np.ndarray) -> pd.Series:
    if not cells.is_list(column.type):
        return (column.dictionary_decode() if column.type == ITEM else column).take(rows).to_pandas()
    lists, names = coded_lists(column)
    with _collector_paused():
        return pd.Series(
            np.fromiter(python_lists(lists.take(rows), names), object, len(rows)), dtype=object, copy=False
        )


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Making many lists would set off collections that take most of the time, and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def writable(batch: pa.RecordBatch, schema: pa.Schema, output_format: str, baskets: int) -> ResultBatch:
    """Plain rows in the form that the writers take, which has the items in a dictionary."""
    if output_format == "fimi":
        items, names = coded_lists(batch["items"])
        vocabulary = ItemNames(names, baskets)
        return ItemsetBatch(vocabulary, items, np.array(batch["count"]))
    return ArrowBatch.of_plain(batch, schema)


def rows_among(table: pa.Table, frame: Any, sides: list[str]) -> pa.Table:
    """The rows of `table` that have the `sides` of a row of `frame`, whatever became of its index and other columns."""
    wanted = []
    for side in sides:
        if not all(map(is_basket, frame[side])):
            raise UserError(
                f"The column {side} must still hold lists of items. Filter the frame, and leave it as it is."
            )
        wanted.append(pa.array([[*map(str, items)] for items in frame[side]], pa.list_(pa.string())))
    own, asked = _row_keys([table[side] for side in sides]), _row_keys(wanted)
    if SEGMENT in table.column_names:
        if SEGMENT not in frame:
            raise UserError("The frame must still have the column segment, since a row may be in several.")
        own, asked = qualified(table[SEGMENT], own), qualified(pa.array([*frame[SEGMENT]], pa.string()), asked)
    if (row := pc.index(pc.is_in(asked, own), False).as_py()) >= 0:
        raise UserError(f"Row {row} of the frame is no row of this result. Give a part of the result's own table.")
    return table.filter(pc.is_in(own, asked))


def _row_keys(sides: list[Any]) -> Any:
    """A text for each row. The length of the first side tells where the second starts."""
    texts = [pc.list_value_length(sides[0]).cast(pa.string()), *(pc.binary_join(side, "\0") for side in sides)]
    return pc.binary_join_element_wise(*texts, "\0")
