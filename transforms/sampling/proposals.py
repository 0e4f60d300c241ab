"""The itemsets that a sample proposes, and the proof that their counts on all baskets give the whole result."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from transforms import text
from transforms.counting.itemset_counts import ItemsetCounts, ItemsetQuery
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import BottomUp
from transforms.eclat.group_tid_lists import TidListGroup
from transforms.errors import TooManyResultsError
from transforms.kernels.arrays import Lists
from transforms.kernels.families import ROWS_PER_BATCH
from transforms.kernels.formatting import sorted_lists
from transforms.kernels.itemset_tree import MOST_COUNTERS, ItemsetTree
from transforms.kernels.set_index import SetIndex, find_sets
from transforms.options import Selection
from transforms.results.found import selected_rows
from transforms.results.itemsets import ItemsetBatch
from transforms.runtime.coding import batch_element
from transforms.runtime.memory import Budget

_BYTES_PER_PROPOSAL = 300  # Its items, its node, and the copies that building the tree and selecting make.
_PROPOSALS = 1 << 16, 1 << 25  # The least and the most that any budget allows.
_LEAST_COUNTERS = 1 << 20


def proposed_for(selection: Selection, budget: Budget) -> Selection:
    """Every frequent itemset, since the proof needs all subsets. One more item tells what is closed or maximal."""
    longest = selection.max_length and selection.max_length + selection.needs_whole_baskets
    return Selection(max_length=longest, max_results=int(np.clip(budget.for_data // _BYTES_PER_PROPOSAL, *_PROPOSALS)))


def propose(group: TidListGroup, search: BottomUp) -> Iterator[ItemsetBatch]:
    """Ends with an empty batch if there are too many proposals for one worker to hold."""
    try:
        yield from search.mine(group, Counter())
    except TooManyResultsError:
        yield ItemsetBatch.of_single_items(Vocabulary.ranking(text.strings([]), np.empty(0, np.int64), 0, 1))


@batch_element
@dataclass(frozen=True, eq=False)
class Proposals:
    """Sorted lists of ranks in `vocabulary`, with all their subsets. The items before `first_rank` are left out."""

    vocabulary: Vocabulary
    first_rank: int
    itemsets: Lists

    def query(self, proposed: Selection, budget: Budget) -> ItemsetQuery:
        items = self.vocabulary.commonest(len(self.vocabulary) - self.first_rank)
        tree = ItemsetTree.of(
            Lists(self.itemsets.offsets, self.itemsets.values - np.int32(self.first_rank)),
            len(items),
            with_border=True,
            most_counters=int(np.clip(budget.for_each_worker // 16, _LEAST_COUNTERS, MOST_COUNTERS)),
            longest=proposed.longest,
        )
        return ItemsetQuery(items.names, tree, items.baskets)

    def verified(self, counted: ItemsetCounts, selection: Selection) -> list[ItemsetBatch] | None:
        """The selection's itemsets, or None if one might be missing. Under `top_k`, all that could be in the top."""
        vocabulary = self.vocabulary
        highest_unknown = max(counted.border_bound, int(vocabulary.counts[: self.first_rank].max(initial=0)))
        # Every itemset that reaches this count is among the proposals.
        complete_from = max(vocabulary.min_count, highest_unknown + 1)
        has_all = complete_from == vocabulary.min_count
        if not has_all and (not selection.top_k or selection.target == "maximal"):
            return None
        known = ItemsetBatch(vocabulary, self.itemsets, counted.counts).where(counted.counts >= complete_from)
        known = known.where(~_ruled_out(known, selection.target))
        parts = (
            known.take(np.arange(at, min(at + ROWS_PER_BATCH, len(known))))
            for at in range(0, len(known), ROWS_PER_BATCH)
        )
        batches = [kept for part in parts for kept in selected_rows(part, selection)]
        return batches if has_all or sum(map(len, batches)) >= (selection.top_k or 0) else None


def proposals_of(
    in_sample: Vocabulary, vocabulary: Vocabulary, batches: list[ItemsetBatch], proposed: Selection, is_top: bool
) -> Iterator[Proposals]:
    """Gives nothing if there is no sample, or if it proposes too many. `is_top` leaves out its infrequent items."""
    if not len(in_sample) or not all(map(len, batches)) or sum(map(len, batches)) > proposed.max_results:
        return
    ranks = vocabulary.dictionary.find(*text.from_arrow(in_sample.names).spans)
    first_rank = int(ranks.min()) if is_top else 0
    singles = Lists.of_matrix(np.arange(first_rank, len(vocabulary))[:, None])
    yield Proposals(
        vocabulary, first_rank, Lists.joining([singles, *(sorted_lists(batch.items, ranks) for batch in batches)])
    )


def _ruled_out(frequent: ItemsetBatch, target: str) -> np.ndarray:
    """Flags what the target leaves out, by comparing each frequent itemset with its subsets that lack one item."""
    itemsets, counts, flags = frequent.items, frequent.counts, np.zeros(len(frequent), bool)
    if target == "all":
        return flags
    index, lengths = SetIndex.of(itemsets), itemsets.lengths
    for position in range(lengths.max(initial=0)):
        rows = np.flatnonzero(lengths > max(position, 1))
        longer = itemsets.take(rows)
        subsets = find_sets(
            index, Lists.of(longer.lengths - 1, np.delete(longer.values, longer.offsets[:-1] + position))
        )
        is_level = counts[subsets] == counts[rows]
        flags[{"closed": subsets[is_level], "maximal": subsets, "generators": rows[is_level]}[target]] = True
    return flags
