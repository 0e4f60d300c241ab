"""Writes a large input that holds each generated basket several times, so that its exact result is known.

    python -m benchmarks.copies t10.dat 100 baskets FOLDER

As `baskets` it is hard links to five different files, which take no more disk and stay in the page cache. As `long` it
is Parquet files of order lines, in which each copy has keys of its own and each basket is spread over all files.
"""

import os
import shutil
import sys
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.reading import read_lists

_PARTS, _LONG_PARTS = 5, 50


def _link(source: Path, times: int, folder: Path) -> None:
    parts = [source.with_suffix(f".part{number}") for number in range(_PARTS)]
    if not parts[-1].exists():
        with source.open("rb") as lines:
            size = -(-sum(1 for _ in lines) // _PARTS)
            lines.seek(0)
            for part in parts:
                part.write_bytes(b"".join(islice(lines, size)))
    for number in range(times * _PARTS):
        os.link(parts[number % _PARTS], folder / f"{number:05}.dat")


def _shuffle_rows(source: Path, times: int, folder: Path) -> None:
    baskets, random = read_lists(source).rechunk(), np.random.default_rng(1)
    tids = np.arange(len(baskets), dtype=np.int32).repeat(baskets.list.len().to_numpy())
    items = baskets.explode().to_numpy().astype(np.int32)
    names = pa.array(np.arange(items.max() + 1)).cast(pa.string())
    for number, rows in enumerate(np.array_split(random.permutation(len(items)), _LONG_PARTS)):
        orders = (tids[rows, None] + len(baskets) * np.arange(times)).ravel()
        products = pa.DictionaryArray.from_arrays(items[rows].repeat(times), names)
        table = pa.table({"order": orders, "product": products}).take(random.permutation(len(orders)))
        pq.write_table(table, folder / f"{number:05}.parquet", use_dictionary=["product"])


def write_copies(source: Path, times: int, layout: str, folder: Path) -> None:
    shutil.rmtree(partial := folder.with_name(f"_{folder.name}"), ignore_errors=True)
    partial.mkdir()
    (_shuffle_rows if layout == "long" else _link)(source, times, partial)
    partial.rename(folder)


if __name__ == "__main__":
    write_copies(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
