"""What every command does around its graph: options, the output folder, the summary and the exit status."""

import contextlib
import dataclasses
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from pipelines import arguments
from pipelines.display import describe
from pipelines.running import run_graph
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.result_folder import ResultFolder
from transforms.option_types import Options
from transforms.options import OutputOptions

_INTERRUPTED = 130


@dataclasses.dataclass(frozen=True)
class Command:
    """`build(pipeline, folder, *options)` gets an object for each of `kinds`, the last of which is `OutputOptions`."""

    name: str
    description: str
    examples: str
    kinds: Sequence[type[Options]]
    build: Callable[..., Any]

    def run(self, argv: Sequence[str]) -> int:
        try:
            self._run(argv)
        except UserError as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("Interrupted.", file=sys.stderr)
            return _INTERRUPTED
        return 0

    def _run(self, argv: Sequence[str]) -> None:
        started = time.perf_counter()
        options, flags = arguments.parse(
            argv, self.kinds, name=self.name, description=self.description, examples=self.examples
        )
        with _result_folder(options[-1]) as folder:
            run_graph(lambda pipeline: self.build(pipeline, folder, *options), flags)
            summary = folder.summary()
        if summary is None or summary["run_id"] != folder.run_id:
            raise UserError("The job left no result that can be seen from here. Give an --output on shared storage.")
        print(describe(summary))
        print(f"Finished in {time.perf_counter() - started:.1f} s.", file=sys.stderr)


def options_used(*options: Options) -> dict[str, Any]:
    """The options as a summary records them."""
    values = {name: value for kind in options for name, value in kind.as_dict().items()}
    return {"options": {name: float(value) if isinstance(value, Decimal) else value for name, value in values.items()}}


@contextlib.contextmanager
def _result_folder(output: OutputOptions) -> Iterator[ResultFolder]:
    """The summary comes back through a folder even when the user wants none."""
    with contextlib.ExitStack() as stack:
        path = output.output or stack.enter_context(tempfile.TemporaryDirectory(prefix="mreclat-"))
        folder = ResultFolder(storage.absolute(path), output.overwrite)
        folder.check_free()
        try:
            yield folder
        except BaseException:
            folder.abandon()
            raise
