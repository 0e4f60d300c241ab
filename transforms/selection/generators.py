"""Generators: where the search cannot decide, it finds candidates, which are then checked against their subsets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import BlockSource
from transforms.counting.item_counts import CountItems
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists
from transforms.kernels.rules import owning_shards, vetoes
from transforms.kernels.set_index import SetIndex, find_sets
from transforms.options import MOST_RESULTS, Selection, Threshold
from transforms.results.found import Found, each, selected_rows
from transforms.results.itemsets import ItemsetBatch
from transforms.rules.subsets import MeetSubsets, Shard, by_owner, in_one_shard
from transforms.runtime.coding import shuffled_element
from transforms.runtime.shuffling import GroupBySlot
from transforms.selection.required_items import holding


def searched_for(selection: Selection) -> Selection:
    """What the groups must find. A candidate is checked against each subset that lacks one item, required or not."""
    if selection.target != "generators":
        return selection
    most = selection.max_results and max(selection.max_results, MOST_RESULTS)
    shortest = max(selection.min_length - 1, 1)
    return replace(selection, min_length=shortest, require_item=(), top_k=None, count_only=False, max_results=most)


def keep_partners(
    blocks: beam.PCollection[BlockSource],
    vocabulary: beam.PCollection[Vocabulary],
    threshold: Threshold,
    selection: Selection,
) -> beam.PCollection[Vocabulary]:
    """Drops the items that are infrequent together with the required ones, where no basket may be emptied."""
    if not selection.required:
        return vocabulary
    partners = holding(blocks, selection.required) | "CountPartners" >> CountItems(**threshold.as_dict())
    return partners | "KeepPartners" >> beam.Map(among_partners, beam.pvalue.AsSingleton(vocabulary))


def among_partners(partners: Vocabulary, vocabulary: Vocabulary) -> Vocabulary:
    return replace(vocabulary.where(vocabulary.is_among(partners.names)), highest_count=partners.highest_count)


def keep_generators(found: Found, vocabulary: beam.PCollection[Vocabulary], selection: Selection) -> Found:
    """Does nothing for another target.

    Every subset of a generator is one. So a candidate is a generator if each subset that lacks one item is a candidate
    with a higher count. The shards that own those subsets send their vetoes to the one that owns the candidate.
    """
    if selection.target != "generators" or not found.batches:
        return found
    names = beam.pvalue.AsSingleton(vocabulary)
    proved = each(found.batches, "Proved", lambda: beam.Filter(_is_proved))
    generators = (
        each(found.batches, "Candidates", lambda: beam.Filter(_is_proved, False))
        | MeetSubsets(most_dropped=1)
        | "Veto" >> beam.FlatMap(_veto, names)
        | "ByCandidate" >> GroupBySlot()
        | "KeepUnvetoed" >> beam.FlatMap(_keep_unvetoed, names)
    )
    return found.with_batches(
        each((*proved, generators), "Select", lambda: beam.FlatMap(selected_rows, selection)), "Generators"
    )


def generators_among(found: list[ItemsetBatch], vocabulary: Vocabulary, selection: Selection) -> list[ItemsetBatch]:
    """`keep_generators` for candidates that one worker holds."""
    if not all(map(_is_proved, found)):
        verdicts = [verdict for shard in in_one_shard(found, 1) for _, verdict in _veto(shard, vocabulary)]
        found = [*_keep_unvetoed((0, verdicts), vocabulary)]
    return [kept for batch in found for kept in selected_rows(batch, selection)]


def _is_proved(batch: ItemsetBatch, wanted: bool = True) -> bool:
    return batch.are_generators == wanted


@shuffled_element
@dataclass(frozen=True, eq=False)
class _Verdict:
    """Candidates from the shard that owns them, with their `counts`, or else candidates that a shard has ruled out."""

    itemsets: Lists
    counts: np.ndarray | None


def _veto(keyed: Any, vocabulary: Vocabulary) -> Iterator[tuple[int, _Verdict]]:
    shard = Shard.of(*keyed)
    is_vetoed = vetoes(shard.itemsets, shard.counts, vocabulary.counts, shard.number, shard.total)
    told = np.flatnonzero(is_vetoed != (owning_shards(shard.itemsets, shard.total) == shard.number))
    for owner, rows in by_owner(shard.itemsets.take(told), shard.total):
        counts = shard.counts[told[rows]] if owner == shard.number else None
        yield owner, _Verdict(shard.itemsets.take(told[rows]), counts)


def _keep_unvetoed(keyed: tuple[int, Iterable[Any]], vocabulary: Vocabulary) -> Iterator[ItemsetBatch]:
    verdicts: list[_Verdict] = list(keyed[1])
    vetoed = SetIndex.of(Lists.joining([verdict.itemsets for verdict in verdicts if verdict.counts is None]))
    for verdict in verdicts:
        if verdict.counts is not None:
            yield ItemsetBatch(vocabulary, verdict.itemsets, verdict.counts).where(
                find_sets(vetoed, verdict.itemsets) < 0
            )
