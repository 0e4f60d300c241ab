"""How well rules recommend: each item of each basket is hidden in turn, and looked for in the list for the rest."""

import math
from collections import Counter
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import AsBlocks, BlockSource, codes_of
from transforms.errors import UserError
from transforms.kernels.arrays import Lists
from transforms.kernels.rule_trie import hide_each_item
from transforms.rules.recommending import ListOptions
from transforms.rules.rule_index import RuleIndex, SegmentIndexes
from transforms.runtime import progress
from transforms.runtime.elements import Gather

_EVALUATING = progress.Stage("Evaluating", "trial")

# Counts by name, and hits by their rank. They are whole numbers, so their sum does not depend on how input is split.
Tally = dict[str | int, int]


class EvaluateRules(beam.PTransform):
    """In: baskets or blocks. Out: one dict, the part of a summary that holds the `evaluation`."""

    def __init__(self, index: beam.PCollection, ranking: ListOptions) -> None:
        super().__init__()
        self._index, self._ranking = index, ranking

    def expand(self, baskets: beam.PCollection) -> beam.PCollection:
        hide = beam.Map(_tally_of, beam.pvalue.AsSingleton(self._index), self._ranking).with_output_types(dict)
        return (baskets | AsBlocks(keyed=True) | "HideEachItem" >> hide,) | "Summarise" >> Gather(_summary_of, dict)


def _tally_of(source: BlockSource, indexes: SegmentIndexes, ranking: ListOptions) -> Any:
    return dict(sum((Counter(_trials(*part[1:], ranking)) for part in indexes.with_baskets(source)), Counter()))


def _trials(source: BlockSource, index: RuleIndex, ranking: ListOptions) -> Any:
    block = source.load()
    codes = codes_of(block.names, index.dictionary.find)
    is_unknown = codes < 0
    knows_an_item = index.is_in_a_rule[codes[~is_unknown]].any()
    # An item that the rules have never seen is hidden in its turn too, so it needs a code of its own.
    codes[is_unknown] = len(index.names) + np.arange(is_unknown.sum())
    baskets = Lists(block.baskets.offsets, codes[block.baskets.values])
    hits, counts = hide_each_item(index.trie, index.antecedents, baskets, ranking.top_n, bool(ranking.fill))
    _EVALUATING.report(found=int(counts["trials"]))
    return {
        **dict(zip(counts.dtype.names or (), counts.item(), strict=True)),
        **{int(place) + 1: int(hits[place]) for place in np.flatnonzero(hits)},
        "baskets": baskets.size,
        "knows_an_item": int(knows_an_item),
        "has_baseline": int(index.trie.rule_count(fill=True) > index.trie.rule_count(fill=False)),
    }


def _summary_of(tallies: list[Tally]) -> dict[str, Any]:
    total = Counter[str | int]()
    for tally in tallies:
        total.update(tally)
    if not (trials := total["trials"]):
        raise UserError(
            "No basket of the input holds two items, so there is none to hide an item from. Check the input options."
        )
    hits = [total[rank] for rank in range(1, max((key for key in total if isinstance(key, int)), default=0) + 1)]
    evaluation = {
        "trials": trials,
        "hit_rate": sum(hits) / trials,
        "mean_reciprocal_rank": math.fsum(count / rank for rank, count in enumerate(hits, 1)) / trials,
        "coverage": total["covered"] / trials,
        "popular_hit_rate": total["popular_hits"] / trials if total["has_baseline"] else None,
        "hits_by_rank": hits,
    }
    return {"input_baskets": total["baskets"], "knows_an_item": total["knows_an_item"] > 0, "evaluation": evaluation}
