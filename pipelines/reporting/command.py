"""The report command. It reads the shards in this process, and runs no pipeline."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from pipelines import arguments
from pipelines.reporting.report_file import PageOptions, write_report
from pipelines.result_tables import tables_of
from transforms import option_types as types
from transforms.errors import UserError, printable
from transforms.io.saved import SavedResult
from transforms.option_types import Options, option

_EXAMPLES = (
    "  %(prog)s --input out --output report.html\n"
    "  %(prog)s --input gs://shop/out --output gs://shop/report.html --max_rules 20000 --overwrite"
)


@dataclass(frozen=True, kw_only=True)
class Reported(Options):
    """The saved result"""

    input: str | None = option(None, types.path, "RESULT", "The --output folder of any other command.")


class ReportCommand:
    def run(self, argv: Sequence[str]) -> int:
        try:
            self._run(argv)
        except UserError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return 130
        return 0

    def _run(self, argv: Sequence[str]) -> None:
        (source, page), _ = arguments.parse(
            argv,
            (Reported, PageOptions),
            name="report",
            description="Show a saved result as one HTML page that works offline.",
            examples=_EXAMPLES,
        )
        if source.input is None:
            raise UserError("--input is required: name the folder of a saved result.")
        saved = SavedResult.open(source.input)
        tables = {name: saved.batches(kind) for name, kind in tables_of(saved.summary).items() if saved.has(name)}
        digest = write_report(saved.summary, tables, page)
        print(f"Wrote {printable(page.output)}.")
        for name, rows in digest.rows.items():
            if len(rows) < saved.summary[name]:
                print(f"It lists the best {len(rows):,} of {saved.summary[name]:,} {name}.")


REPORT = ReportCommand()
