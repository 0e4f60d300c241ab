"""Reads baskets from files."""

import math
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from transforms.counting.blocks import Piece
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.assembling import BasketReader
from transforms.io.files import InputFile
from transforms.io.folders import find_table_files
from transforms.io.input_options import InputOptions
from transforms.io.splitting import BLOCK_BYTES, Splitter, type_of
from transforms.option_types import split_options
from transforms.runtime import progress
from transforms.runtime.shuffling import GroupBySlot, worker_count

_LEAST_BLOCK_BYTES = 1 << 16


class ReadBaskets(BasketReader):
    """Out: blocks of the baskets in files, folders or globs. Iterating over a block gives its lists of items.

        blocks = pipeline | ReadBaskets("gs://shop/baskets/*.dat.gz")
        blocks = pipeline | ReadBaskets("orders.csv", basket_column="order", item_column="product")

    Takes the command's input options. Folders and globs skip `skip_folder`, which is meant for the job's output.
    Text is read about `block_bytes` at a time. `labelled` keeps each basket's key, or file and line, for `Recommend`.
    """

    options: InputOptions

    def __init__(
        self,
        input: Any,
        *,
        skip_folder: str | None = None,
        block_bytes: int = BLOCK_BYTES,
        labelled: bool = False,
        **options: Any,
    ) -> None:
        super().__init__(split_options({"input": input, **options}, InputOptions)[0], labelled)
        if not self.options.input:
            raise UserError("--input is required: name a file, a folder or a glob.")
        self._paths, self._home = [*map(storage.absolute, self.options.input)], storage.absolute("")
        self._skip_folder = skip_folder and storage.absolute(skip_folder)
        self._block_bytes = block_bytes

    @property
    def counts_rows(self) -> bool:
        """Lines of baskets are never filtered or grouped, so they are spared the step."""
        kinds = {self.options.file_type, *(InputFile(path, 0, 0).extension for path in self._paths)}
        options = self.options
        has_rows = options.needs_header or options.header or options.splits_cells or options.missing_texts
        return bool(has_rows) or not kinds.isdisjoint({"parquet", "jsonl", "xlsx"})

    def pieces(self, start: beam.pvalue.PBegin) -> beam.PCollection[Piece]:
        listing = self._paths, self._skip_folder, self.options, self._block_bytes, worker_count(start.pipeline)
        numbered = self.labelled and not self.options.basket_column
        return (
            start
            | beam.Impulse()
            | "ListFiles" >> beam.FlatMap(_list_files, *listing)
            | "SpreadFiles" >> GroupBySlot()
            | "Split" >> beam.FlatMap(_split_files, self.options, self._home, numbered)
            | SpreadPieces()
        )


class SpreadPieces(beam.PTransform):
    """In: `(number, Piece)`. Out: the pieces, dealt to the workers by their numbers."""

    def expand(self, numbered: beam.PCollection) -> beam.PCollection[Piece]:
        return numbered | GroupBySlot() | "Ungroup" >> beam.FlatMapTuple(_ungroup)


def _list_files(
    _: bytes, paths: list[str], skip_folder: str | None, options: InputOptions, most_bytes: int, workers: int
) -> Iterator[tuple[int, Any]]:
    """Keys each file by the number of its first block. Small files share a number."""
    files = find_table_files(paths, skip_folder, options)
    for one in files:
        type_of(one.file, options)  # Refuses a stray file before any other is read.
    total = sum(one.file.size for one in files)
    progress.READING.report(total=total)
    rounds = max(1, math.ceil(total / (workers * most_bytes)))
    block_bytes = min(most_bytes, max(_LEAST_BLOCK_BYTES, math.ceil(total / (workers * rounds))))
    before = 0
    for one in files:
        yield before // block_bytes, (one.file, one.supplied, most_bytes if one.file.compression else block_bytes)
        before += one.file.size


def _split_files(
    keyed: tuple[int, Iterable[Any]], options: InputOptions, home: str, numbered: bool
) -> Iterator[tuple[int, Piece]]:
    first, files = keyed
    for file, supplied, block_bytes in files:
        splitter = Splitter(file, file.path.removeprefix(home), options, block_bytes, numbered, supplied)
        yield from enumerate(splitter.pieces(), first)


def _ungroup(_: int, pieces: Iterable[Piece]) -> Iterable[Piece]:
    return pieces
