"""A finished result, in memory."""

import copy
import glob
import os
import warnings
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, Self, Unpack

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.cli.display import NO_KNOWN_ITEM, describe
from pipelines.jobs.exporting import ExportOptions, export, flat_table
from pipelines.jobs.job import format_for, result_folder
from pipelines.jobs.one_segment import one_segment, segment_named, segments_of, totals_of
from pipelines.jobs.recommending import NO_POPULAR_ITEMS, EvaluateJob, RecommendJob
from pipelines.jobs.result_tables import ROW_ORDERS, is_segmented, tables_of
from pipelines.jobs.saved import POPULAR, check_format, lists_popular_items, popular_part, supports_of_items
from pipelines.library.given import is_path
from pipelines.library.keywords import DeriveKeywords, InputKeywords, JobKeywords
from pipelines.library.notebook import InlineReport
from pipelines.library.recommender import Recommender, Suggestion, listed_baskets
from pipelines.library.signatures import as_keywords, naming_keywords, taking
from pipelines.library.tables import frame_of, own_copy, rows_among, writable
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.item_edits import ItemEdits
from transforms.io.output.formats import WRITERS
from transforms.io.output.saved import SavedResult
from transforms.options import OutputOptions
from transforms.results.tables import FIRST_ROWS, SEGMENT, plain, summary_rows
from transforms.rules.batches import SIDES
from transforms.rules.recommending import ListOptions
from transforms.rules.rule_index import CodedRules, RuleIndex
from transforms.segments.facts import segments_table
from transforms.text import text_of

Path = str | os.PathLike[str]
Fill = Literal["popular"] | None
TableName = Literal["itemsets", "rules", "recommendations", "segments"]

_ROWS_PER_BATCH = 1 << 18
_OWN_TO_A_FOLDER = ("format_version", "run_id", "shards")
_HOW_TO_GET = {
    "itemsets": "Use the result that it was made from",
    "rules": "Mine with --min_confidence, or call derive_rules",
    "recommendations": "Call recommend",
    "segments": "Mine with --segment_column or --period",
}


def _table_property(name: str, doc: str) -> Any:
    def get(result: Result) -> pd.DataFrame:
        if name not in result._frames:
            result._frames[name] = frame_of(result._table(name), ROW_ORDERS[name])
        if name not in result._tables:
            warnings.warn(as_keywords(_lacking(name)), stacklevel=2)
        return own_copy(result._frames[name])

    def refuse(result: Result, value: Any) -> None:
        raise AttributeError(f"A result's {name} cannot be assigned. For a result of some rows, call keep(frame).")

    return property(get, refuse, doc=doc)


def _lacking(table: str) -> str:
    return f"This result holds no {table}. {_HOW_TO_GET[table]}."


