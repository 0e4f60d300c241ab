"""Turns what a Python call is given into what a job reads: files, or baskets in memory."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from transforms import text
from transforms.counting.blocks import Block, is_basket
from transforms.errors import UserError
from transforms.io import storage

IN_MEMORY = "(in memory)"  # What a summary records in place of a temporary file's path.


def is_path(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return isinstance(data, str) or all(isinstance(path, os.PathLike) for path in paths)


def split_data(data: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The baskets if they are in memory, or else None, and the options with any path as `input`."""
    if (data is None) == (options.get("input") is None):
        raise UserError("Give the baskets once: as the first argument, or as paths in input=.")
    return (None, {**options, "input": data}) if is_path(data) else (data, dict(options))


@contextlib.contextmanager
def item_map_in_a_file(options: dict[str, Any], pipeline_options: Any) -> Iterator[dict[str, Any]]:
    """The options, with an `item_map` that was a dict, a Series or a frame written where the workers can read it."""
    from pipelines.library.execution import scratch_folder

    item_map = options.get("item_map")
    if item_map is None or isinstance(item_map, str | os.PathLike):
        yield options
        return
    columns = [text.strings([*map(text.text_of, column)]) for column in _two_columns(item_map)]
    with scratch_folder(pipeline_options) as folder:
        path = _written(pa.table(columns, ["item", "becomes"]), folder, "item_map")
        try:
            yield options | {"item_map": path}
        except UserError as error:
            raise UserError(str(error).replace(storage.shown(path), "--item_map")) from None


def _two_columns(item_map: Any) -> list[Iterable[Any]]:
    if isinstance(item_map, Mapping):
        return [item_map.keys(), item_map.values()]
    if isinstance(item_map, pd.Series):
        return [item_map.index, item_map]
    if isinstance(item_map, pd.DataFrame):
        columns = [column for _, column in item_map.items()]
    else:
        columns = pa.table(item_map).columns if hasattr(item_map, "__arrow_c_stream__") else []
        columns = [column.to_pylist() for column in columns[:2]]
    if len(columns) < 2:
        raise UserError("--item_map must be a path, a dict, a Series, or a frame whose first two columns map items.")
    return columns[:2]


def itemsets_in_a_file(itemsets: Any, folder: str) -> str:
    """From lists of items, or a frame that has them in the column `items`."""
    if "items" in getattr(itemsets, "columns", ()):
        itemsets = itemsets["items"]
    listed: list[Any] = list(itemsets) if is_basket(itemsets) else [None]
    if not all(map(is_basket, listed)):
        raise UserError('--itemsets must be lists of items, such as [["tea", "jam"], ["tea"]], or a file of them.')
    listed = list(Block.of(listed))
    if [] in listed:
        raise UserError(f"Itemset {listed.index([])} holds no item. Remove it.")
    return _written(pa.table({"items": pa.array(listed, pa.list_(pa.string()))}), folder, "itemsets")


def _written(table: pa.Table, folder: str, name: str) -> str:
    path = storage.join(folder, f"{name}.parquet")
    with storage.create(path) as stream:
        pq.write_table(table, stream)
    return path
