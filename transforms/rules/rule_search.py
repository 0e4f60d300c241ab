"""What one shard does to turn its itemsets into rules."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from decimal import Decimal
from typing import Any

import numpy as np

from transforms import text
from transforms.counting.unknown_items import warn_of_unknown_items
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import TooManyResultsError, UserError
from transforms.kernels.redundancy import redundant
from transforms.kernels.rules import SPLITS_PER_BATCH, MissingSubsetError, RuleFinder, Rules, Sides
from transforms.kernels.set_index import LONGEST_SET, SetIndex, find_sets
from transforms.options import MOST_RESULTS, Selection
from transforms.results.found import Summary
from transforms.results.itemsets import ItemsetBatch
from transforms.results.tables import holds_any
from transforms.rules import measures
from transforms.rules.batches import RuleBatch
from transforms.rules.named_itemsets import lacking_subset
from transforms.rules.options import RuleOptions
from transforms.rules.subsets import Shard, ShardPart, by_owner
from transforms.runtime import progress
from transforms.runtime.coding import shuffled_element
from transforms.runtime.scope import Cancellation
from transforms.runtime.totals import SharedTotal


@dataclass
class RuleReport:
    rules: int = 0
    best_confidence: float = 0.0


@shuffled_element
@dataclass(frozen=True, eq=False)
class ConsequentPart:
    """For the shard that owns their consequents: unfinished rules, or the itemsets that may be those consequents."""

    rules: Rules | None = None
    itemsets: ShardPart | None = None


@dataclass(frozen=True)
class RuleSearch:
    options: RuleOptions
    selection: Selection
    cancellation: Cancellation = field(default_factory=Cancellation)
    confident_total: SharedTotal = field(default_factory=SharedTotal)
    finished_total: SharedTotal = field(default_factory=SharedTotal)

    def __post_init__(self) -> None:
        if not self.options.wanted:
            raise UserError("Rules need --min_confidence, such as 0.5. Give 0 to keep every rule.")

    @property
    def longest_consequent(self) -> int:
        return min(self.options.max_consequent_length or LONGEST_SET, LONGEST_SET)

    @property
    def needs_second_shuffle(self) -> bool:
        return self.longest_consequent > 1 or self.options.prune_redundant

    def split(
        self, keyed: tuple[int, Iterable[ShardPart]], vocabulary: Vocabulary, report: RuleReport
    ) -> Iterator[Any]:
        """Gives `RuleBatch`es, or `(shard, ConsequentPart)` if a second shuffle must follow."""
        meter, shard = progress.Meter(progress.RULES), Shard.of(*keyed)
        finder = RuleFinder(shard.itemsets, shard.counts, vocabulary.counts, shard.number, shard.total)
        lengths = shard.itemsets.lengths
        most = lengths.sum() if self.longest_consequent == 1 else np.exp2(lengths).sum()
        if 0 < self._limit_of_confident < most:
            # Counting is far quicker than writing, so too many rules are refused before any is written.
            for _ in self._confident(finder, shard, vocabulary):
                pass

        def drafted(splits: np.ndarray) -> Rules:
            meter.reach(splits["row"][-1] / len(shard.counts) / shard.total)
            return finder.rules(splits)

        drafts = map(drafted, self._confident(finder, shard, vocabulary))
        if self.needs_second_shuffle:
            yield from self._by_consequent(drafts, shard)
        else:
            batches = (RuleBatch(vocabulary, rules, vocabulary.counts[rules.consequents.values]) for rules in drafts)
            yield from self._finish(batches, shard.number, report)
        meter.reach(1 / shard.total)
        report.best_confidence = finder.best_confidence

    def complete(
        self, keyed: tuple[int, Iterable[ConsequentPart]], vocabulary: Vocabulary, report: RuleReport
    ) -> Iterator[RuleBatch]:
        """All rules with one consequent meet here, with that consequent's count."""
        number, parts, singles = keyed[0], list(keyed[1]), ItemsetBatch.of_single_items(vocabulary)
        longer = (part.itemsets for part in parts if part.itemsets)
        consequents = Shard.of(number, [ShardPart(singles.items, singles.counts, 1), *longer])
        index = SetIndex.of(consequents.itemsets)
        drafts: Iterable[Rules] = [part.rules for part in parts if part.rules]
        if self.options.prune_redundant and drafts:
            every = Rules.joining(list(drafts))
            kept = np.flatnonzero(~redundant(every, len(vocabulary)))
            drafts = (every.take(kept[at : at + SPLITS_PER_BATCH]) for at in range(0, len(kept), SPLITS_PER_BATCH))

        def completed(rules: Rules) -> RuleBatch:
            rows = find_sets(index, rules.consequents)
            if rows.min() < 0:
                missing = rules.consequents.take(np.array([rows.argmin()])).values
                raise lacking_subset(vocabulary.names.take(missing).to_pylist())
            return RuleBatch(vocabulary, rules, consequents.counts[rows])

        yield from self._finish(map(completed, drafts), number, report)

    def summarise(self, reports: list[RuleReport], vocabularies: list[Vocabulary]) -> Summary:
        total = sum(report.rules for report in reports)
        self._check_size(total, self._limit)
        warn_of_unknown_items(self.options.named_items, vocabularies[0])
        return {
            "rules": total,
            "best_confidence": max((report.best_confidence for report in reports), default=0) or None,
        }

    @property
    def _limit(self) -> int:
        return 0 if self.selection.count_only else self.selection.max_results

    @property
    def _limit_of_confident(self) -> int:
        """The most confident rules that there may be, or 0 if only the finished rules can tell."""
        options, limit = self.options, self.selection.max_results
        is_filtered = options.min_lift or options.prune_redundant or options.max_p_value is not None
        if not (is_filtered or self.selection.required or self.selection.count_only):
            return limit
        return max(limit, MOST_RESULTS) if limit and self.needs_second_shuffle else 0

    def _check_size(self, rules: int, limit: int) -> None:
        if 0 < limit < rules:
            counting = "" if self.selection.count_only else " count them with --count_only,"
            raise TooManyResultsError(
                f"There are more than {self.selection.max_results:,} rules, the limit that --max_results sets. Raise "
                f"--min_confidence or the support, set --max_length or --consequent,{counting} "
                "or lift the limit with --max_results 0."
            )

    def _confident(self, finder: RuleFinder, shard: Shard, vocabulary: Vocabulary) -> Iterator[np.ndarray]:
        antecedents, threshold, total = self.options.antecedent, self.options.min_confidence or Decimal(0), 0
        may_lead = vocabulary.is_among(text.strings(antecedents)) | (not antecedents)
        sides = Sides(may_lead, self.options.may_be_consequents(vocabulary.names), self.longest_consequent)
        try:
            for splits in self.cancellation.while_wanted(finder.splits(sides, float(threshold))):
                splits = splits[
                    measures.is_confident(shard.counts[splits["row"]], splits["antecedent_count"], threshold)
                ]
                total += len(splits)
                self._check_size(self.confident_total.including(shard.number, total), self._limit_of_confident)
                if len(splits):
                    yield splits
        except MissingSubsetError as error:
            raise lacking_subset(vocabulary.names.take(error.items).to_pylist()) from None

    def _by_consequent(self, drafts: Iterator[Rules], shard: Shard) -> Iterator[tuple[int, ConsequentPart]]:
        for rules in drafts:
            for owner, rows in by_owner(rules.consequents, shard.total):
                yield owner, ConsequentPart(rules=rules.take(rows))
        short = np.flatnonzero(shard.itemsets.lengths <= self.longest_consequent)
        for owner, rows in by_owner(shard.itemsets.take(short), shard.total):
            if owner == shard.number:
                own = ShardPart(shard.itemsets.take(short[rows]), shard.counts[short[rows]], shard.total)
                yield owner, ConsequentPart(itemsets=own)

    def _finish(self, batches: Iterable[RuleBatch], number: int, report: RuleReport) -> Iterator[RuleBatch]:
        """Applies the filters that need the consequent's count, or that must not hide a rule from the pruning."""
        options = self.options
        for batch in batches:
            for item in self.selection.required:
                is_item = batch.vocabulary.is_among(text.strings([item]))
                left, right = batch.rules.antecedents, batch.rules.consequents
                batch = batch.take(np.flatnonzero(holds_any(left, is_item) | holds_any(right, is_item)))
            if options.min_lift:
                batch = batch.take(np.flatnonzero(measures.has_lift(batch.counts, options.min_lift)))
            if options.max_p_value is not None:
                p_values = batch.measure("p_value")
                significant = np.flatnonzero(measures.is_significant(p_values, options.max_p_value))
                batch = replace(batch, p_values=p_values).take(significant)
            report.rules += len(batch)
            self._check_size(self.finished_total.including(number, report.rules), self._limit)
            progress.RULES.report(found=len(batch))
            if len(batch) and not self.selection.count_only:
                yield replace(batch, extra_measures=options.extra_measures)
