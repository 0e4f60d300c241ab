"""What the jobs that start from a saved result share, and the job that finds rules in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.jobs.job import format_for, options_used
from pipelines.jobs.result_tables import tables_of
from transforms import option_types as types
from transforms.counting.vocabulary import SegmentedVocabulary, Vocabulary, qualified
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.as_mined import SEGMENT_OPTIONS, options_as_mined
from transforms.io.input_options import InputOptions
from transforms.io.item_edits import with_items_in_case
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import ReadTable, SavedResult
from transforms.io.output.write import WriteResult
from transforms.io.tabular.bins import SAVED_EDGES
from transforms.option_types import Options, option, same_option
from transforms.options import OutputOptions, Selection, Threshold
from transforms.results.itemsets import ITEMSETS, ItemsetBatch
from transforms.results.tables import SEGMENT, baskets_behind
from transforms.rules.batches import rules_table
from transforms.rules.finding import FindRules
from transforms.rules.named_itemsets import NamedItemsets, RankItemsets
from transforms.rules.options import RuleOptions
from transforms.runtime.elements import Gather
from transforms.segments.facts import SegmentFacts, segments_table
from transforms.segments.packs import segmented

# The summary's key for the support of each frequent item, in a result whose own tables may not list them all.
POPULAR = "popular_items"
# The keys of a summary that say how items are spelled and shown. A result that is made from another keeps them.
ABOUT_ITEMS = ("item_map", SAVED_EDGES, "labels")
_INHERITED = ("ignore_case", "item_map", "date_format", *SEGMENT_OPTIONS)


@dataclass(frozen=True, kw_only=True)
class Limits(Options):
    """Limits on the rules of a result that is already mined"""

    min_support: Decimal | None = same_option(Threshold, "min_support")
    min_count: int | None = same_option(Threshold, "min_count")
    max_length: int | None = same_option(Selection, "max_length")
    require_item: tuple[str, ...] = same_option(Selection, "require_item")
    count_only: bool = same_option(Selection, "count_only")
    max_results: int = same_option(Selection, "max_results")


@dataclass(frozen=True, kw_only=True)
class SavedItemsets(Limits):
    """The saved result, whose threshold and length cap hold unless stricter ones are given"""

    input: str | None = option(None, types.path, "RESULT", "The --output folder of a mining command.")


def open_saved(
    path: str | None, option_name: str, tables: Sequence[str], remedy: str, folder: ResultFolder
) -> SavedResult:
    """The result that a job reads. It must hold one of `tables`, and lie outside the job's own `folder`."""
    if path is None:
        raise UserError(f"--{option_name} is required: name the folder of a saved result.")
    saved = SavedResult.open(path)
    if storage.is_within(saved.path, folder.path):
        raise UserError(f"--output would replace {storage.shown(saved.path)}, which this run reads. Choose another.")
    if not any(map(saved.has, tables)):
        cause = "it was made with --count_only" if saved.summary["options"].get("count_only") else remedy
        raise UserError(f"{storage.shown(saved.path)} holds no {' or '.join(tables)}: {cause}.")
    return saved


def mining_facts(saved: SavedResult) -> dict[str, Any]:
    """What a later result says about the mining that it rests on."""
    return {key: saved.summary[key] for key in ("algorithm", "baskets", "min_count", "itemsets", "itemsets_by_length")}


def carried_over(pipeline: beam.Pipeline, saved: SavedResult, keys: Sequence[str]) -> tuple[beam.PCollection, ...]:
    """These keys of the saved summary, as a part of a new one. A worker reads them: they may not fit in the graph."""
    if not (keys := [key for key in keys if key in saved.summary]):
        return ()
    return (pipeline | "Saved" >> beam.Impulse() | "CarryOver" >> beam.Map(_summary_part, saved.path, keys),)


def _summary_part(_: bytes, path: str, keys: list[str]) -> dict[str, Any]:
    summary = SavedResult.open(path).summary
    return {key: summary[key] for key in keys}


