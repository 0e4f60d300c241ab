"""Runs the graph that a launch staged, in a process that knows nothing else of the launch."""

import sys

from apache_beam.io.filesystems import FileSystems
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.portability import python_urns
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

if __name__ == "__main__":
    with FileSystems.open(sys.argv.pop()) as stream:
        graph = beam_runner_api_pb2.Pipeline.FromString(stream.read())
    for environment in graph.components.environments.values():
        environment.urn, environment.payload = python_urns.EMBEDDED_PYTHON, b""  # In place of the container.
        environment.ClearField("dependencies")
    FnApiRunner().run_via_runner_api(graph, PipelineOptions([])).wait_until_finish()
