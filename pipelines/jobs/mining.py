"""The graph of a mining job: read, mine, find rules, write."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import apache_beam as beam

from pipelines.jobs.job import format_for, options_used
from transforms.apriori import MineByApriori
from transforms.io.assembling import BasketReader
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import with_items_in_case
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.miners import BatchMiner, wanted_rows, with_lengths
from transforms.mreclat import MineByMREclat
from transforms.options import Grouping, OutputOptions, Selection, Threshold
from transforms.results.itemsets import ITEMSETS
from transforms.rules.batches import rules_table
from transforms.rules.finding import FindRules
from transforms.rules.options import RuleOptions

KINDS = (InputOptions, Threshold, Selection, RuleOptions, Grouping, OutputOptions)
MINERS: dict[str, type[BatchMiner]] = {"mreclat": MineByMREclat, "apriori": MineByApriori}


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
        if not self.rules.wanted:
            itemsets, _, summary = blocks | "Mine" >> self._miner(self.selection)
            ((summary, *input_summaries), itemsets) | WriteResult(folder, [ITEMSETS], output_format, used)
            return

        # Rules need the count of every subset, so filters on itemsets must not prune the search that feeds them.
        self.threshold.require("--min_confidence")
        max_results = 0 if self.selection.count_only else self.selection.max_results
        everything = Selection(max_length=self.selection.max_length, max_results=max_results)
        itemsets, vocabulary, summary = blocks | "MineForRules" >> self._miner(everything)
        rules, rule_summary = (itemsets, vocabulary) | FindRules(self.rules, self.selection)
        if self.selection.is_plain:
            select = partial(beam.FlatMap, wanted_rows, self.selection)
            itemsets = tuple(part | f"Select{number}" >> select() for number, part in enumerate(itemsets))
            summary = summary | "SelectLengths" >> beam.Map(with_lengths, self.selection)
        else:
            itemsets, _, summary = blocks | "Mine" >> self._miner(self.selection)
        tables = [ITEMSETS, rules_table(self.rules.extra_measures)]
        ((summary, rule_summary, *input_summaries), itemsets, (rules,)) | WriteResult(
            folder, tables, output_format, used
        )

    def _miner(self, selection: Selection) -> BatchMiner:
        return MINERS[self.algorithm](self.threshold, selection, self.grouping)
