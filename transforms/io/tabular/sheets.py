"""Workbooks, which one worker reads whole."""

import io
import itertools
import sys
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pyarrow as pa

from transforms import text
from transforms.errors import UserError, printable, quoted
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.input_options import InputOptions
from transforms.io.misreads import checks
from transforms.io.misreads.samples import Row, Sample, numbered_rows
from transforms.io.tabular import cells, headers
from transforms.io.tabular.headers import Wanted
from transforms.io.tabular.rows import Rows, filled_rows, folded, listed
from transforms.io.text.stream import read_bytes

LARGEST_WORKBOOK = 1 << 30
_CELLS_PER_BATCH = 1 << 18


def split_workbook(file: InputFile, name: str, wanted: Wanted, options: InputOptions) -> Iterator[Rows]:
    sheet = _open_sheet(file, options.sheet)
    if sheet is None:
        return
    rows: Iterator[list[Any]] = itertools.islice(_with_merged_cells_filled(sheet), options.skip_rows, None)
    first = list(itertools.islice(rows, headers.SAMPLE_ROWS + sheet.start[0]))
    if not first:
        return
    sample = [text.cleaned(_as_text(row)).to_pylist() for row in first]
    numbered = numbered_rows(sample, range(options.skip_rows + 1, sys.maxsize), options.missing_texts)
    is_plain = not wanted.needs_columns(options)
    if is_plain or options.header is False:
        start, names = 0, [""] * len(first[0]) if is_plain else headers.numbered_columns(len(first[0]))
    else:
        if (index := headers.header_row(sample, wanted.required, is_ragged=options.shape == "baskets")) is None:
            return
        if options.shape == "onehot" and options.header is None:
            checks.refuse_misread(Sample(name, "row", options, numbered), checks.FLAGS_WITHOUT_HEADER)
        start, names = index + 1, sample[index]
    wanted.positions_in(names, name)
    rows, number, batches = itertools.chain(first[start:], rows), options.skip_rows + start + 1, []
    while chunk := list(itertools.islice(rows, max(1, _CELLS_PER_BATCH // len(names)))):
        batch = pa.record_batch([*map(_as_text, zip(*chunk, strict=True))], names)
        batches.append(Rows(batch, name, number).passing(filled_rows(batch, options.missing_texts)))
        number += len(chunk)
    batches = [*filter(len, batches)]
    if is_plain and batches:
        cells_of_last = [column[-1].as_py().strip(text.TRIMMED) for column in batches[-1].batch.columns]
        last = Row(int(batches[-1].numbers()[-1]), cells_of_last)
        checks.refuse_misread(Sample(name, "row", options, numbered, last), *checks.WITHOUT_HEADER)
    for index, one in enumerate(batches):
        yield replace(one, is_first=index == 0, is_last=index == len(batches) - 1)


def _with_merged_cells_filled(sheet: Any) -> Iterator[list[Any]]:
    """The sheet's rows from its very first. A workbook keeps a merged cell's value only in the top row."""
    if not sheet.merged_cell_ranges:
        yield from sheet.iter_rows(preserve_errors=True)
        return
    merged_from = defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        merged_from[top].append((left, bottom))
    running: dict[int, tuple[int, Any]] = {}
    for number, row in enumerate(sheet.iter_rows(preserve_errors=True)):
        first_column = sheet.end[1] + 1 - len(row)
        for left, bottom in merged_from.get(number, ()):
            if 0 <= left - first_column < len(row):
                running[left - first_column] = bottom, row[left - first_column]
        for column, (bottom, value) in running.items():
            if number <= bottom:
                row[column] = value
        yield row


def _as_text(values: Any) -> pa.Array:
    """An error, such as #N/A, is the text that the sheet shows."""
    from python_calamine import CellError

    if CellError in set(map(type, values)):
        values = [value.value if type(value) is CellError else value for value in values]
    return cells.column_of(values, "")


def _open_sheet(file: InputFile, wanted: str | None) -> Any:
    """The sheet to read, or None if it is empty."""
    import python_calamine as calamine

    shown = storage.shown(file.path)
    _check_size(file.size, shown)
    content = io.BytesIO(b"".join(read_bytes(file, 1 << 24)))
    try:
        _check_size(sum(part.file_size for part in zipfile.ZipFile(content).infolist()), shown)
        content.seek(0)
        workbook = calamine.CalamineWorkbook.from_filelike(content)
        names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        chosen = [name for name in names if wanted is None or folded([name]) == folded([wanted])]
        opened = (workbook.get_sheet_by_name(name, load_merged_cells=True) for name in chosen)
        filled = [sheet for sheet in opened if sheet.start is not None]
    except (zipfile.BadZipFile, calamine.CalamineError) as error:
        raise UserError(
            f"{shown} cannot be read as a workbook ({printable(str(error))}). Save it again as .xlsx or CSV, with no "
            "password, and no stray cell far from the rest."
        ) from None
    if wanted is not None and not chosen:
        raise UserError(f"{shown} has no sheet {quoted(wanted)}. Give --sheet one of {listed(names)}.")
    if len(filled) > 1:
        raise UserError(f"{shown} has the sheets {listed([sheet.name for sheet in filled])}. Name one with --sheet.")
    return filled[0] if filled else None


def _check_size(size: int, shown: str) -> None:
    if size > LARGEST_WORKBOOK:
        raise UserError(f"{shown} unpacks to over {LARGEST_WORKBOOK >> 20:,} MiB. Save the sheet as CSV.")
