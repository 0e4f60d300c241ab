"""The graphs of the jobs that apply saved rules to new baskets: recommending, and evaluating."""

import copy
from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from pipelines.jobs.job import format_for, options_used, refuse_value_column
from pipelines.jobs.result_tables import tables_of
from pipelines.jobs.saved import as_mined, carried_over, check_format, mining_facts, open_saved, popular_supports
from transforms import option_types as types
from transforms.errors import UserError
from transforms.io.assembling import BasketReader
from transforms.io.input_options import InputOptions
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import ReadTable, SavedResult
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.option_types import Options, option
from transforms.options import OutputOptions
from transforms.rules.batches import rules_table
from transforms.rules.evaluating import EvaluateRules
from transforms.rules.recommending import IndexRules, ListOptions, RecommendBatches, coverage_of
from transforms.rules.rule_index import RULE_COLUMNS
from transforms.runtime.elements import Gather

NO_POPULAR_ITEMS = (
    "--fill popular needs the support of every frequent item, which this result does not hold. Use a result that has "
    "all its itemsets, or rules that were derived from one."
)


@dataclass(frozen=True, kw_only=True)
class SavedRules(Options):
    """The saved result"""

    rules: str | None = option(None, types.path, "RESULT", "The --output folder of a command that found rules.")


@dataclass(frozen=True)
class _RulesOnBaskets:
    saved: SavedRules
    source: InputOptions
    ranking: ListOptions
    output: OutputOptions
    reader: BasketReader | None = None  # In place of the files of `source`.

    def _open(self, folder: ResultFolder) -> SavedResult:
        remedy = "mine with --min_confidence, or run pipelines.rules"
        return open_saved(self.saved.rules, "rules", ["rules"], remedy, folder)

    def _index(self, pipeline: beam.Pipeline, saved: SavedResult, *, with_popular: bool) -> beam.PCollection:
        supports = popular_supports(pipeline, saved) if with_popular else None
        if self.ranking.fill and supports is None:
            raise UserError(NO_POPULAR_ITEMS)
        table = rules_table()._replace(schema=RULE_COLUMNS)
        return pipeline | ReadTable(saved, table.segmented() if saved.has("segments") else table) | IndexRules(supports)

    def _read(self, pipeline: beam.Pipeline, saved: SavedResult, folder: ResultFolder, *, labelled: bool) -> Any:
        """The blocks, and the parts of the summary that are about the input and its items."""
        refuse_value_column(source := as_mined(self.source, saved))
        reader = copy.copy(self.reader) or ReadBaskets(**source.as_dict(), skip_folder=folder.path)
        reader.labelled = labelled
        blocks, summaries = pipeline | "Read" >> reader.with_summaries()
        return blocks, (*carried_over(pipeline, saved, ["labels"]), *summaries)

    def _details(self, saved: SavedResult) -> dict[str, Any]:
        return mining_facts(saved) | options_used(self.saved, as_mined(self.source, saved), self.ranking, self.output)


class RecommendJob(_RulesOnBaskets):
    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        output_format = format_for(self.output, count_only=False, beyond_itemsets=True)
        check_format(self.output.output_format, is_filled=bool(self.ranking.fill))
        saved = self._open(folder)
        index = self._index(pipeline, saved, with_popular=bool(self.ranking.fill))
        blocks, summaries = self._read(pipeline, saved, folder, labelled=True)
        recommendations, tallies = blocks | RecommendBatches(index, self.ranking)
        coverage = (tallies,) | "Coverage" >> Gather(coverage_of, dict)
        table = tables_of(details := self._details(saved))["recommendations"]
        ((*summaries, coverage), (recommendations,)) | WriteResult(folder, [table], output_format, details)


class EvaluateJob(_RulesOnBaskets):
    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        saved = self._open(folder)
        index = self._index(pipeline, saved, with_popular=True)
        blocks, summaries = self._read(pipeline, saved, folder, labelled=False)
        evaluation = blocks | EvaluateRules(index, self.ranking)
        ((*summaries, evaluation),) | WriteResult(folder, [], None, self._details(saved))
