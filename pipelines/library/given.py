"""Turns what a Python call is given into what a job reads: files, or baskets in memory."""

import os
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from transforms.counting.blocks import Block, is_basket
from transforms.errors import UserError
from transforms.io import storage


def is_path(data: Any) -> bool:
    paths = data if isinstance(data, list | tuple) and data else [data]
    return isinstance(data, str) or all(isinstance(path, os.PathLike) for path in paths)


def split_data(data: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """The baskets if they are in memory, or else None, and the options with any path as `input`."""
    if (data is None) == (options.get("input") is None):
        raise UserError("Give the baskets once: as the first argument, or as paths in input=.")
    return (None, {**options, "input": data}) if is_path(data) else (data, dict(options))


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
    path = storage.join(folder, "itemsets.parquet")
    with storage.create(path) as stream:
        pq.write_table(pa.table({"items": pa.array(listed, pa.list_(pa.string()))}), stream)
    return path
