"""Writes Quest baskets as a shuffled long table, with a number for each order and a name for each product.

python -m benchmarks.order_lines ROWS OUTPUT.csv     # or OUTPUT.parquet
"""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv as csv
import pyarrow.parquet as pq

from benchmarks.generate import quest

_FIRST_ORDER = 5_000_000
_BRANDS = ("Alder", "Birchwood", "Cedar Hill", "Dale", "Elm Farm", "Fir", "Glen", "Hazel", "Ivy Lane", "Juniper")
_GOODS = ("milk", "rye bread", "green tea", "jam", "olive oil", "rice", "coffee", "butter", "oat flakes", "soap")


def order_lines(rows: int) -> pa.Table:
    """Exactly `rows` lines, from about a tenth as many orders."""
    baskets = pa.concat_arrays(list(quest(baskets=rows // 8)))
    orders, items = baskets.value_parent_indices().to_numpy()[:rows], baskets.flatten().to_numpy()[:rows]
    names = [f"{brand} {good} {size}00g" for size in range(1, 11) for brand in _BRANDS for good in _GOODS]
    shuffled = np.random.default_rng(1).permutation(rows)
    products = pa.DictionaryArray.from_arrays(items[shuffled].astype(np.int32), names)
    return pa.table({"order": _FIRST_ORDER + orders[shuffled], "product": products})


def write(table: pa.Table, path: Path) -> None:
    partial = path.with_name(f"_{path.name}")
    if path.suffix == ".csv":
        csv.write_csv(table, partial, csv.WriteOptions(quoting_style="none"))
    else:
        pq.write_table(table, partial, store_schema=False)  # Readers see plain text.
    partial.rename(path)


if __name__ == "__main__":
    write(order_lines(int(sys.argv[1])), Path(sys.argv[2]))
