"""The steps of the transforms, composed with no pipeline, for a data set that one worker can hold.

It has one group and one shard, so it counts no pairs and makes no plan.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

from transforms.counting.blocks import BlockSource
from transforms.counting.item_counts import count_items
from transforms.counting.layout import Layout
from transforms.counting.ranking import Ranker
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat.eclat_per_group import BottomUp, GroupReport
from transforms.eclat.emit_pairs import pack
from transforms.eclat.group_tid_lists import TidListGroup, assemble
from transforms.eclat.plan import Plan
from transforms.kernels.arrays import Lists
from transforms.options import Selection, Threshold
from transforms.query import Query
from transforms.results.found import Summary, selected_rows, summary_of, with_lengths
from transforms.results.itemsets import ItemsetBatch
from transforms.rules.batches import RuleBatch
from transforms.rules.finding import find_rules
from transforms.runtime.accumulating import accumulated
from transforms.runtime.scope import Cancellation
from transforms.selection.generators import among_partners, generators_among, searched_for
from transforms.selection.required_items import Holding, RequiredItems
from transforms.selection.selecting import needs_search, single_items, within_limit
from transforms.selection.top_bounds import bounding_selection, cut_by_items
from transforms.selection.top_merge import top_of
from transforms.selection.top_trials import TopSearch, Trial


class CoreResult(NamedTuple):
    itemsets: list[ItemsetBatch]
    rules: list[RuleBatch]
    vocabulary: Vocabulary
    summary: Summary


class RankedBaskets(NamedTuple):
    """Baskets whose items are already counted. They serve neither required items nor the top k."""

    ranks: Lists
    vocabulary: Vocabulary


def mine(
    blocks: Sequence[BlockSource] | RankedBaskets, query: Query, cancellation: Cancellation | None = None
) -> CoreResult:
    """The selection's itemsets, and the rules if they are wanted."""
    threshold, selection, cancellation = query.threshold, query.selection, cancellation or Cancellation()
    if not query.rules.wanted:
        return _mine_itemsets(blocks, threshold, selection, cancellation)
    every = _mine_itemsets(blocks, threshold, selection.for_rules, cancellation)
    found, summary = find_rules(every.itemsets, every.vocabulary, query.rules, selection, cancellation)
    if selection.is_plain:
        listed = [] if selection.count_only else every.itemsets
        kept = [rows for batch in listed for rows in selected_rows(batch, selection)]
        result = every._replace(itemsets=kept, summary=with_lengths(every.summary, selection))
    else:
        result = _mine_itemsets(blocks, threshold, selection, cancellation)
    return result._replace(rules=found, summary=result.summary | summary)


def _mine_itemsets(
    baskets: Sequence[BlockSource] | RankedBaskets, threshold: Threshold, asked: Selection, cancellation: Cancellation
) -> CoreResult:
    """As `MineBatches`."""
    required = RequiredItems(within_limit(asked))
    selection, blocks = required.remaining, list[Any]()
    if isinstance(baskets, RankedBaskets):
        blocks, vocabulary = [baskets.ranks], baskets.vocabulary
    else:
        blocks = [*map(required.narrowed, baskets)]
        vocabulary = required.left_out_of(count_items(blocks, threshold))
    if selection.top_k:
        vocabulary = _bounded(blocks, vocabulary, selection, cancellation)
    if selection.required:
        partners = count_items([Holding(block, selection.required) for block in blocks], threshold)
        vocabulary = among_partners(partners, vocabulary)
    batches, tally, groups = _select(blocks, vocabulary, selection, cancellation)
    if required.items:
        alone = [*required.alone(vocabulary)]
        batches = [*alone, *(longer for batch in batches for longer in required.added_to_batch(batch))]
        tally, vocabulary = required.added_to_tally(tally) + _tally_of(alone), required.added_to_vocabulary(vocabulary)
    details: Summary = {}
    if k := required.selection.top_k:
        batches, details = top_of(batches, k)
        tally = _tally_of(batches)
    summary = summary_of(asked, vocabulary, [tally], groups, [{"route": "core"}, details])
    return CoreResult([] if asked.count_only else batches, [], vocabulary, summary)


class _Selected(NamedTuple):
    batches: list[ItemsetBatch]
    tally: Counter[int]
    groups: list[Summary]


def _select(
    blocks: Sequence[BlockSource], vocabulary: Vocabulary, selection: Selection, cancellation: Cancellation
) -> _Selected:
    """As `Select`."""
    singles, searched = [*single_items(vocabulary, selection)], searched_for(selection)
    if not needs_search(selection) or (group := _one_group(blocks, vocabulary, selection)) is None:
        return _Selected(singles, _tally_of(singles), [])
    report = GroupReport(group)
    if searched.top_k:
        search = TopSearch(searched, cancellation)
        trial = _descend(search, group, vocabulary)
        longer = [*search.best(trial, trial.histogram.count_of(search.k), report.tally)]
    else:
        longer = [*BottomUp(searched, cancellation).mine(group, report.tally)]
    tally = report.tally
    if selection.target == "generators":
        tally = _tally_of(longer := generators_among(longer, vocabulary, selection))
    return _Selected(singles + longer, _tally_of(singles) + tally, [report.described()])


def _one_group(blocks: Sequence[BlockSource], vocabulary: Vocabulary, selection: Selection) -> TidListGroup | None:
    """None if no basket holds a pair."""
    plan = Plan.of_one_group(Layout(vocabulary, selection.needs_whole_baskets))
    ranked = accumulated(blocks, Ranker, vocabulary, selection.needs_whole_baskets)
    batches = [batch for block in ranked for _, batch in pack(block, plan)]
    return assemble((0, batches), plan) if batches else None


def _descend(search: TopSearch, group: TidListGroup, vocabulary: Vocabulary) -> Trial:
    return search.descend(group, int(vocabulary.counts[-1]), wanted=search.k, most=search.k)


def _bounded(
    blocks: Sequence[BlockSource], vocabulary: Vocabulary, selection: Selection, cancellation: Cancellation
) -> Vocabulary:
    """As `BoundByItems`. Only generators need more than the items' bound, since their search has none of its own."""
    vocabulary = cut_by_items(vocabulary, selection)
    stand_in = bounding_selection(selection) if selection.target == "generators" else None
    if stand_in is None or (group := _one_group(blocks, vocabulary, stand_in)) is None:
        return vocabulary
    search = TopSearch(stand_in, cancellation)
    return vocabulary.at_least(_descend(search, group, vocabulary).histogram.count_of(search.k))


def _tally_of(batches: list[ItemsetBatch]) -> Counter[int]:
    return sum((batch.by_length() for batch in batches), Counter[int]())
