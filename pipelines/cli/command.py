"""What every command does around its graph: options, the output folder, the summary and the exit status."""

import contextlib
import dataclasses
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

from pipelines.cli import arguments
from pipelines.cli.process import interrupted
from pipelines.cli.status import print_summary, progress_shown
from pipelines.engines.running import distant_engine, instead_of_running, run_graph, silence_beam
from pipelines.jobs.job import Job, result_folder
from pipelines.jobs.reachability import check_reachable
from transforms.errors import UserError
from transforms.io import storage
from transforms.option_types import Options, option, switch
from transforms.results.summary_json import to_json


@dataclasses.dataclass(frozen=True, kw_only=True)
class PrintOptions(Options):
    """Standard output"""

    json: bool = option(False, switch, "", "Print the summary as JSON, in place of the text.")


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
        (*options, printing), flags = arguments.parse(
            argv, [*self.kinds, PrintOptions], name=self.name, description=self.description, examples=self.examples
        )
        storage.use_options(flags)
        job = self.job(*options)
        check_reachable(options, job.output.output, flags)
        if not (engine := distant_engine(flags)):
            silence_beam()  # For good, since the workers of an interrupted job fail after it has ended.
        with result_folder(job.output) as folder:
            outcome = instead_of_running(flags)
            with contextlib.nullcontext() if outcome else progress_shown(started, engine):
                run_graph(lambda pipeline: job.build(pipeline, folder), flags, folder.scratch)
            if outcome:
                note = f"{outcome} The job has not run. Once it has, {job.output.output} holds summary.json."
                print(note, file=sys.stderr if printing.json else sys.stdout)
                return
            summary = folder.summary()
            if summary is None or summary.get("run_id") != folder.run_id:
                raise UserError(
                    "The job left no result that can be seen from here. Give an --output on shared storage."
                )
        with storage.explained("write", "standard output"):
            (_print_json if printing.json else print_summary)(summary)
        print(f"Finished in {time.perf_counter() - started:.1f} s.", file=sys.stderr)


class PlainCommand(Command):
    """A command whose `job` is a plain function, with no Beam graph to build."""

    def _run(self, argv: Sequence[str]) -> None:
        options, flags = arguments.parse(
            argv, self.kinds, name=self.name, description=self.description, examples=self.examples
        )
        storage.use_options(flags)
        self.job(*options)


def _print_json(summary: dict[str, Any]) -> None:
    with contextlib.suppress(BrokenPipeError):  # As under `head`. The result is finished all the same.
        print(to_json(summary), flush=True)
