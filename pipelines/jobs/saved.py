"""The graphs of the jobs that start from a saved result: rules, and recommendations."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import apache_beam as beam
import numpy as np

from pipelines.jobs.job import format_for, options_used
from transforms import option_types as types
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import SAVED_MAP, with_items_in_case
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import ReadTable, SavedResult
from transforms.io.output.write import WriteResult
from transforms.io.read import ReadBaskets
from transforms.option_types import Options, option, same_option
from transforms.options import OutputOptions, Selection, Threshold
from transforms.results.itemsets import ITEMSETS
from transforms.rules.batches import rules_table
from transforms.rules.finding import FindRules
from transforms.rules.named_itemsets import NamedItemsets, RankItemsets
from transforms.rules.options import RecommendOptions, RuleOptions
from transforms.rules.recommending import RECOMMENDATIONS, RULE_COLUMNS, RecommendBatches


@dataclass(frozen=True, kw_only=True)
class SavedItemsets(Options):
    """The saved result, whose threshold and length cap hold unless stricter ones are given"""

    input: str | None = option(None, types.path, "RESULT", "The --output folder of a mining command.")
    min_support: Decimal | None = same_option(Threshold, "min_support")
    min_count: int | None = same_option(Threshold, "min_count")
    max_length: int | None = same_option(Selection, "max_length")
    require_item: tuple[str, ...] = same_option(Selection, "require_item")
    count_only: bool = same_option(Selection, "count_only")
    max_results: int = same_option(Selection, "max_results")


@dataclass(frozen=True, kw_only=True)
class SavedRules(Options):
    """The saved result"""

    rules: str | None = option(None, types.path, "RESULT", "The --output folder of a command that found rules.")


def _open(path: str | None, option_name: str, table: str, remedy: str, folder: ResultFolder) -> SavedResult:
    if path is None:
        raise UserError(f"--{option_name} is required: name the folder of a saved result.")
    saved = SavedResult.open(path)
    if storage.is_within(saved.path, folder.path):
        raise UserError(f"--output would replace {storage.shown(saved.path)}, which this run reads. Choose another.")
    if not saved.has(table):
        cause = "it was made with --count_only" if saved.summary["options"].get("count_only") else remedy
        raise UserError(f"{storage.shown(saved.path)} holds no {table}: {cause}.")
    return saved


def _lineage(saved: SavedResult) -> dict[str, Any]:
    """The facts of the mining that a later result rests on."""
    return {key: saved.summary[key] for key in ("algorithm", "baskets", "min_count", "itemsets", "itemsets_by_length")}


@dataclass(frozen=True)
class RulesJob:
    source: SavedItemsets
    rules: RuleOptions
    output: OutputOptions

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        output_format = format_for(self.output, self.source.count_only, has_rules=True)
        saved = _open(self.source.input, "input", ITEMSETS.name, "name the result of a mining command", folder)
        kept = {name: saved.summary["options"].get(name) for name in ("ignore_case", "item_map")}
        selection = with_items_in_case(Selection.among(self.source.as_dict()), kept["ignore_case"])
        find_rules = FindRules(with_items_in_case(self.rules, kept["ignore_case"]), selection)
        min_count, max_length = self._limits(saved)
        baskets = saved.summary["baskets"]
        itemsets, vocabulary = (
            pipeline
            | ReadTable(saved, ITEMSETS)
            | "Select" >> beam.Map(_selected, baskets, min_count, Selection(max_length=max_length).longest)
            | RankItemsets()
        )
        rules, summary = ((itemsets,), vocabulary) | find_rules
        details = _lineage(saved) | {"min_count": min_count}
        details |= options_used(self.source, self.rules, self.output, max_length=max_length, **kept)
        table = rules_table(self.rules.extra_measures)
        summaries = [summary]
        if "item_map" in saved.summary:
            summaries.append(pipeline | beam.Impulse() | "KeepItemMap" >> beam.Map(_item_map_of, saved.path))
        (tuple(summaries), (rules,)) | WriteResult(folder, [table], output_format, details)

    def _limits(self, saved: SavedResult) -> tuple[int, int | None]:
        mined, name = saved.summary["options"], storage.shown(saved.path)
        filters = {
            f"--target {mined['target']}": mined["target"] != "all",
            "--top_k": mined["top_k"],
            "--require_item": mined["require_item"],
            "--min_length": mined["min_length"] > 1,
        }
        for spelled, was_given in filters.items():
            if was_given:
                raise UserError(
                    f"{name} was mined with {spelled}, but rules need every subset's count. Mine without it."
                )
        min_count = saved.summary["min_count"]
        if self.source.min_support or self.source.min_count:
            min_count = Threshold.among(self.source.as_dict()).count_among(saved.summary["baskets"])
        if min_count < saved.summary["min_count"]:
            raise UserError(
                f"{name} was mined at a count of {saved.summary['min_count']:,}, so --min_support or --min_count "
                f"cannot ask for {min_count:,}. Raise it, or mine again."
            )
        max_length = self.source.max_length or mined["max_length"]
        if mined["max_length"] and max_length > mined["max_length"]:
            raise UserError(
                f"{name} was mined with --max_length {mined['max_length']}. Ask for no more, or mine again."
            )
        return min_count, max_length


def _item_map_of(_: bytes, path: str) -> dict[str, Any]:
    """Read by a worker, since a map may be too large for the graph."""
    return {"item_map": SavedResult.open(path).summary["item_map"]}


def _selected(batch: Any, baskets: int, min_count: int, longest: int) -> NamedItemsets:
    itemsets = NamedItemsets.of(batch["items"], batch["count"], baskets)
    rows = np.flatnonzero((itemsets.counts >= min_count) & (itemsets.items.lengths <= longest))
    return NamedItemsets(itemsets.items.take(rows), itemsets.names, itemsets.counts[rows], baskets)


@dataclass(frozen=True)
class RecommendJob:
    saved: SavedRules
    source: InputOptions
    ranking: RecommendOptions
    output: OutputOptions

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        output_format = format_for(self.output, count_only=False, has_rules=True)
        saved = _open(self.saved.rules, "rules", "rules", "mine with --min_confidence, or run pipelines.rules", folder)
        rules = pipeline | ReadTable(saved, rules_table()._replace(schema=RULE_COLUMNS))
        source = self._as_mined(saved)
        reader = ReadBaskets(**source.as_dict(), skip_folder=folder.path, labelled=True)
        blocks, summaries = pipeline | "Read" >> reader.with_summaries()
        recommendations = blocks | RecommendBatches(rules, self.ranking)
        details = _lineage(saved) | options_used(self.saved, source, self.ranking, self.output)
        (summaries, (recommendations,)) | WriteResult(folder, [RECOMMENDATIONS], output_format, details)

    def _as_mined(self, saved: SavedResult) -> InputOptions:
        """Baskets must spell their items as the rules do. An --item_map given here replaces the saved one."""
        was_lowered = bool(saved.summary["options"].get("ignore_case"))
        if self.source.ignore_case and not was_lowered:
            raise UserError(
                f"{storage.shown(saved.path)} was mined without --ignore_case, so its rules would miss lower-cased "
                "items. Drop the option, or mine with it."
            )
        saved_map = storage.join(saved.path, SAVED_MAP) if "item_map" in saved.summary else None
        return replace(self.source, ignore_case=was_lowered, item_map=self.source.item_map or saved_map)
