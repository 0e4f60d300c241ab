"""The public transform that counts given itemsets."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms import text
from transforms.counting.blocks import AsBlocks, Block, is_basket
from transforms.counting.itemset_counts import CountInBlocks, ItemsetCounts, ItemsetQuery
from transforms.errors import UserError, quoted
from transforms.kernels.arrays import Lists
from transforms.kernels.dictionary import Dictionary
from transforms.results.itemsets import Itemset
from transforms.runtime.elements import Gather


class CountItemsets(beam.PTransform):
    """In: baskets or blocks. Out: an `Itemset` row for each of `itemsets`, with a count of 0 if no basket holds it.

    `itemsets` is an iterable or a PCollection, of lists of items or of rows that have `items`, such as `Itemset`. They
    must fit one worker's memory, but the baskets may be of any number. With no baskets, each support is NaN.

        baskets | CountItemsets([["beer"], ["beer", "chips"]])
    """

    def __init__(self, itemsets: Iterable[Any] | beam.PCollection) -> None:
        super().__init__()
        if not (isinstance(itemsets, beam.PCollection) or is_basket(itemsets)):
            raise UserError(f"CountItemsets needs a list or a PCollection of itemsets, not {quoted(repr(itemsets))}.")
        self._itemsets = itemsets if isinstance(itemsets, beam.PCollection) else Block.of(map(_items_of, itemsets))

    def expand(self, baskets: beam.PCollection) -> beam.PCollection[Itemset]:
        if isinstance(self._itemsets, Block):
            listed = baskets.pipeline | "Itemsets" >> beam.Create([self._itemsets]).with_output_types(Block)
        else:
            blocks = self._itemsets | "Items" >> beam.Map(_items_of) | "BatchItemsets" >> AsBlocks()
            listed = (blocks,) | "Itemsets" >> Gather(_joined, Block)
        counts = baskets | "Count" >> CountInBlocks(listed | "Query" >> beam.Map(_query_of))
        return counts | "ToRows" >> beam.FlatMap(_rows, beam.pvalue.AsSingleton(listed)).with_output_types(Itemset)


def _items_of(itemset: Any) -> Any:
    items: Any = itemset.get("items") if isinstance(itemset, dict) else getattr(itemset, "items", itemset)
    if not is_basket(items):
        raise UserError(f"An itemset must be a list of items, or a row that has `items`, not {quoted(repr(itemset))}.")
    return list(items)


def _joined(blocks: list[Block]) -> Block:
    """One block with distinct names, none of them empty."""
    dictionary = Dictionary()
    return Block(Lists.joining([block.coded_by(dictionary.add) for block in blocks]), dictionary.texts)


def _query_of(listed: Block) -> ItemsetQuery:
    listed = listed.load()
    if not listed.baskets.lengths.all():
        raise UserError("Each itemset needs at least one item, but one is empty or has only blank items.")
    return ItemsetQuery.of(listed.baskets, text.to_arrow(listed.names))


def _rows(counted: ItemsetCounts, listed: Block) -> Iterator[Itemset]:
    for items, count in zip(listed, counted.counts.tolist(), strict=True):
        yield Itemset(sorted(items), count, count / counted.baskets if counted.baskets else math.nan)
