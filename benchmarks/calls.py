"""Mines data that is already in memory, and prints how many results there are and how long the call took.

    python -m benchmarks.calls CALLER INPUT MIN_COUNT HOLDER

The clock starts once the data is held and the miner has been called on a little of it. Nothing is written.
"""

import gc
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks import peers, reading
from benchmarks.bench import layout_options

_WARMING_ROWS = 1000
_WARMING_COUNTS = {"baskets": 5, "long": 5, "onehot": 500}


def _pandas_frame(path: Path) -> Any:
    import pandas as pd

    return pd.read_parquet(path)


_HOLDERS: dict[str, Callable[[Path], Any]] = {
    "path": lambda path: path,
    "pandas": _pandas_frame,
    "polars": lambda path: pl.read_parquet(path),
    "sparse": lambda path: reading.load(path, 0).as_matrix(),
    "lists": lambda path: reading.read_lists(path).to_list(),
}


def _ours(data: Any, min_count: int, holder: str, layout: str) -> int:
    from pipelines import mine

    options: dict[str, Any] = {} if layout == "baskets" else layout_options(layout)
    return len(mine(data, min_count=min_count, **options).itemsets)


def _rusket(data: Any, min_count: int, holder: str, layout: str) -> int:
    if holder == "sparse":
        return len(peers.rusket_itemsets(data, min_count))
    if holder == "lists":
        import pyarrow as pa

        baskets = reading.from_lists(pl.Series(pa.array(data, pa.list_(pa.int32()))), min_count)
    else:
        baskets = reading.FROM_TABLE[layout]((pl.from_pandas(data) if holder == "pandas" else data).lazy())
    return len(peers.rusket_itemsets(baskets.as_matrix(), min_count, baskets.names))


def _rusket_on_frame(data: Any, min_count: int, holder: str, layout: str) -> int:
    import rusket

    onehot = rusket.from_transactions(data, "order", "product") if layout == "long" else data
    return len(peers.rusket_itemsets(onehot, min_count))


def _pyfim_on_lists(data: Any, min_count: int, holder: str, layout: str) -> int:
    return len(peers.pyfim_itemsets("eclat", data, min_count))


_CALLERS = {"mine": _ours, "rusket-fpgrowth": _rusket, "rusket-frame": _rusket_on_frame, "pyfim-lists": _pyfim_on_lists}


def main(caller: str, path: Path, min_count: int, holder: str) -> None:
    if caller != "mine":
        gc.disable()
    call, data, layout = _CALLERS[caller], _HOLDERS[holder](path), reading.form_of(path)[0]
    if holder == "path":
        call(data, min_count, holder, layout)
    else:
        call(data[:_WARMING_ROWS], _WARMING_COUNTS[layout], holder, layout)
    started = time.perf_counter()
    print(call(data, min_count, holder, layout), time.perf_counter() - started)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
