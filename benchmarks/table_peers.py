"""Mines a long table by one route, and prints how many itemsets it found and how long the timed part took.

    python -m benchmarks.table_peers ROUTE INPUT MIN_COUNT OUTPUT

A `file` route reads with Polars on all cores, and hands integers to the miner, as `benchmarks.peers` does. A `frame`
route starts its clock once pandas holds the table and the miner is imported and warm.
"""

import gc
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.peers import PEERS, Baskets


def load(path: str) -> Baskets:
    """Groups by sorting one packed integer a line. The lines are known not to repeat."""
    import polars as pl

    products = pl.Categories("products")
    if path.endswith(".csv"):
        table = pl.scan_csv(path, schema={"order": pl.Int64, "product": pl.Categorical(products)})
    else:
        table = pl.scan_parquet(path).cast({"product": pl.Categorical(products)})
    lines = table.collect(engine="streaming")
    packed = np.array(lines.select(pl.col("order") * (1 << 32) + pl.col("product").to_physical()).to_series())
    names = products.to_series().to_list()
    del lines
    packed.sort()
    items, orders = packed.view(np.int32).reshape(-1, 2).T
    offsets = np.concatenate([[0], np.flatnonzero(orders[1:] != orders[:-1]) + 1, [len(orders)]])
    return Baskets(offsets, np.ascontiguousarray(items), names)


def _warm_then_timed(mine: Callable[[Any, int], int], path: str, min_count: int, _: str) -> tuple[int, float]:
    import pandas as pd

    frame = pd.read_parquet(path)
    mine(frame.head(1000), 5)
    started = time.perf_counter()
    return mine(frame, min_count), time.perf_counter() - started


def ours(frame: Any, min_count: int) -> int:
    from pipelines import mine

    return len(mine(frame, basket_column="order", item_column="product", min_count=min_count).itemsets)


def rusket_frame(frame: Any, min_count: int) -> int:
    import rusket

    onehot = rusket.from_transactions(frame, "order", "product")
    # Half a basket under the threshold, so that rounding cannot lose the itemsets that sit on it.
    return len(rusket.fpgrowth(onehot, min_support=(min_count - 0.5) / len(onehot)))


def _from_file(peer: str, path: str, min_count: int, output: str) -> tuple[int, float]:
    started = time.perf_counter()
    return PEERS[peer](load(path), min_count, output), time.perf_counter() - started


def _repeated_call(path: str, min_count: int, _: str) -> tuple[int, float]:
    from pipelines import mine

    calls = []
    for _call in range(6):
        started = time.perf_counter()
        found = len(mine(path, min_count=min_count).itemsets)
        calls.append(time.perf_counter() - started)
    return found, float(np.median(calls[1:]))


ROUTES: dict[str, Callable[[str, int, str], tuple[int, float]]] = {
    **{f"polars-{peer}": partial(_from_file, peer) for peer in ("rusket-fpgrowth", "pyfim-fpgrowth")},
    "frame-mine": partial(_warm_then_timed, ours),
    "frame-rusket": partial(_warm_then_timed, rusket_frame),
    "repeated-mine": _repeated_call,
}

if __name__ == "__main__":
    route, path, min_count, output = sys.argv[1:]
    if "mine" not in route:
        gc.disable()
    print(*ROUTES[route](path, int(min_count), output))
