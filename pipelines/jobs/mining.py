"""The graph of a mining job: read, mine, find rules, write."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam

from pipelines.jobs.job import format_for, options_used
from transforms.apriori import Apriori
from transforms.io.assembling import BasketReader
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import with_items_in_case
from transforms.io.misreads.advice import WarnOfColumns
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.miners import MineBatches, Miner
from transforms.mreclat import MREclat
from transforms.options import Grouping, OutputOptions, Selection, Threshold
from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import Table
from transforms.rules.batches import rules_table
from transforms.rules.finding import FindRules
from transforms.rules.options import RuleOptions
from transforms.runtime.memory import Budget
from transforms.runtime.scope import hold_within

KINDS = (InputOptions, Threshold, Selection, RuleOptions, Grouping, OutputOptions)
MINERS: dict[str, type[Miner]] = {"mreclat": MREclat, "apriori": Apriori}


@dataclass(frozen=True)
class MiningJob:
    algorithm: str
    source: InputOptions
    threshold: Threshold
    selection: Selection
    rules: RuleOptions
    grouping: Grouping
    output: OutputOptions
    reader: BasketReader | None = None  # In place of the files of `source`.

    @classmethod
    def of(cls, algorithm: str, source: InputOptions, *others: Any) -> "MiningJob":
        """From an object of each of `KINDS`."""
        return cls(algorithm, source, *(with_items_in_case(kind, source.ignore_case) for kind in others))

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        output_format = self.checked_format()
        hold_within(Budget.of(pipeline, self.grouping.memory))
        reader = self.reader or ReadBaskets(**self.source.as_dict(), skip_folder=folder.path)
        blocks, summaries = pipeline | "Read" >> reader.with_summaries()
        miner = partial(
            MineBatches, MINERS[self.algorithm], self.threshold, grouping=self.grouping, most_bytes=reader.most_bytes()
        )
        rule_batches = []
        if self.rules.wanted:
            every = blocks | "MineForRules" >> miner(self.selection.for_rules)
            rules = (every.batches, every.vocabulary) | FindRules(self.rules, self.selection)
            rule_batches.append((rules.batches,))
        if self.rules.wanted and self.selection.is_plain:
            mined = every.with_lengths(self.selection)
        else:
            mined = blocks | "Mine" >> miner(self.selection)
        if self.source.shape == "categorical" or self.rules.consequent_column:
            summaries += ((mined.vocabulary, *summaries) | WarnOfColumns(self.rules.consequent_column),)
        summaries = (mined.summary, *([rules.summary] if self.rules.wanted else []), *summaries)
        (summaries, mined.batches, *rule_batches) | WriteResult(folder, self.tables, output_format, self.options_used)

    def checked_format(self) -> str | None:
        """Refuses options that do not go together."""
        self.rules.check_layout(self.source.shape)
        if self.rules.wanted:
            self.threshold.require("--min_confidence")
        return format_for(self.output, self.selection.count_only, has_rules=self.rules.wanted)

    @property
    def tables(self) -> list[Table]:
        return [ITEMSETS, rules_table(self.rules.extra_measures)] if self.rules.wanted else [ITEMSETS]

    @property
    def options_used(self) -> dict[str, Any]:
        return options_used(self.source, self.threshold, self.selection, self.rules, self.grouping, self.output)
