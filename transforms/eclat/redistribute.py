"""Sections III.B and III.C of the paper up to the reduce, which every search that has groups shares."""

from typing import NamedTuple

import apache_beam as beam

from transforms.eclat.emit_pairs import EmitPairs
from transforms.eclat.group_tid_lists import GroupTidLists
from transforms.eclat.partition_groups import PartitionGroups
from transforms.options import Grouping, Selection


class Redistributed(NamedTuple):
    """PCollections of `TidListGroup`, and of the one `Plan`."""

    groups: beam.PCollection
    plan: beam.PCollection


def redistribute(
    ranked: beam.PCollection,
    pair_counts: beam.PCollection,
    vocabulary: beam.PCollection,
    selection: Selection,
    grouping: Grouping,
) -> Redistributed:
    """Balances the classes over groups, and sends each group the tid-lists of its pairs."""
    plan = pair_counts | PartitionGroups(vocabulary, whole_baskets=selection.needs_whole_baskets, **grouping.as_dict())
    return Redistributed(ranked | EmitPairs(plan) | GroupTidLists(plan), plan)
