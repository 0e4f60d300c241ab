"""Runs one other miner as a whole process and prints how many itemsets it found.

    python -m benchmarks.peers PEER INPUT MIN_COUNT OUTPUT

Each peer gets every fair advantage: Polars parses the file on all cores as integers, infrequent items are dropped
before the peer sees them, and the garbage collector is off.
"""

import gc
import sys
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np


class Baskets(NamedTuple):
    offsets: np.ndarray
    items: np.ndarray
    names: list[str]


def load(path: str, min_count: int) -> Baskets:
    import polars as pl

    lines = pl.scan_csv(path, has_header=False, new_columns=["line"], infer_schema=False, quote_char=None)
    lists = lines.select(pl.col("line").str.split(" ").cast(pl.List(pl.Int32))).collect(engine="streaming")["line"]
    chunks = [chunk.to_arrow() for chunk in lists.get_chunks()]
    items = np.concatenate([chunk.flatten().to_numpy() for chunk in chunks])
    offsets = np.concatenate([[0], lists.list.len().to_numpy()]).cumsum()
    frequent = np.bincount(items) >= min_count
    if frequent.mean() > 0.5:
        return Baskets(offsets, items, [str(item) for item in range(len(frequent))])
    kept = np.flatnonzero(frequent[items])
    numbers = frequent.cumsum(dtype=np.int32) - 1
    names = [str(item) for item in np.flatnonzero(frequent)]
    return Baskets(np.searchsorted(kept, offsets), numbers[items[kept]], names)


def as_lists(baskets: Baskets) -> list[list[str]]:
    items = np.array(baskets.names, dtype=object)[baskets.items].tolist()
    return [items[start:stop] for start, stop in pairwise(baskets.offsets.tolist())]


def pyfim(algorithm: str, baskets: Baskets, min_count: int, output: str) -> int:
    import fim

    # Without an empty basket, PyFIM omits the itemsets that are in every basket.
    found = getattr(fim, algorithm)([*as_lists(baskets), []], supp=-min_count, report="a")
    with open(output, "w") as file:
        file.writelines(f"{' '.join(items)} ({count})\n" for items, count in found)
    return len(found)


def rusket_fpgrowth(baskets: Baskets, min_count: int, output: str) -> int:
    """rusket has no writer, so its time ends at the DataFrame."""
    import rusket
    from scipy.sparse import csr_matrix

    shape = (len(baskets.offsets) - 1, len(baskets.names))
    matrix = csr_matrix((np.ones(len(baskets.items), bool), baskets.items, baskets.offsets), shape)
    # Half a basket under the threshold, so that rounding cannot lose the itemsets that sit on it.
    return len(rusket.fpgrowth(matrix, min_support=(min_count - 0.5) / shape[0], column_names=baskets.names))


PEERS: dict[str, Callable[[Baskets, int, str], int]] = {
    "pyfim-eclat": partial(pyfim, "eclat"),
    "pyfim-fpgrowth": partial(pyfim, "fpgrowth"),
    "rusket-fpgrowth": rusket_fpgrowth,
}

if __name__ == "__main__":
    gc.disable()
    peer, path, min_count, output = sys.argv[1:]
    print(PEERS[peer](load(path, int(min_count)), int(min_count), output))
