"""Reads baskets from files."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.counting.blocks import Piece
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.assembling import BasketReader
from transforms.io.files import InputFile, find_files
from transforms.io.folders import find_table_files
from transforms.io.input_options import InputOptions
from transforms.io.splitting import Splitter, type_of
from transforms.io.tabular.rows import BLOCK_BYTES
from transforms.option_types import split_options
from transforms.runtime import progress
from transforms.runtime.shuffling import GroupBySlot
from transforms.runtime.workers import worker_count

_LEAST_BLOCK_BYTES = 1 << 16
_USUAL_PACKING = 10


class ReadBaskets(BasketReader):
    """Out: blocks of the baskets in files, folders or globs. Iterating over a block gives its lists of items.

        blocks = pipeline | ReadBaskets("gs://shop/baskets/*.dat.gz")
        blocks = pipeline | ReadBaskets("orders.csv", basket_column="order", item_column="product")
        blocks = pipeline | ReadBaskets("carts.csv", item_column="items", item_separator="|")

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
        self._paths, self._working_folder = [*map(storage.absolute, self.options.input)], storage.absolute("")
        self._skip_folder = skip_folder and storage.absolute(skip_folder)
        self._block_bytes = block_bytes

    @property
    def counts_rows(self) -> bool:
        """Plain lines of baskets are never filtered or grouped, so a job that reads only those skips the counting."""
        kinds = {self.options.file_type, *(InputFile(path, 0, 0).extension for path in self._paths)}
        options = self.options
        has_rows = options.needs_header or options.header or options.splits_cells or options.missing_texts
        return bool(has_rows) or not kinds.isdisjoint({"parquet", "jsonl", "xlsx"})

    def most_bytes(self) -> float:
        """Only local files are looked at, since the launcher may not be allowed to list a bucket."""
        with contextlib.suppress(UserError):  # The workers will say what is wrong, if it is wrong for them too.
            if all(map(storage.is_local, self._paths)):
                files = find_files(self._paths, self._skip_folder)
                is_packed = [file.compression or file.extension in ("parquet", "xlsx") for file in files]
                return sum(
                    file.size * (_USUAL_PACKING if packed else 1) for file, packed in zip(files, is_packed, strict=True)
                )
        return math.inf

    @property
    def _listing(self) -> _Listing:
        numbered = self.labelled and not self.options.basket_column
        return _Listing(self._paths, self._working_folder, self._skip_folder, self.options, numbered)

    def listed_pieces(self) -> Iterator[Piece]:
        splitters = (splitter for _, splitter in _list_files(b"", self._listing, self._block_bytes, 1))
        return (piece for _, piece in _split_files(0, splitters))

    def pieces(self, start: beam.pvalue.PBegin) -> beam.PCollection[Piece]:
        return (
            start
            | beam.Impulse()
            | "ListFiles" >> beam.FlatMap(_list_files, self._listing, self._block_bytes, worker_count(start.pipeline))
            | "SpreadFiles" >> GroupBySlot()
            | "Split" >> beam.FlatMapTuple(_split_files)
            | SpreadPieces()
        )


class SpreadPieces(beam.PTransform):
    """In: `(number, Piece)`. Out: the pieces, dealt to the workers by their numbers."""

    def expand(self, numbered: beam.PCollection) -> beam.PCollection[Piece]:
        return numbered | GroupBySlot() | "Ungroup" >> beam.FlatMapTuple(_ungroup)


class _Listing(NamedTuple):
    """Messages and labels name a file without the `working_folder`."""

    paths: list[str]
    working_folder: str
    skip_folder: str | None
    options: InputOptions
    numbered: bool


def _list_files(_: bytes, listing: Any, most_bytes: int, workers: int) -> Iterator[tuple[int, Any]]:
    """Gives a splitter for each stretch of each file, with the number of its first block. Small files share a key."""
    files = find_table_files(listing.paths, listing.skip_folder, listing.options)
    # Every piece carries the options, and these three, which no piece needs, may be large.
    options = replace(listing.options, input=(), item_map=None, exclude_item=())
    for one in files:
        type_of(one.file, options)  # Refuses a stray file before any other is read.
    total = sum(one.file.size for one in files)
    progress.READING.report(total=total)
    rounds = max(1, math.ceil(total / (workers * most_bytes)))
    block_bytes = min(most_bytes, max(_LEAST_BLOCK_BYTES, math.ceil(total / (workers * rounds))))
    before = 0
    for one in files:
        name, size = (
            one.file.path.removeprefix(listing.working_folder),
            most_bytes if one.file.compression else block_bytes,
        )
        splitter = Splitter(one.file, name, options, size, listing.numbered, one.supplied)
        for index, stretch in enumerate(splitter.stretches()):
            first = (before + stretch.start) // block_bytes
            yield before // block_bytes + index, (first, replace(splitter, stretch=stretch))
        before += one.file.size


def _split_files(_: int, splitters: Iterable[Any]) -> Iterator[tuple[int, Piece]]:
    for first, splitter in splitters:
        yield from enumerate(splitter.pieces(), first)


def _ungroup(_: int, pieces: Iterable[Piece]) -> Iterator[Piece]:
    yield from pieces
