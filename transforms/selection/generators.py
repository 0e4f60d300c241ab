"""Keeps the generators among the candidates that the search found."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists
from transforms.kernels.rules import owning_shards, vetoes
from transforms.kernels.set_index import SetIndex, find_sets
from transforms.results.itemsets import ItemsetBatch
from transforms.rules.subsets import MeetSubsets, Piece, by_home, joined_itemsets
from transforms.runtime.shuffling import GroupBySlot, worker_count


class KeepGenerators(beam.PTransform):
    """In and out: `ItemsetBatch` of two items or more.

    Every subset of a generator is one. So a candidate is a generator if each subset that lacks one item is a candidate
    with a higher count. The homes of those subsets send their vetoes to the candidate's own.
    """

    def __init__(self, vocabulary: beam.PCollection[Vocabulary]) -> None:
        super().__init__()
        self._vocabulary = vocabulary

    def expand(self, candidates: beam.PCollection[ItemsetBatch]) -> beam.PCollection[ItemsetBatch]:
        vocabulary = beam.pvalue.AsSingleton(self._vocabulary)
        return (
            (candidates,)
            | MeetSubsets(most_dropped=1)
            | "Veto" >> beam.FlatMap(_veto, vocabulary, worker_count(candidates.pipeline))
            | GroupBySlot()
            | "KeepUnvetoed" >> beam.FlatMap(_keep_unvetoed, vocabulary)
        )


def _veto(keyed: Any, vocabulary: Vocabulary, shards: int) -> Iterator[tuple[int, Piece]]:
    shard, (itemsets, counts) = keyed[0], joined_itemsets(keyed[1])
    is_vetoed, is_own = (
        vetoes(itemsets, counts, vocabulary.counts, shard, shards),
        owning_shards(itemsets, shards) == shard,
    )
    told = np.flatnonzero(is_vetoed != is_own)
    for home, rows in by_home(itemsets.take(told), shards):
        lists = itemsets.take(told[rows])
        yield home, Piece((lists, counts[told[rows]])) if home == shard else Piece(vetoed=lists)


def _keep_unvetoed(keyed: tuple[int, Iterable[Piece]], vocabulary: Vocabulary) -> Iterator[ItemsetBatch]:
    pieces = list(keyed[1])
    vetoed = SetIndex.of(Lists.joining([piece.vetoed for piece in pieces if piece.vetoed]))
    for itemsets, counts in (piece.itemsets for piece in pieces if piece.itemsets):
        yield ItemsetBatch(vocabulary, itemsets, counts).take(np.flatnonzero(find_sets(vetoed, itemsets) < 0))
