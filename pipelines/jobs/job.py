"""What every job has: an output folder, a format, and a record of its options."""

import contextlib
import os
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Protocol

import apache_beam as beam

from transforms.errors import UserError
from transforms.io import storage
from transforms.io.input_options import LayoutOptions
from transforms.io.output.result_folder import ResultFolder
from transforms.option_types import Options
from transforms.options import OutputOptions

# The --output_format that a file extension promises, or None if no format is of that kind.
_FORMAT_BY_EXTENSION = {
    **dict.fromkeys(("parquet", "pq"), "parquet"),
    **dict.fromkeys(("jsonl", "ndjson", "json"), "jsonl"),
    **dict.fromkeys(("fimi", "dat", "txt"), "fimi"),
    "csv": "csv",
    **dict.fromkeys(("xlsx", "xlsm", "xlsb", "xls", "ods", "tsv", "html", "htm", "pdf", "xml")),
    **dict.fromkeys(("arrow", "feather", "avro", "orc", "pkl", "sqlite", "zip", "gz", "bz2", "zst")),
}


class Job(Protocol):
    @property
    def output(self) -> OutputOptions: ...

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None: ...


def format_for(output: OutputOptions, count_only: bool, *, beyond_itemsets: bool) -> str | None:
    """The format of the shards, or None if only a summary is wanted."""
    if beyond_itemsets and output.output_format == "fimi":
        raise UserError(
            "--output_format fimi holds only itemsets, with no rules or segments. Use parquet, csv or jsonl."
        )
    return output.output_format if output.output and not count_only else None


def refuse_value_column(source: LayoutOptions) -> None:
    if source.value_column:
        raise UserError("--value_column is for score, which adds the value of a result's rows. Drop it here.")


def options_used(*options: Options, **inherited: Any) -> dict[str, Any]:
    """The options as a summary records them."""
    values = {name: value for kind in options for name, value in kind.as_dict().items()} | inherited
    return {"options": {name: float(value) if isinstance(value, Decimal) else value for name, value in values.items()}}


@contextlib.contextmanager
def result_folder(output: OutputOptions) -> Iterator[ResultFolder]:
    """The folder for one run, which is tidied if the run fails.

    With no `--output` it is a temporary one, since the summary comes back from the workers through a folder.
    """
    _check_extension(output)
    with contextlib.nullcontext(output.output) if output.output else storage.temporary_folder() as path:
        folder = ResultFolder.claim(storage.absolute(path), output.overwrite)
        try:
            yield folder
        except BaseException as fault:
            folder.abandon()
            if isinstance(fault, Exception):
                # A later run's commit removes this run's files, which can make any step fail.
                folder.check_not_overtaken()
            raise


def _check_extension(output: OutputOptions) -> None:
    path = (output.output or "").rstrip("/")
    is_bucket = not storage.is_local(path) and path.count("/") < 3
    extension = "" if is_bucket else os.path.splitext(path)[1][1:].lower()
    if extension not in _FORMAT_BY_EXTENSION or _FORMAT_BY_EXTENSION[extension] == output.output_format:
        return
    remedies = ["Drop the extension."]
    if fitting := _FORMAT_BY_EXTENSION[extension]:
        remedies = [f"Drop the extension, or give --output_format {fitting}."]
    if extension in ("html", "htm"):
        remedies.append("Then make a page of the result with python -m pipelines.report.")
    elif fitting in (None, "csv"):
        remedies.append("For one .xlsx or .csv file, run python -m pipelines.export on the result.")
    raise UserError(
        f"--output {storage.shown(path)} looks like a .{extension} file, but would be a folder of "
        f"{output.output_format} files. {' '.join(remedies)}"
    )