class Result:
    """`summary` is a dict, and the tables are pandas frames. Each is a copy, so changing one changes no result."""

    itemsets: pd.DataFrame = _table_property("itemsets", "The commonest first.")
    rules: pd.DataFrame = _table_property("rules", "By falling lift.")
    recommendations: pd.DataFrame = _table_property("recommendations", "What `pipelines.recommend` saved.")
    segments: pd.DataFrame = _table_property("segments", "The baskets, threshold and results of each segment.")

    def __init__(self, summary: dict[str, Any], tables: dict[str, pa.Table]) -> None:
        self.summary, self._tables = summary, tables
        self._frames: dict[str, pd.DataFrame] = {}

    @classmethod
    def of(cls, saved: SavedResult) -> Self:
        kinds = tables_of(saved.summary)
        return cls(saved.summary, {name: saved.read_coded(kind) for name, kind in kinds.items() if saved.has(name)})

    def __repr__(self) -> str:
        return describe(self.summary, as_keywords)

    def _repr_html_(self) -> str:
        from pipelines.reporting.rendering import render

        return render("notebook.html", self.summary)

    @naming_keywords
    def to_arrow(self, table: str = "itemsets") -> pa.Table:
        """`itemsets`, `rules` or `recommendations`, in no fixed order, and with no Python object for each row."""
        held = self._table(table)
        return held.cast(plain(held.schema))

    def _table(self, table: str) -> pa.Table:
        """Its items may be dictionary-encoded."""
        if table in self._tables:
            return self._tables[table]
        if f"first_{table}" in self.summary:
            raise UserError(f"The {table} were only counted. Mine without --count_only to get them.")
        if table not in (kinds := {"segments": segments_table(with_rules=False)} | tables_of(self.summary)):
            raise UserError(f"A result's tables are {', '.join(kinds)}.")
        return plain(kinds[table].schema).empty_table()

    @naming_keywords
    def segment(self, name: Any) -> Result:
        """One segment, as a result that has no segments. `name` is its text in the column `segment`."""
        if not is_segmented(self.summary) or not self._tables:
            raise UserError(_lacking("segments") if self._tables else "The result holds no tables.")
        segment = segment_named(text_of(name), segments_of(self._tables))
        return Result(*one_segment(copy.deepcopy(self.summary), self._tables, segment))

    def to_mlxtend(self) -> pd.DataFrame:
        """The itemsets as mlxtend's `association_rules` takes them."""
        self._refuse_segments()
        itemsets = frame_of(self.to_arrow("itemsets"), ROW_ORDERS["itemsets"])
        return pd.DataFrame({"support": itemsets["support"], "itemsets": itemsets["items"].map(frozenset)})

    @naming_keywords
    def flat(self, table: TableName = "rules") -> pd.DataFrame:
        """A table as `export` writes it: each list of items is one text, made of their labels if there are any."""
        return flat_table(table, self._held(table), self.summary.get("labels", {})).to_pandas()

    @naming_keywords
    def keep(self, frame: pd.DataFrame) -> Result:
        """A result that holds only these rows of `rules` or of `itemsets`, and no other table.

        strong = result.keep(result.rules.query("lift > 3"))
        """
        columns = set(getattr(frame, "columns", ()))
        name, sides = ("rules", [*SIDES]) if columns >= {*SIDES} else ("itemsets", ["items"])
        if not columns >= {*sides}:
            raise UserError("keep takes rows of `rules` or `itemsets`, as a frame that still has their lists of items.")
        table = rows_among(self._held(name), frame, sides)
        dropped = ("first_itemsets",) if name == "rules" else ("first_rules", "rules", "best_confidence")
        summary = {key: value for key, value in self.summary.items() if key not in (*dropped, *_OWN_TO_A_FOLDER)}
        first_rows = summary_rows(ROW_ORDERS[name].sorted(table, FIRST_ROWS))
        summary |= {"kept": True, name: len(table), f"first_{name}": first_rows}
        if name == "itemsets":
            summary |= totals_of(table)
        if self._popular is not None:
            summary |= popular_part([self._popular])
        tables = {name: table}
        if "segments" in self._tables:
            segments = self.to_arrow("segments").select(tables_of(summary)["segments"].schema.names)
            sizes = np.bincount(pc.index_in(table[SEGMENT], segments[SEGMENT]), minlength=len(segments))
            tables["segments"] = segments.set_column(segments.column_names.index(name), name, pa.array(sizes))
            summary["first_segments"] = segments_of(tables)[:FIRST_ROWS]
        return Result(copy.deepcopy(summary), tables)

    @taking("DeriveKeywords")
    def derive_rules(
        self, *, pipeline_options: Any = None, progress: bool | None = None, **options: Unpack[DeriveKeywords]
    ) -> Result:
        """The rules of these itemsets, as a new result, with no new mining. It needs `min_confidence`."""
        self._require("itemsets")
        return _jobs().derive_rules(self, options, pipeline_options, progress)

    @taking("JobKeywords")
    def score(
        self,
        data: Any = None,
        *,
        pipeline_options: Any = None,
        progress: bool | None = None,
        **options: Unpack[JobKeywords],
    ) -> Result:
        """Every itemset and rule of this result, counted on other baskets, which are given as to `mine`."""
        return _jobs().score(self, data, options, pipeline_options, progress)

    @taking("JobKeywords")
    def evaluate(
        self,
        data: Any = None,
        top_n: int | None = None,
        *,
        fill: Fill = None,
        pipeline_options: Any = None,
        progress: bool | None = None,
        **options: Unpack[JobKeywords],
    ) -> Result:
        """How often the rules recommend an item that is hidden from its basket: see the new result's `evaluation`."""
        ranking = self._ranking(top_n, fill)
        return _jobs().apply_rules(EvaluateJob, self._rules_only(), data, ranking, options, pipeline_options, progress)

    @property
    def evaluation(self) -> dict[str, Any] | None:
        """The hit rate and the other measures, if this result came from `evaluate`."""
        return self.summary.get("evaluation")

    @taking("InputKeywords")
    def recommend(
        self, basket: Any = None, top_n: int | None = None, *, fill: Fill = None, **options: Unpack[InputKeywords]
    ) -> pd.DataFrame:
        """The best `top_n` items (5 by default) for a list of items, or for each basket of any data that `mine` takes.

        The column `basket` has the keys of a Series or a dict, and the index of a frame that has a basket in each
        row. `fill="popular"` pads short lists with the commonest items.
        """
        ranking = self._ranking(top_n, fill)
        if isinstance(basket, str) and storage.is_local(basket) and not _names_a_file(basket):
            raise UserError(f"A basket must be a list of items, and no file is named {quoted(basket)}.")
        splits_texts = options.get("item_separator") not in (None, "none")
        baskets, keys = (None if is_path(basket) else listed_baskets(basket, splits_texts)) or (None, None)
        if baskets is not None and not options:
            table = self._recommender.for_baskets(baskets, ranking, by_position=keys is not None)
            return _with_keys(frame_of(table), keys)
        data = basket if baskets is None else baskets
        found = _jobs().apply_rules(RecommendJob, self._rules_only(), data, ranking, options)
        if not found.summary["knows_an_item"]:
            warnings.warn(NO_KNOWN_ITEM, stacklevel=3)
        if options.get("basket_column") or data is None or is_path(data):
            return found.recommendations
        frame = found.recommendations
        frame["basket"] = frame["basket"].str.replace(r"(?s).*:", "", regex=True).astype(int)  # The row's number.
        frame = frame.sort_values(["basket", "rank"], ignore_index=True)
        return _with_keys(frame, basket.index.to_flat_index() if isinstance(basket, pd.DataFrame) else keys)

    @naming_keywords
    def suggest(self, basket: Iterable[Any], top_n: int | None = None, *, fill: Fill = None) -> list[Suggestion]:
        """`recommend` for one list of items, as named tuples. It makes no frame, so it suits a service."""
        ranking = self._ranking(top_n, fill)
        return self._recommender.for_one(basket, ranking)

    @naming_keywords
    def save(self, path: Path, *, output_format: str = "parquet", overwrite: bool = False) -> None:
        """Writes the folder that a command would, for `load` and the other commands."""
        output = OutputOptions.among({"output": path, "output_format": output_format, "overwrite": overwrite})
        format_for(output, count_only=False, beyond_itemsets=bool(self._tables.keys() - {"itemsets"}))
        is_filled = "recommendations" in self._tables and bool(self.summary["options"].get("fill"))
        check_format(output_format, is_scored="scored" in self.summary, is_filled=is_filled)
        kinds = tables_of(self.summary)
        with result_folder(output) as folder:
            shards = {name: [folder.new_shard(name, output_format)] for name in self._tables}
            for name, (shard,) in shards.items():
                with storage.create(folder.staged(shard)) as stream:
                    writer = WRITERS[output_format](stream, kinds[name].schema)
                    for batch in filter(len, self._tables[name].to_batches(_ROWS_PER_BATCH)):
                        writer.write(writable(batch, kinds[name].schema, output_format, self.summary["baskets"]))
                    writer.close()
            summary = {key: value for key, value in self.summary.items() if key not in _OWN_TO_A_FOLDER}
            folder.commit(shards, summary | {"options": summary["options"] | output.as_dict()})

    @naming_keywords
    def export(self, path: Path, *, table: TableName | None = None, overwrite: bool = False) -> None:
        """Writes the .xlsx or .csv file that `pipelines.export` would."""
        options = ExportOptions.among({"output": path, "table": table, "overwrite": overwrite})
        export(self.summary, self._tables, self.to_arrow, options)

    @naming_keywords
    def report(
        self,
        path: Path | None = None,
        *,
        max_rules: int | None = None,
        segment: str | Iterable[str] | None = None,
        overwrite: bool = False,
    ) -> InlineReport | None:
        """Writes the page that `pipelines.report` would. With no path, gives it to a notebook to show."""
        from pipelines.reporting.report_file import PageOptions, notebook_report, write_report

        options = PageOptions.among(
            {"output": path, "max_rules": max_rules, "segment": segment, "overwrite": overwrite}
        )
        batches = {name: table.to_batches(_ROWS_PER_BATCH) for name, table in self._tables.items()}
        if path is None:
            return InlineReport(notebook_report(self.summary, batches, options))
        write_report(self.summary, batches, options)
        return None

    def _held(self, table: str) -> pa.Table:
        self._require(table)
        return self.to_arrow(table)

    def _require(self, table: str) -> None:
        self._table(table)  # This refuses a table that was only counted, or that no result has.
        if table not in self._tables:
            raise UserError(_lacking(table))

    def _ranking(self, top_n: int | None, fill: Fill) -> ListOptions:
        self._require("rules")
        ranking = ListOptions(top_n=top_n, fill=fill)  # type: ignore[arg-type]
        if fill and self._popular is None:
            raise UserError(NO_POPULAR_ITEMS)
        return ranking

    def _rules_only(self) -> Result:
        """What a job needs in order to recommend, which spares it saving the itemsets."""
        summary = {key: value for key, value in self.summary.items() if key != "first_itemsets"}
        popular = {} if self._popular is None else {POPULAR: self._popular}
        return Result(summary | popular, {name: self._tables[name] for name in {"rules", "segments"} & {*self._tables}})

    def _refuse_segments(self) -> None:
        if is_segmented(self.summary):
            raise UserError(
                "This result has segments. Take one with result.segment(name), or give a table that has them."
            )

    @cached_property
    def _popular(self) -> dict[str, float] | None:
        if lists_popular_items(self.summary):
            return supports_of_items(self._tables["itemsets"])
        return self.summary.get(POPULAR)

    @cached_property
    def _recommender(self) -> Recommender:
        self._refuse_segments()
        parts = [*map(CodedRules.of, filter(len, self._tables["rules"].to_batches(_ROWS_PER_BATCH)))]
        edits = ItemEdits.of(bool(self.summary["options"].get("ignore_case")), self.summary.get("item_map", {}))
        return Recommender(RuleIndex.of(parts, [self._popular or {}]), edits)


def _jobs() -> Any:
    """Imported late, since a job gives a `Result`."""
    from pipelines.library import jobs

    return jobs


def _names_a_file(pattern: str) -> bool:
    return storage.exists(path := storage.absolute(pattern)) or glob.has_magic(path)


def _with_keys(frame: pd.DataFrame, keys: pd.Index | None) -> pd.DataFrame:
    """Replaces each basket's position with its key."""
    return frame if keys is None else frame.assign(basket=keys.take(frame["basket"].astype(int)))
