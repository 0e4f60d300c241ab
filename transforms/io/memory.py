"""Baskets from what is already in memory: an Arrow table, or a PCollection of rows."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import apache_beam as beam
import pyarrow as pa

from transforms.counting.blocks import BlockSource, Piece
from transforms.errors import UserError, quoted
from transforms.io.assembling import BasketReader, edits_of, read_here
from transforms.io.input_options import LayoutOptions
from transforms.io.read import SpreadPieces
from transforms.io.tabular import cells
from transforms.io.tabular.headers import columns_to_read
from transforms.io.tabular.rows import ROWS_PER_BATCH, Rows, position_of
from transforms.option_types import split_options
from transforms.runtime import progress
from transforms.runtime.coding import BatchCoder
from transforms.runtime.elements import ByKeyAndWindow, is_windowed, require_batch

ORIGIN = "The data"
_MOST_CELLS_PER_BATCH = 1 << 23
_RECORDS_PER_BATCH = 1 << 14


class ToBaskets(BasketReader):
    """In: the rows of a table, as dicts, named tuples, `beam.Row`s, or Arrow batches or tables. Out: blocks.

        blocks = order_lines | ToBaskets(basket_column="order", item_column="product", where="quantity>0")

    Takes the command's options for layouts, columns and items. `labelled` keeps each basket's key for `Recommend`.

    In windows, a basket is a key's rows in one window. In sessions, each key has sessions of its own.
    """

    def __init__(self, *, labelled: bool = False, **options: Any) -> None:
        super().__init__(split_options(options, LayoutOptions)[0], labelled)
        if labelled and not self.options.basket_column:
            raise UserError("The rows of a PCollection have no order to label them by. Give basket_column.")

    def expand(self, rows: Any) -> Any:
        if not is_windowed(rows):
            return super().expand(rows)
        if self.options.quantiles:
            raise UserError("quantiles would cut each window at other edges. Give the edges with cut.")
        if keyed := bool(self.options.basket_column) and rows.windowing.windowfn.is_merging():
            rows = rows | "KeyRows" >> beam.Map(_with_key, self.options.basket_column)
        return rows | ByKeyAndWindow(keyed=keyed) | "Assemble" >> beam.ParDo(_WindowReader(self))

    def pieces(self, rows: beam.PCollection) -> beam.PCollection[Piece]:
        require_batch(rows)
        batches = rows | beam.BatchElements(
            _RECORDS_PER_BATCH, _RECORDS_PER_BATCH, element_size_fn=_row_count, record_metrics=False
        )
        return batches | "ToColumns" >> beam.FlatMap(_as_columns, self.options)


class _WindowReader(beam.DoFn):
    def __init__(self, reader: ToBaskets) -> None:
        self._options, self._labelled, self._item_map = reader.options, reader.labelled, reader.item_map

    def setup(self) -> None:
        self._edits = edits_of(self._item_map, self._options)

    def process(self, window: tuple[Any, Iterable[Any]]) -> Iterator[BlockSource]:
        with progress.unreported():
            pieces = _as_columns(list(window[1]), self._options)
            blocks, _ = read_here(pieces, self._options, self._edits, labelled=self._labelled)
        yield from blocks


def _with_key(row: Any, columns: Any) -> tuple[str, Any]:
    fields = _as_mapping(row)
    names, values = [*map(str, fields)], [*fields.values()]
    return json.dumps([cells.cell_text(values[position_of(name, names, ORIGIN)]) for name in columns]), row


class FromTable(BasketReader):
    """Reads an Arrow table, for a graph in which batches pass by reference."""

    def __init__(self, table: pa.Table, options: LayoutOptions) -> None:
        super().__init__(options, labelled=False)
        self._table = table

    def most_bytes(self) -> float:
        return self._table.nbytes

    def listed_pieces(self) -> Iterator[Piece]:
        return _slices(self._table, 0)

    def pieces(self, start: beam.pvalue.PBegin) -> beam.PCollection[Piece]:
        # Only handles may enter the graph: a pickled slice would hold a copy of its whole column.
        coder = BatchCoder()
        handles = [coder.lend(rows) for rows in self.listed_pieces()]
        return start | beam.Impulse() | "Slice" >> beam.FlatMap(_decoded, handles, coder) | SpreadPieces()


def _decoded(_: bytes, handles: list[bytes], coder: Any) -> Iterator[tuple[int, Piece]]:
    yield from enumerate(map(coder.decode, handles))


def _slices(table: pa.Table, first_row: int | None) -> Iterator[Rows]:
    size = max(1, min(ROWS_PER_BATCH, _MOST_CELLS_PER_BATCH // max(1, table.num_columns)))
    for start in range(0, len(table), size):
        # Copies only where a slice spans chunks.
        for batch in table.slice(start, size).combine_chunks().to_batches():
            is_last = first_row is not None and start + size >= len(table)
            yield Rows(
                batch, ORIGIN, None if first_row is None else first_row + start, is_first=not start, is_last=is_last
            )


def _is_arrow(element: Any) -> bool:
    return isinstance(element, pa.Table | pa.RecordBatch)


def _row_count(element: Any) -> int:
    return max(1, len(element)) if _is_arrow(element) else 1


def _as_columns(elements: Any, options: LayoutOptions) -> Iterator[Piece]:
    for table in filter(_is_arrow, elements):
        yield from _slices(pa.table(table), None)
    if records := [_as_mapping(element) for element in elements if not _is_arrow(element)]:
        fields = list(dict.fromkeys(field for record in records for field in record))
        wanted = [fields[position] for position in columns_to_read([*map(str, fields)], options, ORIGIN)]
        columns = [cells.column_of([record.get(field) for record in records], str(field)) for field in wanted]
        yield Rows(pa.record_batch(columns, [*map(str, wanted)]), ORIGIN, None, is_first=True)


def _as_mapping(row: Any) -> Mapping[Any, Any]:
    if isinstance(row, Mapping):
        return row
    if hasattr(row, "_asdict"):
        return row._asdict()
    if hasattr(row, "__dict__"):
        return vars(row)
    raise UserError(f"A row must be a dict, a named tuple or a beam.Row, not {type(row).__name__}: {quoted(str(row))}.")
