"""`top_k`: merges the best of all groups. Only a histogram, and the ties for the last places, go to one worker."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.kernels.arrays import narrowed
from transforms.results.found import Found, Summary
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import list_ranks
from transforms.runtime.coding import batch_element
from transforms.runtime.elements import Gather
from transforms.selection.top_pool import Cutoff, Histogram


def keep_top(found: Found, k: int | None) -> Found:
    """Does nothing without a `k`."""
    if not k:
        return found
    every = found.batches | "Contenders" >> beam.Flatten().with_output_types(ItemsetBatch)
    cutoff = (every | beam.Map(_sizes_of),) | "Cutoff" >> Gather(partial(_cutoff_of, k), Cutoff)
    sure = every | "Sure" >> beam.FlatMap(_sure, beam.pvalue.AsSingleton(cutoff))
    tied = every | "Tied" >> beam.FlatMap(_tied, beam.pvalue.AsSingleton(cutoff))
    winners = (
        (tied, cutoff)
        | "BreakTies" >> Gather(_break_ties, list)
        | "Winners" >> beam.FlatMap().with_output_types(ItemsetBatch)
    )
    return found.with_batches((sure, winners), "Top").joined(Found(details=(cutoff | beam.Map(_details_of),)))


def top_of(batches: list[ItemsetBatch], k: int) -> tuple[list[ItemsetBatch], Summary]:
    """`keep_top` for batches that one worker holds."""
    cutoff = _cutoff_of(k, [*map(_sizes_of, batches)])
    sure, tied = ([part for batch in batches for part in step(batch, cutoff)] for step in (_sure, _tied))
    return sure + _break_ties(tied, [cutoff]), _details_of(cutoff)


@batch_element
@dataclass(frozen=True, eq=False)
class _Sizes:
    """`histogram.sizes[i]` itemsets of one count have `lengths[i]` items."""

    histogram: Histogram
    lengths: np.ndarray


def _sizes_of(batch: ItemsetBatch) -> _Sizes:
    longest = 1 + int(batch.items.lengths.max(initial=0))
    keys, sizes = np.unique(batch.counts * longest + batch.items.lengths, return_counts=True)
    return _Sizes(Histogram(keys // longest, sizes), narrowed(keys % longest))


def _cutoff_of(k: int, parts: list[_Sizes]) -> Cutoff:
    def lengths_at(threshold: int) -> Counter[int]:
        by_length: Counter[int] = Counter()
        for part in parts:
            rows = part.histogram.counts == threshold
            by_length.update(dict(zip(part.lengths[rows].tolist(), part.histogram.sizes[rows].tolist(), strict=True)))
        return by_length

    return Cutoff.find(k, Histogram.merging(part.histogram for part in parts), lengths_at)


def _details_of(cutoff: Any) -> Any:
    return {"min_count": cutoff.threshold} if cutoff.threshold else {}


def _sure(batch: ItemsetBatch, cutoff: Any) -> Iterator[ItemsetBatch]:
    is_shorter = (batch.counts == cutoff.threshold) & (batch.items.lengths < cutoff.length)
    if len(batch := batch.where((batch.counts > cutoff.threshold) | is_shorter)):
        yield batch


def _tied(batch: ItemsetBatch, cutoff: Any) -> Iterator[ItemsetBatch]:
    if len(batch := batch.where((batch.counts == cutoff.threshold) & (batch.items.lengths == cutoff.length))):
        yield _first_by_text([batch], cutoff.places)


def _break_ties(tied: Iterable[ItemsetBatch], cutoffs: list[Cutoff]) -> list[ItemsetBatch]:
    held, places = list[ItemsetBatch](), cutoffs[0].places
    for batch in tied:
        held.append(batch)
        if sum(map(len, held)) > 2 * places:
            held = [_first_by_text(held, places)]
    return [_first_by_text(held, places)] if held else []


def _first_by_text(batches: list[ItemsetBatch], places: int) -> ItemsetBatch:
    joined = ItemsetBatch.joining(batches)
    return joined.take(np.argsort(list_ranks(joined.vocabulary.by_text(joined.items)))[:places])
