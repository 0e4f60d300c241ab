"""Reusable Beam transforms for frequent itemset mining."""

from transforms.apriori import Apriori
from transforms.blocks import Block
from transforms.eclat import EclatPerGroup
from transforms.emit_pairs import EmitPairs, PairBatch
from transforms.errors import UserError
from transforms.io.memory import ToBaskets
from transforms.io.read import ReadBaskets
from transforms.item_counts import CountItems
from transforms.itemsets import Itemset, ItemsetBatch
from transforms.mreclat import MREclat
from transforms.pair_counts import CountPairs, PairCounts
from transforms.partition import PartitionGroups
from transforms.plan import Plan
from transforms.ranking import RankItems
from transforms.recommend import Recommend, Recommendation
from transforms.rules import AssociationRules
from transforms.tid_lists import GroupTidLists, TidListGroup
from transforms.vocabulary import Vocabulary

__all__ = [
    "Apriori",
    "AssociationRules",
    "Block",
    "CountItems",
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
    "Recommend",
    "Recommendation",
    "TidListGroup",
    "ToBaskets",
    "UserError",
    "Vocabulary",
]
