"""Result folders for a user's own pipeline: a sink that writes one, and a source of a saved one's rules."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from apache_beam.typehints.row_type import RowTypeConstraint
from apache_beam.typehints.schemas import named_fields_from_element_type
from apache_beam.typehints.typehints import TupleConstraint

from transforms.counting.blocks import key_text
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.output.result_folder import ResultFolder
from transforms.io.output.saved import ReadTable, SavedResult
from transforms.io.output.write import WriteResult
from transforms.options import OutputOptions, Selection
from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import SEGMENT, ArrowBatch, Table, baskets_behind, plain, with_segments
from transforms.rules.batches import rule_row_type, rules_table
from transforms.rules.measures import EXTRA_MEASURES
from transforms.rules.options import RuleOptions
from transforms.runtime.elements import Gather, as_columns, require_batch
from transforms.segments.facts import SegmentFacts, segments_table

_ROWS_PER_BATCH = 1 << 16
_FAR = 1 << 62


class SaveResult(beam.PTransform):
    """Writes a result folder, which `load` and the commands take.

        itemsets | SaveResult("gs://shop/out")
        {"itemsets": itemsets, "rules": rules} | SaveResult("out", overwrite=True)

    In: the rows of `MREclat` and `AssociationRules`, which may be filtered. The pairs of `PerKey` make segments.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, output_format: str = "parquet", overwrite: bool = False
    ) -> None:
        super().__init__()
        self._output = OutputOptions.among({"output": path, "output_format": output_format, "overwrite": overwrite})
        if output_format == "fimi":
            raise UserError("SaveResult writes parquet, csv or jsonl. Choose one of those.")

    def expand(self, rows: Any) -> beam.PCollection[str]:
        given = dict(rows) if isinstance(rows, Mapping) else {"itemsets": rows}
        if not {*given} <= {"itemsets", "rules"} or not isinstance(next(iter(given.values()), None), beam.PCollection):
            raise UserError('SaveResult takes itemsets, or a dict with "itemsets", "rules" or both.')
        keyed = {isinstance(one.element_type, TupleConstraint) for one in given.values()}
        if len(keyed) > 1:
            raise UserError("Either the itemsets and the rules both have keys, or neither has.")
        rules = (
            RuleOptions(min_confidence=Decimal(0), measure=_extra_measures(given["rules"]))
            if "rules" in given
            else None
        )
        kinds = [ITEMSETS, rules_table(rules.extra_measures if rules else ())]
        tables, contents, facts = [table for table in kinds if table.name in given], [], []
        for table in tables:
            require_batch(own := given[table.name])
            batch = beam.BatchElements(_ROWS_PER_BATCH, _ROWS_PER_BATCH, record_metrics=False)
            batches = own | f"Batch{table.name}" >> batch | f"Code{table.name}" >> beam.Map(_batch_of, table, *keyed)
            contents.append((batches,))
            facts.append(batches | f"Facts{table.name}" >> beam.Map(_facts_of))
        joined = (tuple(facts),) | "JoinFacts" >> Gather(_joined, SegmentFacts)
        summary = joined | "Summarise" >> beam.Map(_summary_of)
        if keyed == {True}:
            tables = [*map(Table.segmented, tables), segments_table(with_rules=bool(rules))]
            contents.append((joined | "Segments" >> beam.Map(SegmentFacts.rows, tables[-1]),))
        options = Selection().as_dict() | (rules or RuleOptions()).as_dict() | self._output.as_dict()
        details = {"algorithm": None, "kept": True, "options": options | {"min_confidence": 0.0 if rules else None}}
        folder = ResultFolder.claim(storage.absolute(str(self._output.output)), self._output.overwrite)
        return ((summary,), *contents) | WriteResult(folder, tables, self._output.output_format, details)


def _extra_measures(rules: beam.PCollection) -> tuple[str, ...]:
    row_type = getattr(rules.element_type, "tuple_types", [rules.element_type])[-1]
    fields = named_fields_from_element_type(row_type) if isinstance(row_type, RowTypeConstraint) else ()
    return tuple(name for name, _ in fields if name in EXTRA_MEASURES)


def _batch_of(rows: Any, table: Any, keyed: bool) -> ArrowBatch:
    if keyed == (type(rows[0]) is not tuple):
        raise UserError("Say whether these rows have keys, with with_output_types on the step that gives them.")
    columns = as_columns([row for _, row in rows] if keyed else rows, plain(table.schema))
    batch = ArrowBatch.of_plain(columns, table.schema).rows
    return ArrowBatch(
        with_segments(batch, pa.array([key_text(key) for key, _ in rows]).dictionary_encode()) if keyed else batch
    )


def _facts_of(batch: ArrowBatch) -> SegmentFacts:
    """The threshold is not known, so the lowest count stands in for it. Facts keep the highest, hence `_FAR`."""
    rows = batch.rows if SEGMENT in batch.rows.schema.names else with_segments(batch.rows, "")
    lowest = SegmentFacts(rows[SEGMENT], {"min_count": _FAR - batch.numbers("count")})
    if len(np.unique(baskets_behind(rows))) > len(pc.unique(rows[SEGMENT])):
        raise UserError("These rows come from more than one result. Save each by itself, or use PerKey.")
    return SegmentFacts.joining([SegmentFacts.of_rows(ArrowBatch(rows)), lowest])


def _joined(parts: list[SegmentFacts]) -> SegmentFacts:
    facts = SegmentFacts.joining(parts)
    return replace(facts, columns=facts.columns | {"min_count": _FAR - facts.columns["min_count"]})


def _summary_of(facts: SegmentFacts) -> dict[str, Any]:
    totals = facts.totals(with_rules=False)
    return {key: totals[key] for key in ("baskets", "min_count", "itemsets", "itemsets_by_length")}


class ReadRules(beam.PTransform):
    """Out: the rules of a saved result, as the rows that `AssociationRules` gives and `Recommend` takes.

        recommendations = carts | Recommend(pipeline | ReadRules("gs://shop/out"))

    Of a result with segments, it reads the one `segment`.
    """

    def __init__(self, path: str | os.PathLike[str], *, segment: str | None = None) -> None:
        super().__init__()
        self._path, self._segment = os.fspath(path), segment

    def expand(self, start: beam.pvalue.PBegin) -> beam.PCollection:
        saved, name = SavedResult.open(self._path), storage.shown(self._path)
        if not saved.has("rules"):
            raise UserError(f"{name} holds no rules. Mine with min_confidence.")
        if ("segments" in saved.summary) != (self._segment is not None):
            raise UserError(f"Give segment if {name} has segments, and only then.")
        table = rules_table() if self._segment is None else rules_table().segmented()
        to_rows = beam.FlatMap(partial(_rule_rows, self._segment)).with_output_types(rule_row_type(()))
        return start | ReadTable(saved, table) | "ToRows" >> to_rows


def _rule_rows(segment: str | None, rules: pa.RecordBatch) -> Iterator[beam.Row]:
    if segment is not None:
        rules = rules.filter(pc.equal(rules[SEGMENT].cast(pa.string()), segment)).drop_columns(SEGMENT)
    for values in zip(*ArrowBatch(rules).columns(), strict=True):
        yield beam.Row(**dict(zip(rules.schema.names, values, strict=True)))
