"""Parquet files, which workers read in parallel by row group."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from transforms.errors import UserError, printable
from transforms.io import storage
from transforms.io.files import InputFile
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular import cells
from transforms.io.tabular.headers import Wanted
from transforms.io.tabular.rows import ROWS_PER_BATCH, USUAL_ROW_BYTES, Rows, RowSource, folded
from transforms.runtime import progress


@dataclass(frozen=True)
class RowGroups(RowSource):
    """`coded` are the columns of text that repeats, which is left in the file's own dictionaries."""

    file: InputFile
    name: str
    groups: range
    first_row: int
    columns: list[str]
    coded: list[str]
    row_count: int

    @property
    def size(self) -> int:
        return USUAL_ROW_BYTES * self.row_count

    def read(self) -> Iterator[Rows]:
        row = self.first_row
        with _opened(self.file, read_dictionary=self.coded) as parquet:
            for batch in parquet.iter_batches(ROWS_PER_BATCH, self.groups, self.columns, use_threads=False):
                is_last = row + len(batch) > parquet.metadata.num_rows
                yield from Rows(batch, self.name, row, is_first=row == 1, is_last=is_last).read()
                row += len(batch)
                progress.READING.report(self.file.size * len(batch) / max(parquet.metadata.num_rows, 1))
        self.file.check_unchanged()


def split_parquet(file: InputFile, name: str, wanted: Wanted, options: LayoutOptions) -> Iterator[RowGroups]:
    with _opened(file) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    fields = [schema.field(position) for position in wanted.positions_in(schema.names, name)]
    keys = folded(options.basket_column)
    coded = [field.name for field in fields if cells.is_text(field.type) and folded([field.name])[0] not in keys]
    start, first_row, rows = 0, 1, 0
    for stop in range(1, metadata.num_row_groups + 1):
        rows += metadata.row_group(stop - 1).num_rows
        if rows >= ROWS_PER_BATCH or stop == metadata.num_row_groups:
            yield RowGroups(file, name, range(start, stop), first_row, [field.name for field in fields], coded, rows)
            start, first_row, rows = stop, first_row + rows, 0


@contextlib.contextmanager
def _opened(file: InputFile, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet as pq

    with storage.open_file(file.path) as stream:
        try:
            yield pq.ParquetFile(stream, pre_buffer=False, **options)
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise UserError(
                f"{storage.shown(file.path)} is not a whole Parquet file ({printable(str(error).strip())}). Fetch it "
                "again, or give it the extension of what it holds."
            ) from None
