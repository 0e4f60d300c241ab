"""Workbooks, which one worker reads whole."""

import io
import itertools
import zipfile
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from transforms import text
from transforms.errors import UserError, printable, quoted
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.input_options import InputOptions
from transforms.io.tabular import cells, headers
from transforms.io.tabular.rows import Rows, filled_rows, folded, listed
from transforms.io.text.stream import read_bytes

LARGEST_WORKBOOK = 1 << 30
_CELLS_PER_BATCH = 1 << 18


def split_workbook(file: InputFile, name: str, options: InputOptions) -> Iterator[Rows]:
    sheet = _open_sheet(file, options.sheet)
    if sheet is None:
        return
    rows = sheet.iter_rows(preserve_errors=True)
    first = list(itertools.islice(rows, headers.SAMPLE_ROWS + sheet.start[0]))
    sample = [text.cleaned(_as_text(row)).to_pylist() for row in first]
    if options.needs_header:
        if (index := headers.header_row(sample, options)) is None:
            return
        names, start = sample[index], index + 1
        headers.columns_to_read(names, options, name)
    else:
        if not options.layout:
            headers.refuse_table_as_baskets(sample, name)
        names, start = [""] * len(first[0]), 0
    rows = itertools.chain(first[start:], rows)
    while chunk := list(itertools.islice(rows, max(1, _CELLS_PER_BATCH // len(names)))):
        batch = pa.record_batch([*map(_as_text, zip(*chunk, strict=True))], names)
        yield Rows(batch, name, start + 1).passing(filled_rows(batch))
        start += len(chunk)


def _as_text(values: Any) -> pa.Array:
    """An error, such as #N/A, is the text that the sheet shows."""
    from python_calamine import CellError

    return cells.column_of([value.value if type(value) is CellError else value for value in values], "")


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
        opened = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in chosen)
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
