"""The export command. It reads the shards in this process, and runs no pipeline."""

from dataclasses import dataclass
from typing import Any

from pipelines.cli.command import PlainCommand
from pipelines.cli.display import counted
from pipelines.jobs.exporting import ExportOptions, export
from pipelines.jobs.result_tables import tables_of
from transforms import option_types as types
from transforms.errors import UserError, printable
from transforms.io.output.saved import SavedResult
from transforms.option_types import Options, option


@dataclass(frozen=True, kw_only=True)
class Exported(Options):
    """The saved result"""

    input: str | None = option(None, types.path, "RESULT", "The --output folder of a command that saved tables.")


def _export(source: Exported, file: ExportOptions) -> Any:
    if source.input is None:
        raise UserError("--input is required: name the folder of a saved result.")
    saved = SavedResult.open(source.input)
    kinds = tables_of(saved.summary)
    written = export(saved.summary, [*filter(saved.has, kinds)], lambda name: saved.read(kinds[name]), file)
    contents = " and ".join(counted(saved.summary[name], name.removesuffix("s")) for name in written)
    print(f"Wrote {contents} to {printable(str(file.output))}.")


EXPORT = PlainCommand(
    name="export",
    description="Write a saved result as one sorted file for people: an Excel workbook, or CSV.",
    examples=(
        "  %(prog)s --input out --output rules.xlsx\n  %(prog)s --input out --table itemsets --output itemsets.csv"
    ),
    kinds=(Exported, ExportOptions),
    job=_export,
)
