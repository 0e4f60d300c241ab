"""Turns a file or a frame into what a peer takes, as quickly as Polars and NumPy can.

A file's name gives its layout and type, as `benchmarks.convert` writes them. Unlike this project's readers, these
know the columns' types, know that a basket's items do not repeat, and check nothing.
"""

from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

SEPARATORS = {"dat": " ", "csv": ",", "tsv": "\t"}
_PRODUCT = pl.Categorical(pl.Categories("products"))


class Baskets(NamedTuple):
    offsets: np.ndarray
    items: np.ndarray
    names: list[str]

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def as_lists(self) -> list[list[str]]:
        items = np.array(self.names, dtype=object)[self.items].tolist()
        return [items[start:stop] for start, stop in pairwise(self.offsets.tolist())]

    def as_matrix(self) -> Any:
        from scipy.sparse import csr_matrix

        return csr_matrix((np.ones(len(self.items), bool), self.items, self.offsets), (self.size, len(self.names)))


def form_of(path: Path) -> tuple[str, str]:
    """The layout and the file type."""
    suffixes = [suffix[1:] for suffix in path.suffixes if suffix != ".gz"]
    return (suffixes[0] if len(suffixes) > 1 else "baskets"), suffixes[-1]


def load(path: Path, min_count: int) -> Baskets:
    layout, file_type = form_of(path)
    if layout == "baskets":
        return from_lists(read_lists(path), min_count)
    schema = {"order": pl.Int64, "product": _PRODUCT} if layout == "long" else None
    if file_type == "parquet":
        table = pl.scan_parquet(path)
    elif file_type == "xlsx":
        table = pl.read_excel(path).lazy()
    elif file_type == "jsonl":
        table = pl.scan_ndjson(path)
    else:
        table = pl.scan_csv(path, separator=SEPARATORS[file_type], schema=schema)  # type: ignore[arg-type, unused-ignore]
    return FROM_TABLE[layout](table)


def read_lists(path: Path) -> pl.Series:
    file_type = form_of(path)[1]
    if file_type == "parquet":
        return pl.read_parquet(path)["items"]
    if file_type == "jsonl":
        return pl.read_ndjson(path, schema={"items": pl.List(pl.Int32)})["items"]
    lines = pl.scan_csv(
        path, has_header=False, new_columns=["line"], separator="|", infer_schema=False, quote_char=None
    )
    lists = pl.col("line").str.strip_chars_end().str.split(SEPARATORS[file_type]).cast(pl.List(pl.Int32))
    return lines.select(lists).collect(engine="streaming")["line"]


def from_lists(lists: pl.Series, min_count: int) -> Baskets:
    """Drops the infrequent items, if they are many."""
    items = np.concatenate([chunk.to_arrow().flatten().to_numpy() for chunk in lists.get_chunks()])
    offsets = np.concatenate([[0], lists.list.len().to_numpy()]).cumsum()
    frequent = np.bincount(items) >= min_count
    if frequent.mean() > 0.5:
        return Baskets(offsets, items, [str(item) for item in range(len(frequent))])
    kept = np.flatnonzero(frequent[items])
    numbers = frequent.cumsum(dtype=np.int32) - 1
    names = [str(item) for item in np.flatnonzero(frequent)]
    return Baskets(np.searchsorted(kept, offsets), numbers[items[kept]], names)


def _from_long(table: pl.LazyFrame) -> Baskets:
    """Groups by sorting one packed integer a line."""
    lines = table.cast({"product": _PRODUCT}).collect(engine="streaming")
    packed = np.array(lines.select(pl.col("order") * (1 << 32) + pl.col("product").to_physical()).to_series())
    names = _PRODUCT.categories.to_series().to_list()
    del lines
    packed.sort()
    items, orders = packed.view(np.int32).reshape(-1, 2).T
    offsets = np.concatenate([[0], np.flatnonzero(orders[1:] != orders[:-1]) + 1, [len(orders)]])
    return Baskets(offsets, np.ascontiguousarray(items), names)


def _from_onehot(table: pl.LazyFrame) -> Baskets:
    frame = table.cast(pl.Boolean).collect(engine="streaming")
    cells = np.flatnonzero(frame.to_numpy(order="c"))
    offsets = np.searchsorted(cells, frame.width * np.arange(frame.height + 1))
    return Baskets(offsets, (cells % frame.width).astype(np.int32), frame.columns)


def _from_categorical(table: pl.LazyFrame) -> Baskets:
    values = pl.Categorical(pl.Categories("values"))
    frame = table.cast(values).collect(engine="streaming")
    known = values.categories.to_series().to_list()
    codes = frame.select(pl.all().to_physical().cast(pl.Int32)).to_numpy(order="c")
    items = codes + len(known) * np.arange(frame.width, dtype=np.int32)
    names = [f"{column}={value}" for column in frame.columns for value in known]
    return Baskets(frame.width * np.arange(frame.height + 1), items.ravel(), names)


FROM_TABLE = {"long": _from_long, "onehot": _from_onehot, "categorical": _from_categorical}
