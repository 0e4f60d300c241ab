"""A result as one sorted file for people: a workbook or a CSV file, with items as plain text."""

import codecs
import math
import os
import shutil
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pipelines.jobs.result_tables import ROW_ORDERS
from transforms import option_types as types
from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.output.formats import WRITERS
from transforms.option_types import Options, one_of, option
from transforms.results.tables import ArrowBatch, coded_lists

_TABLES = ("rules", "itemsets", "recommendations", "segments")
# Labels need not be unique, so the items themselves follow in these columns.
_CODE_COLUMNS = {
    "antecedent": "antecedent_codes",
    "consequent": "consequent_codes",
    "items": "item_codes",
    "item": "item_code",
}
_MOST_SHEET_ROWS, _MOST_CELL_CHARACTERS = 2**20 - 1, 2**15 - 1  # Excel's limits, less a row for the header.
_ROWS_PER_BATCH = 1 << 16
_LEAST_WIDTH, _MOST_WIDTH = 10, 70
_LINE_HEIGHT, _MOST_LINES = 15, 27  # A row may be 409 points high.
_NUMBER_FORMATS = dict.fromkeys(("count", "baskets", "itemsets", "rules"), "#,##0") | {
    "rank": "0",
    "support": "0.000%",
    "confidence": "0.0%",
    "leverage": "0.00000",
}


@dataclass(frozen=True, kw_only=True)
class ExportOptions(Options):
    """The file"""

    output: str | None = option(None, types.path, "FILE", "The .xlsx or .csv file to write, local, gs:// or s3://.")
    table: str | None = option(
        None,
        one_of(*_TABLES),
        "NAME",
        "rules, itemsets, recommendations or segments. Default: all in a workbook, and the first in a CSV file.",
    )
    overwrite: bool = option(False, types.switch, "", "Replace a file that is already there.")


def flat_table(name: str, table: pa.Table, labels: Mapping[str, str]) -> pa.Table:
    """The table sorted, with each list of items as one text. Items that have a label go by it."""
    table = ROW_ORDERS[name].sorted(table)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for column in filter(_CODE_COLUMNS.__contains__, table.column_names):
        columns[column] = _spelled(table[column], labels)
        if labels:
            columns[_CODE_COLUMNS[column]] = _spelled(table[column], {})
    return pa.table(columns)


def in_a_list(item: str) -> str:
    """An item as it stands among others, between commas."""
    return f'"{item}"' if "," in item else item


def _spelled(column: pa.ChunkedArray, labels: Mapping[str, str]) -> pa.ChunkedArray:
    def spell(items: pa.Array) -> pa.Array:
        if not pa.types.is_list(items.type):
            coded = items.dictionary_encode()
            return pa.array([labels.get(name, name) for name in coded.dictionary.to_pylist()]).take(coded.indices)
        lists, names = coded_lists(items)
        shown = pa.array([in_a_list(labels.get(name, name)) for name in names.to_pylist()], pa.string())
        return pc.binary_join(pa.ListArray.from_arrays(lists.offsets, shown.take(lists.values)), ", ")

    return pa.chunked_array(map(spell, filter(len, column.chunks)), pa.string())


def export(
    summary: dict[str, Any], held: Collection[str], read: Callable[[str], pa.Table], options: ExportOptions
) -> list[str]:
    """`read` gives each of the tables that are `held`. Returns the names of those that were written."""
    if options.output is None:
        raise UserError("--output is required: name the file to write, such as rules.xlsx or rules.csv.")
    path, extension = storage.absolute(options.output), os.path.splitext(options.output)[1].lower()
    if extension not in (".xlsx", ".csv") or os.path.isdir(path):
        raise UserError(f"--output must name a file that ends in .xlsx or .csv, not {quoted(options.output)}.")
    if storage.exists(path) and not options.overwrite:
        raise UserError(f"{storage.shown(path)} already exists. Choose another --output, or give --overwrite.")
    names = _chosen_tables(summary, held, options.table, is_workbook=extension == ".xlsx")
    tables = {name: flat_table(name, read(name), summary.get("labels", {})) for name in names}
    # The file is finished elsewhere first, so that a refusal half-way leaves an older one as it was.
    with storage.temporary_folder() as scratch, storage.explained("write", scratch):
        draft = os.path.join(scratch, f"export{extension}")
        (_write_workbook if extension == ".xlsx" else _write_csv)(draft, tables)
        with open(draft, "rb") as source, storage.create(path) as target:
            shutil.copyfileobj(source, target)
    return names


