"""A finished result, in memory."""

import contextlib
import gc
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from pipelines.cli.display import describe
from pipelines.jobs.job import format_for, result_folder
from pipelines.jobs.result_tables import ITEMSETS_BY_COUNT, RULES_BY_LIFT, RowOrder, tables_of
from transforms.counting.blocks import Block, is_basket
from transforms.counting.vocabulary import Vocabulary
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.item_edits import ItemEdits
from transforms.io.output.formats import WRITERS
from transforms.io.output.saved import SavedResult
from transforms.io.tabular import cells
from transforms.options import OutputOptions
from transforms.results.itemsets import ITEMSETS, ItemsetBatch
from transforms.results.tables import ITEM, ITEMS, Table, coded_lists, plain, python_lists
from transforms.rules.options import RecommendOptions
from transforms.rules.recommending import RECOMMENDATIONS, RuleIndex

_ROWS_PER_BATCH = 1 << 18
_OWN_TO_A_FOLDER = ("format_version", "run_id", "shards")


class Result:
    """`summary` is a dict. The tables are pandas frames, which are made when they are first asked for."""

    def __init__(self, summary: dict[str, Any], tables: dict[str, pa.Table]) -> None:
        self.summary, self._tables = summary, tables

    @classmethod
    def of(cls, saved: SavedResult) -> Self:
        kinds = tables_of(saved.summary)
        return cls(saved.summary, {name: saved.read(kind) for name, kind in kinds.items() if saved.has(name)})

    def __repr__(self) -> str:
        return describe(self.summary)

    def _repr_html_(self) -> str:
        from pipelines.reporting.rendering import render

        return render("notebook.html", self.summary)

    @cached_property
    def itemsets(self) -> pd.DataFrame:
        """The commonest first."""
        return _frame(self.to_arrow("itemsets"), ITEMSETS_BY_COUNT)

    @cached_property
    def rules(self) -> pd.DataFrame:
        """By falling lift. Empty if no rules were asked for."""
        return _frame(self.to_arrow("rules"), RULES_BY_LIFT)

    @cached_property
    def recommendations(self) -> pd.DataFrame:
        """What `pipelines.recommend` saved."""
        return _frame(self.to_arrow("recommendations"), RowOrder((), ("basket", "rank")))

    def to_arrow(self, table: str = "itemsets") -> pa.Table:
        """`itemsets`, `rules` or `recommendations`, in no fixed order, and with no Python object for each row."""
        if table in self._tables:
            return self._tables[table]
        if f"first_{table}" in self.summary:
            raise UserError(f"The {table} were only counted. Mine without --count_only to get them.")
        if table not in (kinds := tables_of(self.summary)):
            raise UserError(f"A result's tables are {', '.join(kinds)}.")
        return plain(kinds[table].schema).empty_table()

    def to_mlxtend(self) -> pd.DataFrame:
        """The itemsets as mlxtend's `association_rules` takes them."""
        itemsets = self.itemsets
        return pd.DataFrame({"support": itemsets["support"], "itemsets": itemsets["items"].map(frozenset)})

    def recommend(self, basket: Iterable[Any], top_n: int | None = None) -> pd.DataFrame:
        """The best `top_n` items (5 by default) for a list of items, or for each of several such lists."""
        top_n = RecommendOptions.among({"top_n": top_n}).top_n
        items = list(basket) if is_basket(basket) else None
        block = Block.of(items if items and is_basket(items[0]) else [basket if items is None else items])
        batches = [batch.to_arrow() for batch in self._index.recommend(self._edits.applied_to(block), top_n)]
        schema = plain(RECOMMENDATIONS.schema)
        return _frame(pa.Table.from_batches([batch.cast(schema) for batch in batches], schema))

    def save(self, path: str | os.PathLike[str], *, output_format: str = "parquet", overwrite: bool = False) -> None:
        """Writes the folder that a command would, for `load` and the other commands."""
        output = OutputOptions.among({"output": path, "output_format": output_format, "overwrite": overwrite})
        format_for(output, count_only=False, has_rules=bool(self._tables.keys() - {ITEMSETS.name}))
        kinds = tables_of(self.summary)
        with result_folder(output) as folder:
            shards = {name: [folder.new_shard(name, output_format)] for name in self._tables}
            for name, (shard,) in shards.items():
                with storage.create(folder.staged(shard)) as stream:
                    writer = WRITERS[output_format](stream, kinds[name].schema)
                    for batch in filter(len, self._tables[name].to_batches(_ROWS_PER_BATCH)):
                        writer.write(self._writable(batch, kinds[name]))
                    writer.close()
            summary = {key: value for key, value in self.summary.items() if key not in _OWN_TO_A_FOLDER}
            folder.commit(shards, summary | {"options": summary["options"] | output.as_dict()})

    def report(self, path: str | os.PathLike[str], *, max_rules: int | None = None, overwrite: bool = False) -> None:
        """Writes the page that `pipelines.report` would: one HTML file that works offline."""
        from pipelines.reporting.report_file import PageOptions, write_report

        options = PageOptions.among({"output": path, "max_rules": max_rules, "overwrite": overwrite})
        batches = {name: table.to_batches(_ROWS_PER_BATCH) for name, table in self._tables.items()}
        write_report(self.summary, batches, options)

    @cached_property
    def _index(self) -> RuleIndex:
        if "rules" not in self.summary:
            raise UserError("This result holds no rules to recommend by. Mine with --min_confidence.")
        return RuleIndex.of(self.to_arrow("rules").to_batches())

    @cached_property
    def _edits(self) -> ItemEdits:
        return ItemEdits.of(bool(self.summary["options"].get("ignore_case")), self.summary.get("item_map", {}))

    def _writable(self, batch: pa.RecordBatch, kind: Table) -> Any:
        if kind is not ITEMSETS:
            return _CodedBatch(batch, kind.schema)
        items, names = coded_lists(batch["items"])
        vocabulary = Vocabulary(
            names, np.zeros(len(names), np.int64), self.summary["baskets"], self.summary["min_count"]
        )
        return ItemsetBatch(vocabulary, items, np.array(batch["count"]))


@dataclass(frozen=True)
class _CodedBatch:
    """Gives a writer the items of plain rows in a dictionary."""

    batch: pa.RecordBatch
    schema: pa.Schema

    def __len__(self) -> int:
        return len(self.batch)

    def to_arrow(self) -> pa.RecordBatch:
        return pa.record_batch([*map(self._coded, self.schema)], self.schema.names)

    def _coded(self, field: pa.Field) -> pa.Array:
        column = self.batch[field.name]
        if field.type != ITEMS:
            return column.dictionary_encode() if field.type == ITEM else column
        lists, names = coded_lists(column)
        items = pa.DictionaryArray.from_arrays(lists.values, names.cast(pa.string()))
        return pa.ListArray.from_arrays(lists.offsets, items)


def _frame(table: pa.Table, order: RowOrder | None = None) -> pd.DataFrame:
    rows = order.rows_of(table) if order else np.arange(len(table))
    return pd.DataFrame({name: _series(table[name].combine_chunks(), rows) for name in table.column_names})


def _series(column: pa.Array, rows: np.ndarray) -> pd.Series:
    if not cells.is_list(column.type):
        return column.take(rows).to_pandas()
    lists, names = coded_lists(column)
    with _collector_paused():
        return pd.Series(
            np.fromiter(python_lists(lists.take(rows), names), object, len(rows)), dtype=object, copy=False
        )


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Making many lists would set off collections that take most of the time, and free nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
