"""Association rules from frequent itemsets."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.counting.vocabulary import Vocabulary
from transforms.option_types import split_options
from transforms.options import MOST_RESULTS, Selection
from transforms.results.found import Summary
from transforms.results.itemsets import ItemsetBatch
from transforms.rules.batches import RuleBatch, rule_row_type
from transforms.rules.named_itemsets import RankItemsets
from transforms.rules.options import RuleOptions
from transforms.rules.rule_search import ConsequentPart, RuleReport, RuleSearch
from transforms.rules.subsets import MeetSubsets, in_one_shard
from transforms.runtime.elements import Gather, each_in
from transforms.runtime.scope import Cancellation
from transforms.runtime.shuffling import GroupBySlot


class AssociationRules(beam.PTransform):
    """In: itemset rows, as `MREclat` and `Apriori` give them. Out: a row with a schema for each rule.

        rules = itemsets | AssociationRules(min_confidence=0.5)

    Takes the command's rule options, `require_item` and `max_results`. Every subset of an itemset must be in the input.
    """

    def __init__(
        self, *, min_confidence: Any, require_item: Any = (), max_results: int = MOST_RESULTS, **options: Any
    ) -> None:
        super().__init__()
        (self._options,) = split_options({"min_confidence": min_confidence, **options}, RuleOptions)
        self._find = FindRules(self._options, Selection(require_item=require_item, max_results=max_results))

    def expand(self, itemsets: beam.PCollection) -> beam.PCollection:
        batches, vocabulary = itemsets | RankItemsets()
        rules = (((batches,), vocabulary) | self._find).batches
        return rules | "ToRows" >> beam.FlatMap(each_in).with_output_types(rule_row_type(self._options.extra_measures))


class FoundRules(NamedTuple):
    """PCollections of `RuleBatch`, and of one summary."""

    batches: beam.PCollection
    summary: beam.PCollection


class FindRules(beam.PTransform):
    """In: a tuple of PCollections of `ItemsetBatch`, and their vocabulary. Out: `FoundRules`.

    Itemsets are shuffled to the shards that own their antecedents (see `kernels.rules`). Only long consequents and
    the pruning of redundant rules need a second shuffle, by consequent.
    """

    def __init__(self, options: RuleOptions, selection: Selection) -> None:
        super().__init__()
        self._search = RuleSearch(options, selection)

    def expand(self, inputs: Any) -> Any:
        (batches, vocabulary), search, reports = inputs, self._search, []

        def apply(step: Any, label: str, shards: beam.PCollection, output_type: Any) -> beam.PCollection:
            reported = beam.FlatMap(_with_report, step, beam.pvalue.AsSingleton(vocabulary))
            outputs = shards | label >> reported.with_outputs("reports", main="found")
            outputs.found.element_type, outputs.reports.element_type = output_type, Any
            reports.append(outputs.reports)
            return outputs.found

        shards = batches | "ByAntecedent" >> MeetSubsets(search.longest_consequent)
        if search.needs_second_shuffle:
            parts = apply(search.split, "Split", shards, beam.typehints.KV[int, ConsequentPart])
            rules = apply(search.complete, "Complete", parts | "ByConsequent" >> GroupBySlot(), RuleBatch)
        else:
            rules = apply(search.split, "Split", shards, RuleBatch)
        return FoundRules(rules, (tuple(reports), vocabulary) | "Summarise" >> Gather(search.summarise, dict))


def _with_report(keyed: Any, step: Any, vocabulary: Vocabulary) -> Iterator[Any]:
    yield from step(keyed, vocabulary, report := RuleReport())
    yield beam.pvalue.TaggedOutput("reports", report)


def find_rules(
    batches: Iterable[ItemsetBatch],
    vocabulary: Vocabulary,
    options: RuleOptions,
    selection: Selection,
    cancellation: Cancellation,
) -> tuple[list[RuleBatch], Summary]:
    """`FindRules` for itemsets that one worker holds."""
    search, report = RuleSearch(options, selection, cancellation), RuleReport()
    shards = in_one_shard(batches, search.longest_consequent)
    found = [output for shard in shards for output in search.split(shard, vocabulary, report)]
    if search.needs_second_shuffle:
        found = [*search.complete((0, [part for _, part in found]), vocabulary, report)]
    return found, search.summarise([report], [vocabulary])
