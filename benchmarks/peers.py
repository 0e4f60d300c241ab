"""Runs one other miner as a whole process, and prints how many itemsets or rules it found.

    python -m benchmarks.peers PEER INPUT MIN_COUNT OUTPUT [MIN_CONFIDENCE]

Each peer gets every fair advantage: Polars parses the file on all cores as integers, infrequent items are dropped
before the peer sees them, and the garbage collector is off.
"""

import gc
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.reading import Baskets, load, read_lists

# Some peers compare floats, and would lose the results that sit exactly on a threshold.
_HAIR = 1e-10
_MOST_QUEST_ITEMS = 1000


def write_itemsets(found: Iterable[tuple[Iterable[str], int]], output: str) -> None:
    with open(output, "w") as file:
        file.writelines(f"{' '.join(items)} ({count})\n" for items, count in found)


def write_rules(columns: dict[str, Any], output: str) -> int:
    import pyarrow as pa
    import pyarrow.parquet as pq

    pq.write_table(table := pa.table(columns), output)
    return len(table)


def pyfim_itemsets(algorithm: str, baskets: list[Any], min_count: int, **options: Any) -> list[Any]:
    import fim

    # Without an empty basket, PyFIM omits the itemsets that are in every basket.
    return getattr(fim, algorithm)([*baskets, []], supp=-min_count, **{"report": "a"} | options)


def pyfim(algorithm: str, baskets: Baskets, min_count: int, output: str, **options: str) -> int:
    write_itemsets(found := pyfim_itemsets(algorithm, baskets.as_lists(), min_count, **options), output)
    return len(found)


def pyfim_counting(algorithm: str, baskets: Baskets, min_count: int, output: str, **options: str) -> int:
    """It lists nothing, and so runs at the speed of the C program."""
    spectrum: Any = pyfim_itemsets(algorithm, baskets.as_lists(), min_count, report="#", **options)
    return sum(map(int, spectrum.values()))


def pyfim_rules(algorithm: str, baskets: Baskets, min_count: int, output: str, confidence: float) -> int:
    """PyFIM finds only one-item consequents."""
    options = {"conf": 100 * (confidence - _HAIR), "report": "abhscl", "mode": "o", "zmin": 2}
    found = pyfim_itemsets(algorithm, baskets.as_lists(), min_count, target="r", **options)
    names = "consequent", "antecedent", "count", "antecedent_count", "consequent_count", "support", "confidence", "lift"
    return write_rules({name: [rule[place] for rule in found] for place, name in enumerate(names)}, output)


def efficient_apriori(baskets: Baskets, min_count: int, output: str) -> int:
    from efficient_apriori.itemsets import itemsets_from_transactions

    levels, _ = itemsets_from_transactions(baskets.as_lists(), (min_count - 0.5) / baskets.size, max_length=1000)
    write_itemsets((found for level in levels.values() for found in level.items()), output)
    return sum(map(len, levels.values()))


def rusket_itemsets(onehot: Any, min_count: int, names: list[str] | None = None) -> Any:
    """FP-growth is the quickest of its methods, on sparse and on dense data."""
    import rusket

    # Half a basket under the threshold, so that rounding cannot lose the itemsets that sit on it.
    return rusket.fpgrowth(onehot, (min_count - 0.5) / onehot.shape[0], column_names=names)


def rusket_fpgrowth(baskets: Baskets, min_count: int, output: str) -> int:
    """rusket has no writer, so its time ends at the DataFrame."""
    return len(rusket_itemsets(baskets.as_matrix(), min_count, baskets.names))


def rusket_out_of_core(folder: Path, min_count: int) -> int:
    """`FPMiner` takes a file's rows at a time, and spills by itself."""
    import numpy as np
    import rusket

    miner, baskets = rusket.FPMiner(n_items=_MOST_QUEST_ITEMS), 0
    for lists in map(read_lists, sorted(folder.iterdir())):
        tids = np.arange(baskets, baskets := baskets + len(lists)).repeat(lists.list.len().to_numpy())
        miner.add_chunk(tids, lists.explode().to_numpy())
    return len(miner.mine((min_count - 0.5) / baskets, use_colnames=False))


def _write_frame_of_rules(association_rules: Any, itemsets: Any, baskets: int, confidence: float, output: str) -> int:
    """rusket and mlxtend always find consequents of any length."""
    measures = ["antecedent support", "consequent support", "support", "confidence", "lift", "leverage", "conviction"]
    rules = association_rules(itemsets, baskets, min_threshold=confidence - _HAIR, return_metrics=measures)
    sides = {side: list(map(tuple, rules[side])) for side in ("antecedents", "consequents")}
    return write_rules(sides | {name: rules[name].to_numpy() for name in measures}, output)


def rusket_rules(baskets: Baskets, min_count: int, output: str, confidence: float) -> int:
    from rusket import association_rules

    itemsets = rusket_itemsets(baskets.as_matrix(), min_count, baskets.names)
    return _write_frame_of_rules(association_rules, itemsets, baskets.size, confidence, output)


def rusket_saved_rules(baskets: Baskets, min_count: int, output: str, confidence: float) -> str:
    """Also gives the seconds from a frame of itemsets to a file of rules, which leave the mining out."""
    from rusket import association_rules

    itemsets = rusket_itemsets(baskets.as_matrix(), min_count, baskets.names)
    started = time.perf_counter()
    found = _write_frame_of_rules(association_rules, itemsets, baskets.size, confidence, output)
    return f"{found} {time.perf_counter() - started}"


def mlxtend_rules(baskets: Baskets, min_count: int, output: str, confidence: float) -> int:
    import pandas as pd
    from mlxtend.frequent_patterns import association_rules, fpgrowth

    frame = pd.DataFrame(baskets.as_matrix().toarray(), columns=baskets.names)
    itemsets = fpgrowth(frame, (min_count - 0.5) / baskets.size, use_colnames=True)
    return _write_frame_of_rules(association_rules, itemsets, baskets.size, confidence, output)


PEERS: dict[str, Callable[..., int | str]] = {
    **{f"pyfim-{algorithm}": partial(pyfim, algorithm) for algorithm in ("apriori", "eclat", "fpgrowth")},
    **{f"pyfim-{algorithm}-rules": partial(pyfim_rules, algorithm) for algorithm in ("eclat", "fpgrowth")},
    **{
        f"pyfim-{algorithm}-{target}": partial(pyfim, algorithm, target=target[0])
        for algorithm in ("eclat", "fpgrowth", "ista")
        for target in ("closed", "maximal", "generators")
    },
    **{
        f"pyfim-{algorithm}-counting-{target}": partial(pyfim_counting, algorithm, target=letter)
        for algorithm in ("eclat", "fpgrowth")
        for target, letter in (("all", "s"), ("generators", "g"))
    },
    "efficient-apriori": efficient_apriori,
    "rusket-fpgrowth": rusket_fpgrowth,
    "rusket-saved-rules": rusket_saved_rules,
    "rusket-rules": rusket_rules,
    "mlxtend-rules": mlxtend_rules,
}

if __name__ == "__main__":
    gc.disable()
    peer, path, min_count, output, *confidence = sys.argv[1:]
    if peer == "rusket-fpminer":
        print(rusket_out_of_core(Path(path), int(min_count)))
    else:
        print(PEERS[peer](load(Path(path), int(min_count)), int(min_count), output, *map(float, confidence)))
