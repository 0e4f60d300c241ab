"""Runs one other miner as a whole process, and prints how many itemsets or rules it found.

    python -m benchmarks.peers PEER INPUT MIN_COUNT OUTPUT [MIN_CONFIDENCE]

Each peer gets every fair advantage: Polars parses the file on all cores as integers, infrequent items are dropped
before the peer sees them, and the garbage collector is off.
"""

import gc
import sys
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

# Some peers compare floats, and would lose the results that sit exactly on a threshold.
_HAIR = 1e-10


class Baskets(NamedTuple):
    offsets: np.ndarray
    items: np.ndarray
    names: list[str]

    @property
    def size(self) -> int:
        return len(self.offsets) - 1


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


def as_matrix(baskets: Baskets) -> Any:
    from scipy.sparse import csr_matrix

    ones = np.ones(len(baskets.items), bool)
    return csr_matrix((ones, baskets.items, baskets.offsets), (baskets.size, len(baskets.names)))


def write_itemsets(found: Iterable[tuple[Iterable[str], int]], output: str) -> None:
    with open(output, "w") as file:
        file.writelines(f"{' '.join(items)} ({count})\n" for items, count in found)


def write_rules(columns: dict[str, Any], output: str) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(table := pa.table(columns), output)
    return len(table)


def pyfim(algorithm: str, baskets: Baskets, min_count: int, output: str, **options: str) -> int:
    import fim

    # Without an empty basket, PyFIM omits the itemsets that are in every basket.
    found = getattr(fim, algorithm)([*as_lists(baskets), []], supp=-min_count, report="a", **options)
    write_itemsets(found, output)
    return len(found)


def pyfim_rules(algorithm: str, baskets: Baskets, min_count: int, output: str, confidence: float) -> int:
    """PyFIM finds only one-item consequents."""
    import fim

    options = {"supp": -min_count, "conf": 100 * (confidence - _HAIR), "report": "abhscl", "mode": "o", "zmin": 2}
    found = getattr(fim, algorithm)([*as_lists(baskets), []], target="r", **options)
    names = "consequent", "antecedent", "count", "antecedent_count", "consequent_count", "support", "confidence", "lift"
    return write_rules({name: [rule[place] for rule in found] for place, name in enumerate(names)}, output)


def efficient_apriori(baskets: Baskets, min_count: int, output: str) -> int:
    from efficient_apriori.itemsets import itemsets_from_transactions

    levels, _ = itemsets_from_transactions(as_lists(baskets), (min_count - 0.5) / baskets.size, max_length=1000)
    write_itemsets((found for level in levels.values() for found in level.items()), output)
    return sum(map(len, levels.values()))


def _rusket_itemsets(baskets: Baskets, min_count: int) -> Any:
    import rusket

    return rusket.fpgrowth(as_matrix(baskets), (min_count - 0.5) / baskets.size, column_names=baskets.names)


def rusket_fpgrowth(baskets: Baskets, min_count: int, output: str) -> int:
    """rusket has no writer, so its time ends at the DataFrame."""
    return len(_rusket_itemsets(baskets, min_count))


def _write_frame_of_rules(association_rules: Any, itemsets: Any, baskets: int, confidence: float, output: str) -> int:
    """rusket and mlxtend always find consequents of any length."""
    measures = ["antecedent support", "consequent support", "support", "confidence", "lift", "leverage", "conviction"]
    rules = association_rules(itemsets, baskets, min_threshold=confidence - _HAIR, return_metrics=measures)
    sides = {side: list(map(tuple, rules[side])) for side in ("antecedents", "consequents")}
    return write_rules(sides | {name: rules[name].to_numpy() for name in measures}, output)


def rusket_rules(baskets: Baskets, min_count: int, output: str, confidence: float) -> int:
    from rusket import association_rules

    itemsets = _rusket_itemsets(baskets, min_count)
    return _write_frame_of_rules(association_rules, itemsets, baskets.size, confidence, output)


def mlxtend_rules(baskets: Baskets, min_count: int, output: str, confidence: float) -> int:
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth

    frame = pd.DataFrame(as_matrix(baskets).toarray(), columns=baskets.names)
    itemsets = fpgrowth(frame, (min_count - 0.5) / baskets.size, use_colnames=True)
    return _write_frame_of_rules(association_rules, itemsets, baskets.size, confidence, output)


PEERS: dict[str, Callable[..., int]] = {
    **{f"pyfim-{algorithm}": partial(pyfim, algorithm) for algorithm in ("apriori", "eclat", "fpgrowth")},
    **{f"pyfim-{algorithm}-rules": partial(pyfim_rules, algorithm) for algorithm in ("eclat", "fpgrowth")},
    **{
        f"pyfim-{algorithm}-{target}": partial(pyfim, algorithm, target=target[0])
        for algorithm in ("eclat", "fpgrowth", "ista")
        for target in ("closed", "maximal")
    },
    "efficient-apriori": efficient_apriori,
    "rusket-fpgrowth": rusket_fpgrowth,
    "rusket-rules": rusket_rules,
    "mlxtend-rules": mlxtend_rules,
}

if __name__ == "__main__":
    gc.disable()
    peer, path, min_count, output, *confidence = sys.argv[1:]
    print(PEERS[peer](load(path, int(min_count)), int(min_count), output, *map(float, confidence)))
