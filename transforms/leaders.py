"""The first rows of a result, in an order that does not depend on how the work was divided."""

import numpy as np

from transforms.itemsets import Itemset, ItemsetBatch

FIRST_ROWS = 10


def commonest_itemsets(rows: list[Itemset], batch: ItemsetBatch | None = None) -> list[Itemset]:
    """The first of `rows` and `batch` together: by falling count, then the shorter, then by text."""
    if batch is not None:
        floor = rows[-1].count if len(rows) == FIRST_ROWS else 0
        if len(contenders := np.flatnonzero(batch.counts >= floor)):
            rows = [*rows, *_first_of(batch, contenders)]
    return sorted(rows, key=lambda row: (-row.count, len(row.items), row.items))[:FIRST_ROWS]


def _first_of(batch: ItemsetBatch, contenders: np.ndarray) -> ItemsetBatch:
    """Narrows by one sort key after another, so that few rows are ever spelled out, however many tie."""
    contenders, tied = _split_at_last_place(contenders, -batch.counts[contenders], FIRST_ROWS)
    shorter, tied = _split_at_last_place(tied, batch.items.lengths[tied], FIRST_ROWS - len(contenders))
    by_text = batch.take(tied).items_by_text().values.reshape(len(tied), -1)
    return batch.take(np.concatenate([contenders, shorter, tied[np.lexsort(by_text.T[::-1])[:FIRST_ROWS]]]))


def _split_at_last_place(rows: np.ndarray, keys: np.ndarray, places: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows that beat the last of `places`, and those that tie with it."""
    last = min(places, len(keys)) - 1
    bar = np.partition(keys, last)[last]
    return rows[keys < bar], rows[keys == bar]