def _chosen_tables(summary: dict[str, Any], held: Collection[str], asked: str | None, is_workbook: bool) -> list[str]:
    names = [name for name in _TABLES if name in held]
    if not names:
        cause = "it was made with --count_only" if summary["options"].get("count_only") else "it is an evaluation"
        raise UserError(f"The result holds no table to export: {cause}.")
    if asked and asked not in names:
        raise UserError(f"The result holds no {asked}, only {' and '.join(names)}. Change --table, or drop it.")
    names = [asked] if asked else names if is_workbook else names[:1]
    for name in names:
        if is_workbook and summary[name] > _MOST_SHEET_ROWS:
            raise UserError(
                f"The {summary[name]:,} {name} are more than the {_MOST_SHEET_ROWS:,} rows that a sheet holds. Export "
                "to a .csv file, choose another --table, or keep fewer with a higher threshold."
            )
    return names


def _write_csv(path: str, tables: dict[str, pa.Table]) -> None:
    (table,) = tables.values()
    with open(path, "wb") as stream:
        stream.write(codecs.BOM_UTF8)  # Without it, Excel reads the file in the system's own encoding.
        writer = WRITERS["csv"](stream, table.schema)
        for batch in filter(len, table.to_batches(_ROWS_PER_BATCH)):
            writer.write(ArrowBatch(batch))
        writer.close()


def _write_workbook(path: str, tables: dict[str, pa.Table]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(
        path, {"constant_memory": True, "tmpdir": os.path.dirname(path), "use_zip64": True}
    ) as book:
        for name, table in tables.items():
            sheet = book.add_worksheet(name.title())
            lines = _lay_out(book, sheet, table)
            columns = ([column.to_pylist() for column in batch.columns] for batch in table.to_batches(_ROWS_PER_BATCH))
            for row, values in enumerate((values for part in columns for values in zip(*part, strict=True)), 1):
                if lines[row - 1] > 1:  # LibreOffice would not fit the row to its wrapped text.
                    sheet.set_row(row, _LINE_HEIGHT * lines[row - 1])
                for place, value in enumerate(values):
                    # Each type has its own call, since the general one would take some texts for formulas or links.
                    if isinstance(value, str):
                        sheet.write_string(row, place, value)
                    elif math.isfinite(value):
                        sheet.write_number(row, place, value)
                    elif not math.isnan(value):
                        sheet.write_string(row, place, str(value))


def _lay_out(book: Any, sheet: Any, table: pa.Table) -> list[int]:
    """The header, which stays in view and filters, and each column's width and format. Returns each row's lines."""
    lines = np.ones(len(table), int)
    for place, (name, column) in enumerate(zip(table.column_names, table.columns, strict=True)):
        width, style = max(_LEAST_WIDTH, len(name) + 6), {"align": "left", "indent": 1, "valign": "top"}
        if column.type == pa.string():
            lengths = pc.utf8_length(column).to_numpy()
            if lengths.max(initial=0) > _MOST_CELL_CHARACTERS:
                raise UserError(f"A text in the column {name} is too long for a cell. Export to a .csv file.")
            width = max(width, min(_MOST_WIDTH, int(lengths.max(initial=0) * 1.2) + 3))
            style["text_wrap"] = True
            lines = np.maximum(lines, np.ceil(lengths * 1.2 / (width - 2)).astype(int))
        else:
            is_chance = name.endswith("p_value")
            number_format = "0.00E+00" if is_chance else _NUMBER_FORMATS.get(name.rpartition("_")[2], "#,##0.00")
            # The indent keeps the header clear of its filter button.
            style |= {"align": "right", "indent": 2, "num_format": number_format}
        sheet.set_column(place, place, width, book.add_format(style))
        sheet.write_string(0, place, name, book.add_format(style | {"bold": True, "bottom": 1}))
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(table), table.num_columns - 1)
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    return np.minimum(lines, _MOST_LINES).tolist()
