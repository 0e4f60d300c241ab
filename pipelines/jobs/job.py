"""What every job has: an output folder, a format, and a record of its options."""

import contextlib
import tempfile
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, Protocol

import apache_beam as beam

from transforms.errors import UserError
from transforms.io import storage
from transforms.io.output.result_folder import ResultFolder
from transforms.option_types import Options
from transforms.options import OutputOptions


class Job(Protocol):
    @property
    def output(self) -> OutputOptions: ...

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None: ...


def format_for(output: OutputOptions, count_only: bool, *, has_rules: bool) -> str | None:
    """The format of the shards, or None if only a summary is wanted."""
    if has_rules and output.output_format == "fimi":
        raise UserError("--output_format fimi holds only itemsets, not rules. Use parquet, csv or jsonl.")
    return output.output_format if output.output and not count_only else None


def options_used(*options: Options, **inherited: Any) -> dict[str, Any]:
    """The options as a summary records them."""
    values = {name: value for kind in options for name, value in kind.as_dict().items()} | inherited
    return {"options": {name: float(value) if isinstance(value, Decimal) else value for name, value in values.items()}}


@contextlib.contextmanager
def result_folder(output: OutputOptions) -> Iterator[ResultFolder]:
    """The summary comes back through a folder even when the user wants none."""
    with contextlib.ExitStack() as stack:
        path = output.output or stack.enter_context(tempfile.TemporaryDirectory(prefix="mreclat-"))
        folder = ResultFolder(storage.absolute(path), output.overwrite)
        folder.check_free()
        folder.check_writable()
        try:
            yield folder
        except BaseException:
            folder.abandon()
            raise
