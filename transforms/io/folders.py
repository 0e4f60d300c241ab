"""What a file's folders say about it: Hive's partition columns, and the table format that the file belongs to."""

import itertools
import logging
import os
import re
import urllib.parse
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.delta import DELTA_LOG, current_files
from transforms.io.files import InputFile, find_files
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular.conditions import Condition
from transforms.io.tabular.rows import Rows, RowSource, folded

_PARTITION = re.compile(r"([^=]+)=(.*)", re.DOTALL)
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_TABLE_EXTENSIONS = ("parquet", "avro", "orc", "json")
_ICEBERG_METADATA = re.compile(r".*\.metadata\.json(\.gz)?")


class TableFile(NamedTuple):
    """`partition` gives columns that hold one text in all rows. The file may lack its table's `other_columns`."""

    file: InputFile
    partition: dict[str, str]
    other_columns: tuple[str, ...] = ()

    @property
    def supplied(self) -> dict[str, str | None]:
        return dict.fromkeys(self.other_columns) | self.partition

    def is_settled(self, test: Condition) -> bool:
        """Whether the file's folders alone decide the test."""
        return folded([test.column])[0] in folded([*self.partition])


@dataclass(frozen=True)
class WithColumns(RowSource):
    """Adds to the rows each of the `columns` that they lack."""

    source: RowSource
    columns: dict[str, str | None]

    @property
    def size(self) -> int:
        return self.source.size

    def read(self) -> Iterator[Rows]:
        for rows in self.source.read():
            arrays, names = rows.batch.columns, rows.names
            for name, value in self.columns.items():
                if not rows.has(name):
                    constant = pa.DictionaryArray.from_arrays(np.zeros(len(rows), np.int32), pa.array([value or ""]))
                    arrays, names = [*arrays, pa.nulls(len(rows)) if value is None else constant], [*names, name]
            yield replace(rows, batch=pa.record_batch(arrays, names), added=len(names) - len(rows.names))


def find_table_files(patterns: Iterable[str], output: str | None, options: LayoutOptions) -> list[TableFile]:
    """Each file once, without those that a Delta table has replaced, or whose folders `--where` rules out."""
    found: dict[str, TableFile] = {}
    tables = _Tables()
    for pattern in patterns:
        for one in tables.resolved(find_files([pattern], output), pattern):
            found.setdefault(_identity(one.file.path), one)
    files = [one for one in found.values() if one.file.size]
    for test in options.conditions:
        if files and not (files := [one for one in files if not one.is_settled(test) or _passes(one, test)]):
            logging.getLogger(__name__).warning("No partition folder passes --where %s.", quoted(test.written))
    return files


def _identity(path: str) -> str:
    return os.path.realpath(path) if storage.is_local(path) else path


def _passes(one: TableFile, test: Condition) -> bool:
    batch = pa.record_batch({name: [value] for name, value in one.partition.items()})
    return bool(test.passes(Rows(batch, os.path.dirname(one.file.path), None))[0])


def _fixed_folder(pattern: str, path: str) -> str:
    """The deepest folder that `--input` spells out for a file that it matched."""
    parts = zip(pattern.split("/"), path.split("/")[:-1], strict=False)
    return "/".join(part for part, _ in itertools.takewhile(lambda pair: pair[0] == pair[1], parts))


def _partition_of(path: str, pattern: str) -> dict[str, str]:
    """From the folders below the one that `--input` names, and from those that its own path ends with."""
    root = _fixed_folder(pattern, path)
    while _PARTITION.fullmatch(os.path.basename(root)):
        root = os.path.dirname(root)
    folders = filter(None, map(_PARTITION.fullmatch, os.path.dirname(path)[len(root) :].split("/")))
    unquote = urllib.parse.unquote
    return {unquote(found[1]): "" if found[2] == _NO_VALUE else unquote(found[2]) for found in folders}


class _Tables:
    """Finds the Delta table that a file belongs to, and refuses Iceberg and Hudi. It looks at each folder once."""

    def __init__(self) -> None:
        self._is_delta: dict[str, bool] = {}
        self._current: dict[str, list[TableFile]] = {}

    def resolved(self, files: list[InputFile], pattern: str) -> Iterator[TableFile]:
        by_table: dict[str, set[str]] = {}
        for file in files:
            if table := self._delta_table_of(file, pattern):
                by_table.setdefault(table, set()).add(_identity(file.path))
            else:
                yield TableFile(file, _partition_of(file.path, pattern))
        for table, matched in by_table.items():
            if table not in self._current:
                self._current[table] = [TableFile(*parts) for parts in current_files(table, files)]
            is_whole = storage.is_within(table, pattern)
            yield from (one for one in self._current[table] if is_whole or _identity(one.file.path) in matched)

    def _delta_table_of(self, file: InputFile, pattern: str) -> str | None:
        if file.extension not in _TABLE_EXTENSIONS:
            return None
        folder, is_local = os.path.dirname(file.path), storage.is_local(file.path)
        # Each look at a remote folder is a request, so there the search ends just above what --input names.
        top = os.path.dirname(_fixed_folder(pattern, file.path))
        while folder != (parent := os.path.dirname(folder)) and not folder.endswith(":"):
            is_partition = _PARTITION.fullmatch(os.path.basename(folder))
            if (is_local or not is_partition) and self._is_delta_table(folder):
                return folder
            if not is_local and not is_partition and len(folder) <= len(top):
                break
            folder = parent
        return None

    def _is_delta_table(self, folder: str) -> bool:
        if folder not in self._is_delta:
            # A Delta table may keep Iceberg's and Hudi's records beside its own.
            self._is_delta[folder] = bool(_names_in(folder, DELTA_LOG))
            if not self._is_delta[folder] and _names_in(folder, ".hoodie"):
                _refuse_table(folder, "a Hudi")
            if not self._is_delta[folder] and any(map(_ICEBERG_METADATA.fullmatch, _names_in(folder, "metadata"))):
                _refuse_table(folder, "an Iceberg")
        return self._is_delta[folder]


def _names_in(folder: str, name: str) -> list[str]:
    """A user may be allowed to read a file, but not to list the folders around it."""
    try:
        return storage.names_in(f"{folder}/{name}")
    except UserError:
        return []


def _refuse_table(folder: str, kind: str) -> None:
    raise UserError(
        f"{storage.shown(folder)} is {kind} table, whose files also hold rows that were deleted or replaced. Export "
        "its current rows to Parquet, or read them in your own pipeline and pass them to ToBaskets."
    )
