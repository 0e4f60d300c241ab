"""Association rules from frequent itemsets."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import apache_beam as beam
from apache_beam.typehints import trivial_inference

from transforms.counting.vocabulary import Vocabulary
from transforms.option_types import split_options
from transforms.options import MOST_RESULTS, Selection
from transforms.results.found import Summary
from transforms.results.itemsets import ItemsetBatch
from transforms.rules.batches import RuleBatch, rule_row_type
from transforms.rules.named_itemsets import RankItemsets, ranked_here
from transforms.rules.options import RuleOptions
from transforms.rules.rule_search import ConsequentPart, RuleReport, RuleSearch
from transforms.rules.subsets import MeetSubsets, in_one_shard
from transforms.runtime import progress
from transforms.runtime.elements import ByKeyAndWindow, Gather, each_in, is_windowed
from transforms.runtime.scope import Cancellation
from transforms.runtime.shuffling import GroupBySlot


class AssociationRules(beam.PTransform):
    """In: itemset rows, as `MREclat` and `Apriori` give them. Out: a row with a schema for each rule.

        rules = itemsets | AssociationRules(min_confidence=0.5)

    Takes the command's rule options, `require_item` and `max_results`. Every subset of an itemset must be in the input.
    In windows, each window's itemsets give its own rules.
    """

    def __init__(
        self, *, min_confidence: Any, require_item: Any = (), max_results: int = MOST_RESULTS, **options: Any
    ) -> None:
        super().__init__()
        (self._options,) = split_options({"min_confidence": min_confidence, **options}, RuleOptions)
        self._selection, self._keyed = Selection(require_item=require_item, max_results=max_results), False
        self._find = FindRules(self._options, self._selection)

    @classmethod
    def PerKey(cls, **options: Any) -> Self:  # noqa: N802
        """In: `(key, Itemset)`, as `MREclat.PerKey` gives them. Out: `(key, rule)`."""
        transform = cls(**options)
        transform.label, transform._keyed = "AssociationRules.PerKey", True
        return transform

    def expand(self, itemsets: beam.PCollection) -> beam.PCollection:
        row_type, settings = rule_row_type(self._options.extra_measures), (self._options, self._selection)
        if self._keyed:
            key_type, _ = trivial_inference.key_value_types(itemsets.element_type)
            find = beam.FlatMap(_keyed_rules, *settings).with_output_types(beam.typehints.KV[key_type, row_type])
            return itemsets | ByKeyAndWindow(keyed=True) | "Find" >> find
        if is_windowed(itemsets):
            return itemsets | ByKeyAndWindow() | "Find" >> beam.FlatMap(_rules, *settings).with_output_types(row_type)
        batches, vocabulary = itemsets | RankItemsets()
        rules = (((batches,), vocabulary) | self._find).batches
        return rules | "ToRows" >> beam.FlatMap(each_in).with_output_types(row_type)


def _rules(keyed: Any, options: Any, selection: Any) -> Iterator[Any]:
    batch, vocabulary = ranked_here(list(keyed[1]))
    with progress.unreported():
        found, summary = find_rules([batch], vocabulary, options, selection, Cancellation())
    progress.RULES.report(found=summary["rules"])
    for rules in found:
        yield from rules


def _keyed_rules(keyed: Any, options: Any, selection: Any) -> Iterator[Any]:
    yield from ((keyed[0], rule) for rule in _rules(keyed, options, selection))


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
