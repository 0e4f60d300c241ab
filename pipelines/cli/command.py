"""What every command does around its graph: options, the output folder, the summary and the exit status."""

import contextlib
import dataclasses
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any, Protocol

import apache_beam as beam

from pipelines.cli import arguments
from pipelines.cli.process import interrupted
from pipelines.cli.status import print_summary, progress_shown
from pipelines.engines.running import check_output, distant_engine, instead_of_running, run_graph, silence_beam
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.output.result_folder import ResultFolder
from transforms.option_types import Options
from transforms.options import OutputOptions


class Job(Protocol):
    @property
    def output(self) -> OutputOptions: ...

    def build(self, pipeline: beam.Pipeline, folder: ResultFolder) -> None: ...


@dataclasses.dataclass(frozen=True)
class Command:
    """`job` makes a `Job` from an object of each of `kinds`."""

    name: str
    description: str
    examples: str
    kinds: Sequence[type[Options]]
    job: Callable[..., Job]

    def run(self, argv: Sequence[str]) -> int:
        try:
            self._run(argv)
        except UserError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            return interrupted()
        return 0

    def _run(self, argv: Sequence[str]) -> None:
        started = time.perf_counter()
        options, flags = arguments.parse(
            argv, self.kinds, name=self.name, description=self.description, examples=self.examples
        )
        job = self.job(*options)
        check_output(job.output.output, flags)
        if not (engine := distant_engine(flags)):
            silence_beam()  # For good, since the workers of an interrupted job fail after it has ended.
        with result_folder(job.output) as folder:
            outcome = instead_of_running(flags)
            with contextlib.nullcontext() if outcome else progress_shown(started, engine):
                run_graph(lambda pipeline: job.build(pipeline, folder), flags)
            if outcome:
                print(f"{outcome} The job has not run. Once it has, {job.output.output} holds summary.json.")
                return
            summary = folder.summary()
        if summary is None or summary["run_id"] != folder.run_id:
            raise UserError("The job left no result that can be seen from here. Give an --output on shared storage.")
        print_summary(summary)
        print(f"Finished in {time.perf_counter() - started:.1f} s.", file=sys.stderr)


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
