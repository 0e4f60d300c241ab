"""MREclat (Zhang, Ji and Tang), composed of its steps."""

from transforms.counting.pair_counts import CountPairs
from transforms.counting.ranking import RankItems
from transforms.eclat.eclat_per_group import EclatPerGroup
from transforms.eclat.redistribute import redistribute
from transforms.miners import Miner
from transforms.options import Grouping, Selection
from transforms.results.found import Found
from transforms.selection.selecting import Counted


class MREclat(Miner):
    """In: baskets (iterables of items) or blocks. Out: an `Itemset` row for each frequent itemset.

        itemsets = baskets | MREclat(min_support=0.01)

    Give `min_support`, `min_count` or `top_k`. The other options are `target`, `require_item`, `min_length`,
    `max_length`, `max_results`, `groups`, `balance` and `memory`, which mean what they do for the command.

    In windows, each window is mined by itself. `MREclat.PerKey` does the same for each key.
    """

    @staticmethod
    def search(counted: Counted, selection: Selection, grouping: Grouping) -> Found:
        """Section III of the paper. `Miner` has run `CountItems`, and wraps targets and the top k around this."""
        blocks, vocabulary = counted
        # A. The initial step: find the frequent pairs.
        ranked = blocks | RankItems(vocabulary, whole_baskets=selection.needs_whole_baskets)
        pair_counts = ranked | CountPairs(vocabulary, **selection.as_dict()).for_planning(grouping)
        # B and C. Balanced groups, and redistribution: PartitionGroups, EmitPairs and GroupTidLists.
        groups = redistribute(ranked, pair_counts, vocabulary, selection, grouping).groups
        # C. Eclat in parallel.
        return groups | EclatPerGroup(selection).with_reports()
