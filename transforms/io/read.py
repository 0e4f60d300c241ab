"""Reads basket files."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import apache_beam as beam

from transforms.blocks import BlockSource
from transforms.errors import UserError
from transforms.io import separators, spmf, storage
from transforms.io.files import InputFile, find_files
from transforms.io.input_options import InputOptions
from transforms.io.lines import Dialect
from transforms.io.text_ranges import ranges_of
from transforms.io.text_stream import is_utf8, read_utf8, whole_lines
from transforms.option_types import split_options
from transforms.shuffling import GroupBySlot, worker_count

BLOCK_BYTES = 2 << 20
_LEAST_BLOCK_BYTES = 1 << 16
_HEAD_BYTES = 1 << 16
_FILE_TYPES = ("dat", "txt", "csv", "tsv")


class ReadBaskets(beam.PTransform):
    """Out: blocks of the baskets in files, folders or globs. Iterating over a block gives its lists of items.

        blocks = pipeline | ReadBaskets("gs://shop/baskets/*.dat.gz")

    Takes the command's input options. Folders and globs skip `skip_folder`, which is meant for the job's output.
    A block holds about `block_bytes` of text at most.
    """

    def __init__(
        self,
        input: Any,
        *,
        skip_folder: str | None = None,
        block_bytes: int = BLOCK_BYTES,
        labelled: bool = False,
        **options: Any,
    ) -> None:
        super().__init__()
        (self._options,) = split_options({"input": input, **options}, InputOptions)
        self._paths = [*map(storage.absolute, self._options.input)]
        self._skip_folder = skip_folder and storage.absolute(skip_folder)
        self._block_bytes = block_bytes
        self._home, self._labelled = storage.absolute(""), labelled

    def expand(self, start: beam.pvalue.PBegin) -> beam.PCollection[BlockSource]:
        listing = self._paths, self._skip_folder, self._options, self._block_bytes, worker_count(start.pipeline)
        return (
            start
            | beam.Impulse()
            | "ListFiles" >> beam.FlatMap(_list_files, *listing)
            | "SpreadFiles" >> GroupBySlot()
            | "Split" >> beam.FlatMap(_split_files, self._options, self._home, self._labelled)
            | "SpreadBlocks" >> GroupBySlot()
            | "Ungroup" >> beam.FlatMapTuple(_ungroup)
        )


class _Reading(NamedTuple):
    file: InputFile
    block_bytes: int


def _list_files(
    _: bytes, paths: list[str], skip_folder: str | None, options: InputOptions, most_bytes: int, workers: int
) -> Iterator[tuple[int, Any]]:
    """Keys each file by the number of its first block. Small files share a number."""
    files = find_files(paths, skip_folder)
    for file in files:
        if file.size and file.extension not in _FILE_TYPES and not options.file_type:
            raise UserError(
                f"{storage.shown(file.path)} has no extension that says how to read it. Name its type with "
                f"--file_type ({', '.join(_FILE_TYPES)}), or leave it out of --input."
            )
    total = sum(file.size for file in files)
    rounds = max(1, math.ceil(total / (workers * most_bytes)))
    block_bytes = min(most_bytes, max(_LEAST_BLOCK_BYTES, math.ceil(total / (workers * rounds))))
    before = 0
    for file in files:
        if file.size:
            yield before // block_bytes, _Reading(file, most_bytes if file.compression else block_bytes)
        before += file.size


def _split_files(
    keyed: tuple[int, Iterable[Any]], options: InputOptions, home: str, labelled: bool
) -> Iterator[tuple[int, BlockSource]]:
    first, readings = keyed
    for file, block_bytes in readings:
        yield from enumerate(_split(file, file.path.removeprefix(home), options, block_bytes, labelled), first)


def _split(file: InputFile, name: str, options: InputOptions, size: int, labelled: bool) -> Iterator[BlockSource]:
    with contextlib.closing(read_utf8(file, options.encoding, _HEAD_BYTES)) as chunks:
        head = next(chunks)
    kind = file.extension if file.extension in _FILE_TYPES else options.file_type
    declared, skip = separators.declared(head) if kind in ("csv", "tsv") else (None, 0)
    delimiter = options.delimiter or declared or ("\t" if kind == "tsv" else None)
    dialect = Dialect(delimiter or (separators.between_items(head, name) if kind == "csv" else None))
    line = 2 if skip else 1
    pieces = whole_lines(read_utf8(file, options.encoding, size, skip), dialect, name, line)
    if spmf.is_spmf(head):
        yield from spmf.named_blocks(pieces, labelled)
    elif file.compression or not is_utf8(options.encoding):
        yield from pieces
    else:
        yield from ranges_of(file, name, dialect, size, skip, line if labelled else None)


def _ungroup(_: int, sources: Iterable[BlockSource]) -> Iterable[BlockSource]:
    return sources
