"""A small command that reports where its keys went, for shuffles that no small mining job makes.

It runs as `__main__`, so its functions are pickled whole and workers need no copy of the tests.
"""

import argparse
import json
import os
import sys
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.transforms.window import GlobalWindows

from pipelines.engines.portable import configured
from tests.running import python
from transforms.errors import UserError
from transforms.runtime.shuffling import GroupBySlot


class DescribeBundle(beam.DoFn):
    def start_bundle(self):
        self.sizes = []

    def process(self, group):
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
        | beam.ParDo(DescribeBundle())
    )
    start | beam.Map(write_report, beam.pvalue.AsList(bundles), arguments.report)


def run(folder, *flags):
    """The bundles of a run that succeeds in silence."""
    done = python("-m", "tests.engines.toy", f"--report={folder / 'report.json'}", f"--temp_location={folder}", *flags)
    printed = [line for line in done.stderr.splitlines() if "apitools" not in line]  # Importing Beam warns of that.
    assert (done.returncode, printed) == (0, []), done.stderr
    return json.loads((folder / "report.json").read_text())


def main():
    parser = argparse.ArgumentParser(allow_abbrev=False)
    parser.add_argument("--report")
    parser.add_argument("--keys", type=int, default=8)
    parser.add_argument("--value_bytes", type=int, default=1)
    arguments, flags = parser.parse_known_args()
    options = PipelineOptions(flags)
    with configured(options), beam.Pipeline(options=options) as pipeline:
        build(pipeline, arguments)


if __name__ == "__main__":
    main()
