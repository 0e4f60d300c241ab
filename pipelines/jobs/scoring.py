"""The graph of a scoring job: read a result or a list of itemsets, count them on the baskets, write."""

from dataclasses import dataclass
from typing import Any

import apache_beam as beam

from pipelines.jobs.job import format_for, options_used
from pipelines.jobs.result_tables import tables_of
from pipelines.jobs.saved import (
    as_mined,
    carried_over,
    check_format,
    mining_facts,
    open_saved,
    popular_part,
    popular_supports,
)
from transforms import option_types as types
from transforms.errors import UserError
from transforms.io.assembling import BasketReader
from transforms.io.input_options import InputOptions
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import ReadTable
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.option_types import Options, option
from transforms.options import OutputOptions, Selection
from transforms.rules.options import RuleOptions
from transforms.runtime.elements import Gather
from transforms.scoring.given import GivenRows
from transforms.scoring.score import Score


@dataclass(frozen=True, kw_only=True)
class Scored(Options):
    """What to count"""

    result: str | None = option(None, types.path, "RESULT", "A saved result, whose itemsets and rules are counted.")
    itemsets: str | None = option(None, types.path, "FILE", "A file of baskets, each of which is an itemset to count.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.result is None) == (self.itemsets is None):
            raise UserError(
                "Give either --result, the folder of a saved result, or --itemsets, a file that lists some."
            )


@dataclass(frozen=True)
class _Subject:
    """What is counted: `GivenRows` by table, how to read the baskets, and what the summary takes from it."""

    rows: dict[str, beam.PCollection]
    source: InputOptions
    facts: dict[str, Any]
    summaries: tuple[beam.PCollection, ...] = ()
    has_segments: bool = False


@dataclass(frozen=True)
class ScoreJob:
    scored: Scored
    source: InputOptions
    output: OutputOptions
    reader: BasketReader | None = None  # In place of the files of `source`.

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        check_format(self.output.output_format, is_scored=True)
        output_format = format_for(self.output, count_only=False, beyond_itemsets=False)
        subject = self._saved(pipeline, folder) if self.scored.result else self._listed(pipeline)
        used = options_used(self.scored, subject.source, self.output)["options"]
        details = subject.facts | {"scored": True, "min_count": 0, "options": subject.facts["options"] | used}
        kinds = tables_of(details | dict.fromkeys(subject.rows))
        tables = [kinds[name] for name in (*subject.rows, "segments") if name in kinds]

        reader = self.reader or ReadBaskets(**subject.source.as_dict(), skip_folder=folder.path)
        blocks, input_summaries = pipeline | "Read" >> reader.with_summaries()
        batches, summary = blocks | Score(
            [*subject.rows.values()], tables, "segments" in kinds and not subject.has_segments
        )
        summaries = (summary, *subject.summaries, *input_summaries)
        (summaries, *((part,) for part in batches)) | WriteResult(folder, tables, output_format, details)

    def _saved(self, pipeline: beam.Pipeline, folder: ResultFolder) -> _Subject:
        names = ["itemsets", "rules"]
        saved = open_saved(self.scored.result, "result", names, "name the result of a mining command", folder)
        rows = {
            name: pipeline
            | f"Read{name.title()}" >> ReadTable(saved, tables_of(saved.summary)[name])
            | f"Code{name.title()}" >> beam.Map(GivenRows.of_saved).with_output_types(GivenRows)
            for name in filter(saved.has, names)
        }
        facts = mining_facts(saved)
        facts["saved_baskets"] = facts.pop("baskets")
        # The thresholds do not hold on these baskets, but the other options still say which rows there are.
        mined = saved.summary["options"]
        facts |= options_used(Selection.among(mined), RuleOptions.among(mined))
        summaries = carried_over(pipeline, saved, ["labels"])
        if (supports := popular_supports(pipeline, saved)) is not None:
            summaries += ((supports,) | "KeepPopular" >> Gather(popular_part, dict),)
        return _Subject(rows, as_mined(self.source, saved), facts, summaries, "segments" in saved.summary)

    def _listed(self, pipeline: beam.Pipeline) -> _Subject:
        reader = ReadBaskets(self.scored.itemsets, ignore_case=self.source.ignore_case, encoding=self.source.encoding)
        rows = pipeline | "ReadItemsets" >> reader | beam.Map(GivenRows.of_baskets).with_output_types(GivenRows)
        return _Subject({"itemsets": rows}, self.source, {"algorithm": None} | options_used(Selection()))
