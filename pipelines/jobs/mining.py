"""The graph of a mining job: read, mine, find rules, write."""

from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from pipelines.jobs.job import format_for, options_used, refuse_value_column
from transforms.apriori import Apriori
from transforms.io.assembling import BasketReader
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import with_items_in_case
from transforms.io.misreads.advice import WarnOfColumns
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.io.row_items import labels_of_frequent
from transforms.miners import AnswerQuery, Miner
from transforms.mreclat import MREclat
from transforms.options import Grouping, OutputOptions, Selection, Threshold
from transforms.query import Query
from transforms.results.tables import Table
from transforms.rules.options import RuleOptions
from transforms.runtime.elements import Gather
from transforms.runtime.memory import Budget
from transforms.runtime.scope import hold_within
from transforms.segments.facts import segments_table
from transforms.segments.mine_segments import MineSegments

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
    def of(cls, algorithm: str, source: InputOptions, *others: Any) -> MiningJob:
        """From an object of each of `KINDS`."""
        return cls(algorithm, source, *(with_items_in_case(kind, source.ignore_case) for kind in others))

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        output_format, query, source = self.checked_format(), self.query, self.source
        hold_within(Budget.of(pipeline, self.grouping.memory))
        reader = self.reader or ReadBaskets(**source.as_dict(), skip_folder=folder.path)
        blocks, summaries = pipeline | "Read" >> reader.with_summaries()
        mine, tables = AnswerQuery(MINERS[self.algorithm], query, most_bytes := reader.most_bytes()), query.tables
        if source.segment_columns:
            mine = MineSegments(query, mine, most_bytes)
            tables = [*map(Table.segmented, tables), segments_table(with_rules=self.rules.wanted)]
        answer = blocks | "Mine" >> mine
        if source.label_column:
            summaries += ((answer.items, summaries) | "KeepLabels" >> Gather(labels_of_frequent, dict),)
        if source.shape == "categorical" or self.rules.consequent_column:
            summaries += ((answer.items, *summaries) | WarnOfColumns(self.rules.consequent_column),)
        details = {"algorithm": self.algorithm} | self.options_used
        ((*answer.summaries, *summaries), *answer.tables) | WriteResult(folder, tables, output_format, details)

    @property
    def query(self) -> Query:
        return Query(self.threshold, self.selection, self.rules, self.grouping)

    def checked_format(self) -> str | None:
        """Refuses options that do not go together."""
        self.rules.check_layout(self.source.shape)
        refuse_value_column(self.source)
        return format_for(
            self.output,
            self.selection.count_only,
            beyond_itemsets=self.rules.wanted or bool(self.source.segment_columns),
        )

    @property
    def options_used(self) -> dict[str, Any]:
        return options_used(self.source, self.threshold, self.selection, self.rules, self.grouping, self.output)
