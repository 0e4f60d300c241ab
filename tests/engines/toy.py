"""A small command shaped like the miner, which reports where its keys went.

It runs as `__main__`, so its functions are pickled whole and workers need no copy of the tests.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.window import GlobalWindows

from pipelines.engines.portable import configured
from transforms.errors import UserError
from transforms.shuffling import GroupBySlot


class DescribeBundle(beam.DoFn):
    def __init__(self, arguments):
        self.arguments = arguments

    def start_bundle(self):
        self.sizes = []

    def process(self, group):
        if self.arguments.fail:
            raise UserError(self.arguments.fail)
        if gate := self.arguments.gate:
            Path(gate, f"waiting-{os.getpid()}").touch()
            deadline = time.monotonic() + 120
            while not Path(gate, "open").exists() and time.monotonic() < deadline:
                time.sleep(0.05)
        key, values = group
        self.sizes.append((key, sum(map(len, values))))

    def finish_bundle(self):
        install = Path(sys.modules[UserError.__module__].__file__).parent
        worker = {"pid": os.getpid(), "install": str(install), "is_writable": os.access(install, os.W_OK)}
        if self.sizes:
            yield GlobalWindows.windowed_value({"sizes": sorted(self.sizes), **worker})


def write_report(_, bundles, path):
    Path(path).write_text(json.dumps(sorted(bundles, key=lambda bundle: bundle["sizes"])))


def build(pipeline, arguments):
    def make_values(group):
        return ((group[0], os.urandom(arguments.value_bytes)) for _ in range(3))

    start = pipeline | beam.Create([None])
    bundles = (
        start
        | beam.FlatMap(lambda _: [(key, None) for key in range(arguments.keys)])
        | "Spread" >> GroupBySlot()
        | beam.FlatMap(make_values).with_output_types(tuple[int, bytes])
        | "Gather" >> GroupBySlot()
        | beam.ParDo(DescribeBundle(arguments))
    )
    start | beam.Map(write_report, beam.pvalue.AsList(bundles), arguments.report)


def launch(report, *flags):
    command = [sys.executable, "-m", "tests.engines.toy", f"--report={report}", *flags]
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], stderr=subprocess.PIPE, text=True)


def finish(launcher):
    """The launcher's exit code and what it printed, apart from a warning that importing Beam gives."""
    try:
        printed = launcher.communicate(timeout=180)[1]
    finally:
        launcher.kill()
    return launcher.returncode, [line for line in printed.splitlines() if "apitools" not in line]


def run(folder, *flags):
    """The bundles of a run that succeeds in silence."""
    outcome = finish(launch(folder / "report.json", *flags))
    assert outcome == (0, []), outcome
    return json.loads((folder / "report.json").read_text())


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--report")
    parser.add_argument("--keys", type=int, default=8)
    parser.add_argument("--value_bytes", type=int, default=1)
    parser.add_argument("--fail", help="a message for the workers to raise")
    parser.add_argument("--gate", help="a folder in which the workers wait for a file named open")
    arguments, flags = parser.parse_known_args()
    options = PipelineOptions(flags)
    try:
        with configured(options), beam.Pipeline(options=options) as pipeline:
            build(pipeline, arguments)
    except (RuntimeError, UserError) as failure:
        sys.exit(str(UserError.behind(failure) or failure))


if __name__ == "__main__":
    main()
