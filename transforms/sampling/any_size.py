"""Tries the sample's route where the counts call for it, and otherwise lets the search have all baskets."""

from collections.abc import Iterator
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.blocks import BlockSource
from transforms.counting.itemset_counts import CountInBlocks, ItemsetCounts
from transforms.counting.pair_counts import CountPairs
from transforms.counting.ranking import RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import BottomUp
from transforms.eclat.redistribute import redistribute
from transforms.kernels.tree_counts import BLOCK_CELLS
from transforms.options import Grouping, Selection
from transforms.results.found import Found
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime import progress
from transforms.runtime.accumulating import accumulate
from transforms.runtime.elements import apart
from transforms.runtime.memory import Budget
from transforms.sampling.proposals import Proposals, proposals_of, propose, proposed_for
from transforms.sampling.sample import SampleCounts, SamplePlan, Sampler, Sampling
from transforms.selection.selecting import Counted

_LEAST_BLOCK_CELLS = 1 << 18


class AtAnySize(beam.PTransform):
    """In: `Counted`. Out: `Found`, by one of two routes of the same graph. The other route then has nothing to do.

    MREclat's steps mine an even sample at a lowered threshold. One pass over all baskets counts what that proposes, and
    its negative border (Toivonen 1996). If the border proves that nothing is missing, that is the result. Otherwise,
    and where there is no sample, the `direct` search gets all baskets.
    """

    def __init__(self, direct: beam.PTransform, selection: Selection, grouping: Grouping, budget: Budget) -> None:
        super().__init__()
        self._direct, self._selection, self._grouping, self._budget = direct, selection, grouping, budget

    def expand(self, counted: Any) -> Any:
        (blocks, vocabulary), budget, every = counted, self._budget, beam.pvalue.AsList
        sampling, proposed = Sampling(self._selection, budget), proposed_for(self._selection, budget)

        waiting = apart(vocabulary, "Vocabulary")
        plans = vocabulary | "PlanSample" >> beam.FlatMap(sampling.plan)
        draw = accumulate(Sampler, BlockSource, every(plans), sampling.salt)
        sample, sample_counts = blocks | "Draw" >> draw.with_notes(SampleCounts)
        in_sample = waiting | "LowerThreshold" >> beam.Map(
            sampling.vocabulary_of,
            every(plans),
            every(sample_counts),
            every(apart(sample, "Sample")) if sampling.finds_threshold else [],
        )
        batches = Counted(sample, in_sample) | _Propose(proposed, self._grouping)
        proposals = apart(in_sample, "InSample") | "Proposals" >> beam.FlatMap(
            proposals_of, beam.pvalue.AsSingleton(vocabulary), every(batches), proposed, sampling.finds_threshold
        )

        query = proposals | "Query" >> beam.Map(Proposals.query, proposed, budget)
        block_cells = int(np.clip(budget.for_each_worker // 64, _LEAST_BLOCK_CELLS, BLOCK_CELLS))
        counts = blocks | CountInBlocks(query, progress.VERIFYING, block_cells)
        verify = beam.FlatMap(_verify, every(proposals), self._selection)
        verified = counts | "Verify" >> verify.with_outputs("proofs", main="batches")
        verified.batches.element_type, verified.proofs.element_type = ItemsetBatch, Any

        routed = waiting | "Route" >> beam.FlatMap(_route, every(plans), every(verified.proofs)).with_outputs(
            "details", main="left"
        )
        routed.left.element_type, routed.details.element_type = Vocabulary, Any
        found = Counted(blocks, routed.left) | "Direct" >> self._direct
        return found.joined(Found.listing((verified.batches,), "Verified")).joined(Found(details=(routed.details,)))


class _Propose(beam.PTransform):
    """In: the sample, `Counted`. Out: `ItemsetBatch`. These are MREclat's steps, but too many itemsets are no error."""

    def __init__(self, proposed: Selection, grouping: Grouping) -> None:
        super().__init__()
        self._proposed, self._grouping = proposed, grouping

    def expand(self, sample: Any) -> beam.PCollection[ItemsetBatch]:
        ranked = sample.blocks | RankItems(sample.vocabulary)
        pair_counts = ranked | CountPairs(sample.vocabulary, max_results=0).for_planning(self._grouping)
        groups = redistribute(ranked, pair_counts, sample.vocabulary, self._proposed, self._grouping).groups
        return groups | "BottomUp" >> beam.FlatMap(propose, BottomUp(self._proposed, stage=progress.PROPOSING))


def _verify(counts: ItemsetCounts, proposals: list[Proposals], selection: Selection) -> Iterator[Any]:
    batches = proposals[0].verified(counts, selection)
    progress.MINING.report(found=sum(map(len, batches or ())))
    yield from batches or ()
    sizes = {"proposals": len(counts.counts), "counters": counts.counters}
    proof = sizes | {"border_bound": counts.border_bound, "is_complete": batches is not None}
    yield beam.pvalue.TaggedOutput("proofs", proof)


def _route(vocabulary: Vocabulary, plans: list[SamplePlan], proofs: list[Any]) -> Iterator[Any]:
    """With an empty vocabulary, the direct search reads nothing."""
    is_done = any(proof["is_complete"] for proof in proofs)
    yield vocabulary.commonest(0) if is_done else vocabulary
    for plan in plans:
        sample = {"share": plan.share, "is_complete": False} | (proofs[0] if proofs else {})
        yield beam.pvalue.TaggedOutput("details", {"route": "sample" if is_done else "direct", "sample": sample})
