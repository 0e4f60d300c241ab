"""`require_item`, pushed into the search.

An itemset that holds some items occurs only in the baskets that hold them. So the other baskets are emptied, and the
rest mined without those items, which are added to each result. That keeps what is closed and maximal.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import apache_beam as beam
import numpy as np

from transforms import text
from transforms.counting.blocks import BlockSource
from transforms.counting.item_counts import CountItems
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists, offsets_of
from transforms.kernels.baskets import without_absent
from transforms.kernels.dictionary import Coder, Dictionary
from transforms.options import Selection, Threshold
from transforms.results.itemsets import ItemsetBatch


@dataclass(frozen=True)
class Holding(BlockSource):
    """The baskets of `source`, of which those that lack a `required` item are empty. They still count towards N."""

    source: BlockSource
    required: tuple[str, ...]

    def coded_by(self, coder: Coder) -> Lists:
        dictionary = Dictionary.of(text.from_arrow(text.strings(self.required)))
        baskets = self.source.coded_by(dictionary.add)
        holds = holds_all(baskets, range(len(self.required)))
        held = baskets.take(np.flatnonzero(holds))
        data, starts, stops = dictionary.texts.spans
        used, codes = np.flatnonzero(np.bincount(held.values)), np.empty(len(dictionary), np.int32)
        codes[used] = coder(data, starts[used], stops[used])
        return without_absent(Lists(offsets_of(baskets.lengths * holds, np.int32), codes[held.values]))


def holding(blocks: beam.PCollection[BlockSource], required: tuple[str, ...]) -> beam.PCollection[BlockSource]:
    return blocks | "HoldingRequired" >> beam.Map(Holding, required).with_output_types(BlockSource)


class KeepPartners(beam.PTransform):
    """In: blocks. Out: the vocabulary, without the items that are infrequent together with the required ones.

    This serves generators, which need the counts of subsets that lack a required item, and so need every basket.
    """

    def __init__(
        self, vocabulary: beam.PCollection[Vocabulary], threshold: Threshold, required: tuple[str, ...]
    ) -> None:
        super().__init__()
        self._vocabulary, self._threshold, self._required = vocabulary, threshold, required

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection[Vocabulary]:
        partners = holding(blocks, self._required) | CountItems(**self._threshold.as_dict())
        return partners | beam.Map(_among_partners, beam.pvalue.AsSingleton(self._vocabulary))


def _among_partners(partners: Vocabulary, vocabulary: Vocabulary) -> Vocabulary:
    return replace(vocabulary.among(partners.names), highest_count=partners.highest_count)


def holds_all(lists: Lists, values: Iterable[int]) -> np.ndarray:
    holds = np.ones(lists.size, bool)
    for value in values:
        holds_value = np.zeros(lists.size, bool)
        holds_value[np.searchsorted(lists.offsets, np.flatnonzero(lists.values == value), side="right") - 1] = True
        holds &= holds_value
    return holds


def ranks_of(items: tuple[str, ...], vocabulary: Vocabulary) -> list[int]:
    """-1 for an infrequent item, which no list holds."""
    return vocabulary.dictionary.find(*text.from_arrow(text.strings(items)).spans).tolist()


def selected_rows(batch: ItemsetBatch, selection: Selection) -> ItemsetBatch:
    """Applies the filters that could not prune the search."""
    holds = holds_all(batch.items, ranks_of(selection.required, batch.vocabulary))
    kept = holds & (batch.items.lengths >= selection.min_length)
    return batch if kept.all() else batch.take(np.flatnonzero(kept))