def as_mined(source: InputOptions, saved: SavedResult) -> InputOptions:
    """The options under which new baskets spell their items as the result does."""
    return options_as_mined(saved.summary, source, saved.path)


def check_format(output_format: str, *, is_scored: bool = False, is_filled: bool = False) -> None:
    if is_scored and output_format == "fimi":
        raise UserError("--output_format fimi cannot hold the columns of a scored result. Use parquet, csv or jsonl.")
    if is_filled and output_format != "parquet":
        raise UserError("The empty antecedents of --fill need --output_format parquet. For CSV, export that result.")


def itemset_filter(summary: dict[str, Any]) -> str | None:
    """The option, if any, by which a result leaves out frequent itemsets that are shorter than some that it holds."""
    mined = Selection.among(summary["options"])
    filters = {
        f"--target {mined.target}": mined.target != "all",
        "--top_k": mined.top_k,
        "--require_item": mined.require_item,
        "--min_length": mined.min_length > 1,
    }
    return next((spelled for spelled, was_given in filters.items() if was_given), None)


def lists_popular_items(summary: dict[str, Any]) -> bool:
    """Whether the result's itemsets include every frequent item, with its support in the mined baskets."""
    is_as_mined = not (summary.get("scored") or summary.get("kept") or summary["options"].get("count_only"))
    return "first_itemsets" in summary and is_as_mined and not itemset_filter(summary)


def supports_of_items(itemsets: Any) -> dict[str, float]:
    """From an Arrow batch or table of itemsets, the support of each single item, by its `qualified` name if any."""
    singles = itemsets.filter(pc.equal(pc.list_value_length(itemsets["items"]), 1))
    items = pc.list_flatten(singles["items"]).cast(pa.string())
    items = qualified(singles[SEGMENT], items) if SEGMENT in singles.schema.names else items
    return dict(zip(items.to_pylist(), singles["support"].to_pylist(), strict=True))


def popular_supports(pipeline: beam.Pipeline, saved: SavedResult) -> beam.PCollection | None:
    """Dicts from item to support, which between them hold the mining's frequent items. None if those are not known."""
    if POPULAR in saved.summary:
        return pipeline | "Popular" >> beam.Impulse() | beam.Map(_saved_supports, saved.path)
    if lists_popular_items(saved.summary):
        return (
            pipeline
            | "ReadItems" >> ReadTable(saved, tables_of(saved.summary)["itemsets"])
            | beam.Map(supports_of_items)
        )
    return None


def _saved_supports(_: bytes, path: str) -> dict[str, float]:
    return SavedResult.open(path).summary[POPULAR]


def popular_part(parts: list[dict[str, float]]) -> dict[str, Any]:
    """The part of a summary that lists the frequent items, commonest first."""
    supports = [entry for part in parts for entry in part.items()]
    return {POPULAR: dict(sorted(supports, key=lambda entry: (-entry[1], entry[0])))}


def popular_part_of(vocabulary: Vocabulary) -> dict[str, Any]:
    singles = ItemsetBatch.of_single_items(vocabulary)
    rows = segmented(singles) if isinstance(vocabulary, SegmentedVocabulary) else singles
    return popular_part([supports_of_items(rows.to_arrow())])


