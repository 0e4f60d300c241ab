"""Delta tables. `deltalake` says which Parquet files make up the current version, and workers read those as usual."""

import contextlib
import glob
import json
import os
import re
import shutil
import tempfile
import urllib.parse
from collections.abc import Iterator
from typing import Any, NoReturn

import pyarrow as pa

from transforms.errors import UserError, printable
from transforms.io import storage
from transforms.io.files import InputFile, find_files
from transforms.io.tabular import cells

DELTA_LOG = "_delta_log"
_LAST_CHECKPOINT = "_last_checkpoint"
_VERSION_DIGITS = 20
_KNOWN_FEATURES = {"timestampNtz", "deletionVectors", "columnMapping", "v2Checkpoint", "vacuumProtocolCheck"}
_KNOWN_FEATURES |= {"typeWidening", "typeWidening-preview", "variantType", "variantType-preview"}


def current_files(folder: str, listed: list[InputFile]) -> Iterator[tuple[InputFile, dict[str, str], tuple[str, ...]]]:
    """Each file, its partition's values, and the table's columns. Files that are `listed` need no further look."""
    try:
        import deltalake
    except ImportError:
        raise UserError(f"{storage.shown(folder)} is a Delta table. To read it: pip install deltalake") from None
    with _on_local_disk(folder) as local:
        try:
            table = deltalake.DeltaTable(local)
            _check_features(table, folder)
            added = pa.table(table.get_add_actions(flatten=True))
        except (deltalake.exceptions.DeltaError, OSError) as error:
            _refuse(folder, f"whose log cannot be read ({printable(str(error).strip().partition(chr(10))[0])})")
        columns = tuple(field.name for field in table.schema().fields)
        partitioned_by = table.metadata().partition_columns
    known = {file.path: file for file in listed}
    values = [
        cells.as_text(added[f"partition.{name}"].combine_chunks()).to_pylist() for name in partitioned_by if len(added)
    ]
    for name, *partition in sorted(zip(added["path"].to_pylist(), *values, strict=True)):
        name = urllib.parse.unquote(name)
        path = re.sub("^file:/+", "/", name) if re.match(r"/|\w+:/", name) else f"{folder}/{name}"
        if path not in known and not storage.exists(path):
            raise UserError(f"{storage.shown(path)} is missing from its Delta table. Copy the whole table again.")
        yield known.get(path) or find_files([path], None)[0], dict(zip(partitioned_by, partition, strict=True)), columns


def _check_features(table: Any, folder: str) -> None:
    """Refuses what would make the plain Parquet files say something else than the table does."""
    features = set(table.protocol().reader_features or ())
    if unknown := features - _KNOWN_FEATURES:
        _refuse(folder, f"that needs the feature {printable(min(unknown))}")
    if table.metadata().configuration.get("delta.columnMapping.mode", "none") != "none":
        _refuse(folder, "with column mapping")
    if "deletionVectors" in features and any(batch.num_rows for batch in table.deletion_vectors()):
        _refuse(folder, "with deletion vectors, which REORG TABLE ... APPLY (PURGE) would remove")


def _refuse(folder: str, cause: str) -> NoReturn:
    raise UserError(f"{storage.shown(folder)} is a Delta table {cause}. Export its current rows to Parquet.")


@contextlib.contextmanager
def _on_local_disk(folder: str) -> Iterator[str]:
    """Copies a remote log from its last checkpoint on, since `deltalake` would not use the job's credentials."""
    if storage.is_local(folder):
        yield folder
        return
    log = f"{folder}/{DELTA_LOG}"
    checkpoint = storage.read(f"{log}/{_LAST_CHECKPOINT}")
    first = str(json.loads(checkpoint)["version"]).zfill(_VERSION_DIGITS) if checkpoint else ""
    with tempfile.TemporaryDirectory(prefix="mreclat-") as copy:
        for file in storage.match(glob.escape(log) + "/**"):
            name = file.path.removeprefix(f"{log}/")
            if name >= first and not name.endswith("/") and ".." not in name.split("/"):
                os.makedirs(os.path.dirname(target := os.path.join(copy, DELTA_LOG, name)), exist_ok=True)
                with storage.open_file(file.path) as source, open(target, "wb") as stream:
                    shutil.copyfileobj(source, stream, 1 << 24)
        yield copy
