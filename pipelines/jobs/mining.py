"""The graph of a mining job: read, mine, find rules, write."""

from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from pipelines.jobs.job import format_for, options_used
from transforms.apriori import Apriori
from transforms.io.assembling import BasketReader
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import with_items_in_case
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.miners import MineBatches, Miner
from transforms.mreclat import MREclat
from transforms.options import Grouping, OutputOptions, Selection, Threshold
from transforms.results.itemsets import ITEMSETS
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
        output_format = format_for(self.output, self.selection.count_only, has_rules=self.rules.wanted)
        reader = self.reader or ReadBaskets(**self.source.as_dict(), skip_folder=folder.path)
        blocks, input_summaries = pipeline | "Read" >> reader.with_summaries()
        used = options_used(self.source, self.threshold, self.selection, self.rules, self.grouping, self.output)
        hold_within(Budget.of(pipeline, self.grouping.memory))
        if not self.rules.wanted:
            mined = blocks | "Mine" >> self._miner(self.selection)
            ((mined.summary, *input_summaries), mined.batches) | WriteResult(folder, [ITEMSETS], output_format, used)
            return

        self.threshold.require("--min_confidence")
        every = blocks | "MineForRules" >> self._miner(self.selection.for_rules)
        rules = (every.batches, every.vocabulary) | FindRules(self.rules, self.selection)
        mined = (
            every.with_lengths(self.selection)
            if self.selection.is_plain
            else blocks | "Mine" >> self._miner(self.selection)
        )
        tables = [ITEMSETS, rules_table(self.rules.extra_measures)]
        summaries = mined.summary, rules.summary, *input_summaries
        (summaries, mined.batches, (rules.batches,)) | WriteResult(folder, tables, output_format, used)

    def _miner(self, selection: Selection) -> MineBatches:
        return MineBatches(MINERS[self.algorithm], self.threshold, selection, self.grouping)