@dataclass(frozen=True)
class RulesJob:
    source: SavedItemsets
    rules: RuleOptions
    output: OutputOptions

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None:
        output_format = format_for(self.output, self.source.count_only, beyond_itemsets=True)
        saved = open_saved(self.source.input, "input", [ITEMSETS.name], "name the result of a mining command", folder)
        self.rules.check_layout(saved.summary["options"].get("layout"))
        spelling = {name: saved.summary["options"].get(name) for name in _INHERITED}
        selection = with_items_in_case(Selection.among(self.source.as_dict()), spelling["ignore_case"])
        find_rules = FindRules(with_items_in_case(self.rules, spelling["ignore_case"]), selection)
        threshold, max_length = self._limits(saved)
        baskets, longest = saved.summary["baskets"], Selection(max_length=max_length).longest
        saved_itemsets = ITEMSETS.segmented() if saved.has("segments") else ITEMSETS
        itemsets, vocabulary = (
            pipeline
            | ReadTable(saved, saved_itemsets)
            | "Select" >> beam.Map(_selected, baskets, threshold, longest)
            | RankItemsets()
        )
        rules, summary = ((itemsets,), vocabulary) | find_rules
        details = mining_facts(saved) | options_used(
            self.source, self.rules, self.output, max_length=max_length, **spelling
        )
        summaries = (summary, *carried_over(pipeline, saved, [*ABOUT_ITEMS, POPULAR]))
        if POPULAR not in saved.summary and lists_popular_items(saved.summary):
            summaries += (vocabulary | beam.Map(popular_part_of),)
        tables, contents = [rules_table(self.rules.extra_measures)], [rules]
        if saved.has("segments"):
            tables = [tables[0].segmented(), segments_table(with_rules=True)]
            contents = [rules | "AddSegments" >> beam.Map(segmented)]
            before = pipeline | "ReadSegments" >> ReadTable(saved, segments_table(with_rules=False))
            facts = before | beam.Map(self._segment_facts), contents[0] | beam.Map(SegmentFacts.of_rows)
            joined = (facts,) | "JoinFacts" >> Gather(SegmentFacts.joining, SegmentFacts)
            contents.append(joined | "Segments" >> beam.Map(SegmentFacts.rows, tables[-1]))
        else:
            details["min_count"] = threshold.count_among(baskets)
        (summaries, *((part,) for part in contents)) | WriteResult(folder, tables, output_format, details)

    def _segment_facts(self, rows: Any) -> SegmentFacts:
        """What the mining knew of some segments, under this job's threshold."""
        columns, asked = (
            {name: np.array(rows[name]) for name in rows.schema.names[1:]},
            Threshold.among(self.source.as_dict()),
        )
        if asked.is_given:
            min_counts = asked.counts_among(columns["baskets"])
            if len(lower := np.flatnonzero(min_counts < columns["min_count"])):
                name = f"The segment {quoted(rows[SEGMENT][lower[0]].as_py())}"
                raise _too_low(name, columns["min_count"][lower[0]], min_counts[lower[0]])
            columns["min_count"] = min_counts
        return SegmentFacts(rows[SEGMENT], columns)

    def _limits(self, saved: SavedResult) -> tuple[Threshold, int | None]:
        name, mined_length = storage.shown(saved.path), saved.summary["options"]["max_length"]
        if spelled := itemset_filter(saved.summary):
            raise UserError(f"{name} was mined with {spelled}, but rules need every subset's count. Mine without it.")
        threshold, mined_count = Threshold.among(self.source.as_dict()), saved.summary["min_count"]
        if not threshold.is_given:
            threshold = Threshold(min_count=max(1, mined_count))  # A scored result has no threshold.
        if (min_count := threshold.count_among(saved.summary["baskets"])) < mined_count:
            raise _too_low(name, mined_count, min_count)
        max_length = self.source.max_length or mined_length
        if mined_length and max_length > mined_length:
            raise UserError(f"{name} was mined with --max_length {mined_length}. Ask for no more, or mine again.")
        return threshold, max_length


def _too_low(name: str, mined_count: int, min_count: int) -> UserError:
    return UserError(
        f"{name} was mined at a count of {mined_count:,}, so --min_support or --min_count cannot ask for "
        f"{min_count:,}. Raise it, or mine again."
    )


def _selected(batch: Any, baskets: int, threshold: Threshold, longest: int) -> NamedItemsets:
    sizes = baskets_behind(batch) if SEGMENT in batch.schema.names else np.array([baskets])
    is_kept = (batch["count"].to_numpy() >= threshold.counts_among(sizes)) & (
        batch["items"].value_lengths().to_numpy() <= longest
    )
    batch = batch.filter(is_kept)
    if SEGMENT in batch.schema.names:
        return NamedItemsets.of_segments(batch, sizes[is_kept])
    return NamedItemsets.of(batch["items"], batch["count"], baskets)
