"""Mines each window, or each key in each window, once the window ends. One worker mines it, with the core."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms import core
from transforms.counting.blocks import Block, BlockBuilder, BlockSource
from transforms.query import Query
from transforms.results.itemsets import Itemset
from transforms.runtime import progress
from transforms.runtime.accumulating import accumulated
from transforms.runtime.elements import ByKeyAndWindow
from transforms.segments.keys import key_and_value


class MineWindows(beam.PTransform):
    """In: baskets or blocks, with keys if `keyed`. Out: `Itemset` rows or `(key, Itemset)`, in their window."""

    def __init__(self, query: Query, *, keyed: bool) -> None:
        super().__init__()
        self._query, self._keyed = query, keyed

    def expand(self, baskets: beam.PCollection) -> beam.PCollection:
        if not self._keyed:
            return baskets | ByKeyAndWindow() | "Mine" >> beam.FlatMap(_itemsets, self._query)
        windows = baskets | "Key" >> beam.FlatMap(_keyed) | ByKeyAndWindow(keyed=True)
        return windows | "Mine" >> beam.FlatMap(_keyed_itemsets, self._query)


def _keyed(element: Any) -> Iterator[tuple[Any, Any]]:
    has_segments = isinstance(element, Block) and element.segments is not None
    yield from element.by_segment() if has_segments else [key_and_value(element)]


def _itemsets(window: tuple[Any, Iterable[Any]], query: Any) -> Iterator[Itemset]:
    blocks: list[BlockSource] = [*accumulated(window[1], BlockBuilder, False)]
    with progress.unreported():  # A stream would repeat each warning for ever.
        found = core.mine(blocks, query)
    progress.MINING.report(found=found.summary["itemsets"])
    for batch in found.itemsets:
        yield from batch


def _keyed_itemsets(window: tuple[Any, Iterable[Any]], query: Any) -> Iterator[tuple[Any, Itemset]]:
    yield from ((window[0], row) for row in _itemsets(window, query))
