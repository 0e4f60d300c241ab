"""Reusable Beam transforms for frequent itemset mining."""

from transforms.apriori import Apriori
from transforms.count_itemsets import CountItemsets
from transforms.counting.blocks import Block
from transforms.counting.item_counts import CountItems
from transforms.counting.pair_counts import CountPairs, PairCounts
from transforms.counting.ranking import RankItems
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import EclatPerGroup
from transforms.eclat.emit_pairs import EmitPairs, PairBatch
from transforms.eclat.group_tid_lists import GroupTidLists, TidListGroup
from transforms.eclat.partition_groups import PartitionGroups
from transforms.eclat.plan import Plan
from transforms.errors import UserError
from transforms.io.memory import ToBaskets
from transforms.io.output.own_pipelines import ReadRules, SaveResult
from transforms.io.read import ReadBaskets
from transforms.mreclat import MREclat
from transforms.results.itemsets import Itemset, ItemsetBatch
from transforms.rules.finding import AssociationRules
from transforms.rules.recommending import Recommend, Recommendation

__all__ = [
    "Apriori",
    "AssociationRules",
    "Block",
    "CountItems",
    "CountItemsets",
    "CountPairs",
    "EclatPerGroup",
    "EmitPairs",
    "GroupTidLists",
    "Itemset",
    "ItemsetBatch",
    "MREclat",
    "PairBatch",
    "PairCounts",
    "PartitionGroups",
    "Plan",
    "RankItems",
    "ReadBaskets",
    "ReadRules",
    "Recommend",
    "Recommendation",
    "SaveResult",
    "TidListGroup",
    "ToBaskets",
    "UserError",
    "Vocabulary",
]
