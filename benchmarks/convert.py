"""Writes generated baskets in another layout and file type, which the output's name gives.

python -m benchmarks.convert t10.dat t10.long.csv

The layouts are `baskets`, `long`, `onehot` and, for the `dense` generator's rows, `categorical`.
"""

import gzip
import sys
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl

from benchmarks.reading import SEPARATORS, form_of, read_lists

_FIRST_ORDER = 5_000_000
_BRANDS = ("Alder", "Birchwood", "Cedar Hill", "Dale", "Elm Farm", "Fir", "Glen", "Hazel", "Ivy Lane", "Juniper")
_GOODS = ("milk", "rye bread", "green tea", "jam", "olive oil", "rice", "coffee", "butter", "oat flakes", "soap")
_GRADES = ("none", "low", "medium", "high")


def _cells(baskets: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    return np.arange(len(baskets)).repeat(baskets.list.len().to_numpy()), baskets.to_arrow().flatten().to_numpy()


def _long(baskets: pl.Series) -> pl.DataFrame:
    """Shuffled lines, with a number for each order and a name for each product."""
    tids, items = _cells(baskets)
    sizes = range(1, items.max() // (len(_BRANDS) * len(_GOODS)) + 2)
    names = pl.Series([f"{brand} {good} {size}00g" for size in sizes for brand in _BRANDS for good in _GOODS])
    shuffled = np.random.default_rng(1).permutation(len(items))
    return pl.DataFrame({"order": _FIRST_ORDER + tids[shuffled], "product": names.gather(items[shuffled])})


def _onehot(baskets: pl.Series) -> pl.DataFrame:
    tids, items = _cells(baskets)
    columns = np.zeros((items.max() + 1, len(baskets)), np.int8)
    columns[items, tids] = 1
    return pl.DataFrame({f"item{item}": column for item, column in enumerate(columns)})


def _categorical(baskets: pl.Series) -> pl.DataFrame:
    columns, grades = _cells(baskets)[1].reshape(len(baskets), -1).T, pl.Series(_GRADES)
    return pl.DataFrame({f"trait{at}": grades.gather(items % len(grades)) for at, items in enumerate(columns)})


_TABLES = {
    "baskets": lambda lists: lists.to_frame("items"),
    "long": _long,
    "onehot": _onehot,
    "categorical": _categorical,
}


def _write(baskets: pl.Series, layout: str, file_type: str, file: BinaryIO) -> None:
    table = _TABLES[layout](baskets)
    if file_type == "parquet":
        table.write_parquet(file)
    elif file_type == "jsonl":
        table.write_ndjson(file)
    elif file_type == "xlsx":
        table.write_excel(file)
    elif layout == "baskets":
        lines = table.select(pl.col("items").cast(pl.List(pl.String)).list.join(SEPARATORS[file_type]))
        lines.write_csv(file, include_header=False, quote_style="never")
    else:
        table.write_csv(file, separator=SEPARATORS[file_type])


def convert(source: Path, target: Path) -> None:
    partial = target.with_name(f"_{target.name}")
    with partial.open("wb") as file:
        _write(read_lists(source).rechunk(), *form_of(target), file)
    if target.suffix == ".gz":
        partial.write_bytes(gzip.compress(partial.read_bytes(), compresslevel=6))
    partial.replace(target)


if __name__ == "__main__":
    convert(*map(Path, sys.argv[1:]))
