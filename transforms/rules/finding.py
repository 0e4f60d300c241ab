"""Association rules from frequent itemsets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow.compute as pc

from transforms import text
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import UserError
from transforms.kernels import rules as kernels
from transforms.kernels.arrays import Lists
from transforms.kernels.redundancy import redundant
from transforms.kernels.rules import RuleFinder, Rules, Sides
from transforms.kernels.set_index import LONGEST_SET, SetIndex, find_sets
from transforms.option_types import split_options
from transforms.options import MOST_RESULTS, Selection
from transforms.results.itemsets import ItemsetBatch
from transforms.rules import measures
from transforms.rules.batches import RuleBatch, rule_row_type
from transforms.rules.named_itemsets import RankItemsets, lacking_subset
from transforms.rules.options import RuleOptions
from transforms.rules.subsets import MeetSubsets, Piece, by_home, joined_itemsets
from transforms.runtime import progress
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import GroupBySlot, worker_count
from transforms.selection.required_items import holds_all, ranks_of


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
        rules, _ = ((batches,), vocabulary) | self._find
        return rules | "ToRows" >> beam.FlatMap(iter).with_output_types(rule_row_type(self._options.extra_measures))


class FindRules(beam.PTransform):
    """In: a tuple of PCollections of `ItemsetBatch`, and their vocabulary. Out: `RuleBatch`, and one summary.

    Itemsets are shuffled to the shards that hold their antecedents (see `kernels.rules`). Only long consequents and
    the pruning of redundant rules need a second shuffle, by consequent.
    """

    def __init__(self, options: RuleOptions, selection: Selection) -> None:
        super().__init__()
        if not options.wanted:
            raise UserError("Rules need --min_confidence, such as 0.5. Give 0 to keep every rule.")
        self._options, self._selection = options, selection

    def expand(self, inputs: Any) -> Any:
        batches, vocabulary = inputs
        job = _Job(self._options, self._selection, worker_count(vocabulary.pipeline))
        shards = batches | "ByAntecedent" >> MeetSubsets(job.longest_consequent)
        found, *reports = _with_reports(shards, "Split", _split, job, vocabulary)
        if job.needs_second_shuffle:
            found.element_type = beam.typehints.KV[int, Piece]
            shards = found | "ByConsequent" >> GroupBySlot()
            found, more_reports = _with_reports(shards, "Complete", _complete, job, vocabulary)
            reports.append(more_reports)
        found.element_type = RuleBatch
        return found, tuple(reports) | "Summarise" >> Gather(job.summarise, dict)


def _with_reports(shards: beam.PCollection, label: str, step: Any, job: "_Job", vocabulary: beam.PCollection) -> Any:
    outputs = shards | label >> beam.FlatMap(step, job, beam.pvalue.AsSingleton(vocabulary)).with_outputs(
        "reports", main="found"
    )
    return outputs.found, outputs.reports


class _Report(NamedTuple):
    rules: int = 0
    best_confidence: float = 0.0


@dataclass(frozen=True)
class _Job:
    options: RuleOptions
    selection: Selection
    shards: int

    @property
    def longest_consequent(self) -> int:
        return min(self.options.max_consequent_length or LONGEST_SET, LONGEST_SET)

    @property
    def needs_second_shuffle(self) -> bool:
        return self.longest_consequent > 1 or self.options.prune_redundant

    @property
    def limit(self) -> int:
        return 0 if self.selection.count_only else self.selection.max_results

    @property
    def limit_of_confident(self) -> int:
        """The most confident rules that one shard may have, or 0 if only the finished rules can tell."""
        options = self.options
        if not (
            options.min_lift or options.prune_redundant or options.max_p_value is not None or self.selection.required
        ):
            return self.limit
        return max(self.limit, MOST_RESULTS) if self.limit and self.needs_second_shuffle else 0

    def check_size(self, rules: int, limit: int) -> None:
        if 0 < limit < rules:
            raise UserError(
                f"There are more than {self.limit:,} rules, the limit that --max_results sets. Raise "
                "--min_confidence or the support, set --max_length or --consequent, count them with --count_only, "
                "or lift the limit with --max_results 0."
            )

    def sides(self, vocabulary: Vocabulary) -> Sides:
        def among(items: tuple[str, ...]) -> np.ndarray:
            return np.array(pc.is_in(vocabulary.names, text.strings(items))) | (not items)

        return Sides(
            among(self.options.antecedent), self.options.may_be_consequents(vocabulary.names), self.longest_consequent
        )

    def summarise(self, *reports: list[_Report]) -> dict[str, Any]:
        every = [report for step in reports for report in step]
        total = sum(report.rules for report in every)
        self.check_size(total, self.limit)
        return {"rules": total, "best_confidence": max((report.best_confidence for report in every), default=0) or None}


def _split(keyed: tuple[int, Iterable[Piece]], job: _Job, vocabulary: Vocabulary) -> Iterator[Any]:
    meter = progress.Meter(progress.RULES)
    shard, (itemsets, counts) = keyed[0], joined_itemsets(keyed[1])
    splitter = RuleFinder(itemsets, counts, vocabulary.counts, shard, job.shards)

    def confident() -> Iterator[np.ndarray]:
        floor, total = job.options.min_confidence or Decimal(0), 0
        try:
            for splits in splitter.splits(job.sides(vocabulary), float(floor)):
                splits = splits[measures.is_confident(counts[splits["row"]], splits["antecedent_count"], floor)]
                job.check_size(total := total + len(splits), job.limit_of_confident)
                if len(splits):
                    yield splits
        except kernels.MissingSubsetError as error:
            raise lacking_subset(vocabulary.names.take(error.items).to_pylist()) from None

    most = itemsets.lengths.sum() if job.longest_consequent == 1 else np.exp2(itemsets.lengths).sum()
    if 0 < job.limit_of_confident < most:
        # Counting is far quicker than writing, so too many rules are refused before any is written.
        for _ in confident():
            pass

    def drafted(splits: np.ndarray) -> Rules:
        meter.reach(splits["row"][-1] / len(counts) / job.shards)
        return splitter.rules(splits)

    drafts = map(drafted, confident())
    if job.needs_second_shuffle:
        yield from _send_by_consequent(drafts, itemsets, counts, shard, job)
    else:
        batches = (RuleBatch(vocabulary, rules, vocabulary.counts[rules.consequents.values]) for rules in drafts)
        yield from _finish(batches, job)
    meter.reach(1 / job.shards)
    yield beam.pvalue.TaggedOutput("reports", _Report(best_confidence=splitter.best_confidence))


def _send_by_consequent(
    drafts: Iterator[Rules], itemsets: Lists, counts: np.ndarray, shard: int, job: _Job
) -> Iterator[tuple[int, Piece]]:
    for rules in drafts:
        yield from ((home, Piece(rules=rules.take(rows))) for home, rows in by_home(rules.consequents, job.shards))
    short = np.flatnonzero(itemsets.lengths <= job.longest_consequent)
    for home, rows in by_home(itemsets.take(short), job.shards):
        if home == shard:
            yield shard, Piece((itemsets.take(short[rows]), counts[short[rows]]))


def _complete(keyed: tuple[int, Iterable[Piece]], job: _Job, vocabulary: Vocabulary) -> Iterator[Any]:
    """All rules with one consequent meet here, with that consequent's count."""
    pieces = list(keyed[1])
    singles = ItemsetBatch.of_single_items(vocabulary)
    consequents, counts = joined_itemsets([Piece((singles.items, singles.counts)), *pieces])
    index = SetIndex.of(consequents)
    drafts: Iterable[Rules] = [piece.rules for piece in pieces if piece.rules]
    if job.options.prune_redundant and drafts:
        every = Rules.joining(list(drafts))
        kept, step = np.flatnonzero(~redundant(every, len(vocabulary))), kernels.SPLITS_PER_BATCH
        drafts = (every.take(kept[start : start + step]) for start in range(0, len(kept), step))

    def completed(rules: Rules) -> RuleBatch:
        rows = find_sets(index, rules.consequents)
        if rows.min() < 0:
            raise lacking_subset(
                vocabulary.names.take(rules.consequents.take(np.array([rows.argmin()])).values).to_pylist()
            )
        return RuleBatch(vocabulary, rules, counts[rows])

    yield from _finish(map(completed, drafts), job)


def _finish(batches: Iterable[RuleBatch], job: _Job) -> Iterator[Any]:
    """Applies the filters that need the consequent's count, or that must not hide a rule from the pruning."""
    options, total = job.options, 0
    for batch in batches:
        if job.selection.required:
            left, right = batch.rules.antecedents, batch.rules.consequents
            ranks = ranks_of(job.selection.required, batch.vocabulary)
            holds = [holds_all(left, [rank]) | holds_all(right, [rank]) for rank in ranks]
            batch = batch.take(np.flatnonzero(np.all(holds, axis=0)))
        if options.min_lift:
            batch = batch.take(np.flatnonzero(measures.has_lift(batch.counts, options.min_lift)))
        if options.max_p_value is not None:
            p_values = batch.measure("p_value")
            significant = np.flatnonzero(measures.is_significant(p_values, options.max_p_value))
            batch = replace(batch, p_values=p_values).take(significant)
        job.check_size(total := total + len(batch), job.limit)
        progress.RULES.report(found=len(batch))
        if len(batch) and not job.selection.count_only:
            yield replace(batch, extra_measures=options.extra_measures)
    yield beam.pvalue.TaggedOutput("reports", _Report(rules=total))
