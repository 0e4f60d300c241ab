"""The report command. It reads the shards in this process, and runs no pipeline."""

from dataclasses import dataclass
from typing import Any

from pipelines.cli.command import PlainCommand
from pipelines.jobs.result_tables import tables_of
from pipelines.reporting.report_file import PageOptions, write_report
from transforms import option_types as types
from transforms.errors import UserError, printable
from transforms.io.output.saved import SavedResult
from transforms.option_types import Options, option


@dataclass(frozen=True, kw_only=True)
class Reported(Options):
    """The saved result"""

    input: str | None = option(None, types.path, "RESULT", "The --output folder of any other command.")


def _report(source: Reported, page: PageOptions) -> Any:
    if source.input is None:
        raise UserError("--input is required: name the folder of a saved result.")
    saved = SavedResult.open(source.input)
    tables = {name: saved.batches(kind) for name, kind in tables_of(saved.summary).items() if saved.has(name)}
    listed = write_report(saved.summary, tables, page)
    print(f"Wrote {printable(str(page.output))}.")
    for name, rows in listed.items():
        if rows < saved.summary[name]:
            print(f"It lists {rows:,} of {saved.summary[name]:,} {name}.")


REPORT = PlainCommand(
    name="report",
    description="Show a saved result as one HTML page that works offline.",
    examples=(
        "  %(prog)s --input out --output report.html\n"
        "  %(prog)s --input gs://shop/out --output gs://shop/report.html --max_rules 20000 --overwrite"
    ),
    kinds=(Reported, PageOptions),
    job=_report,
)
