"""Refuses a job whose workers could not reach its files."""

from collections.abc import Sequence

from apache_beam.options.pipeline_options import (
    PipelineOptions,
)

from pipelines.engines.running import engine_name
from transforms.errors import UserError
from transforms.io import storage


def check_output(output: str | None, flags: Sequence[str]) -> None:
    """Refuses a run whose result, or summary, would be left on a worker's own disk."""
    options = PipelineOptions(list(flags))
    name = engine_name(options)
    if name == "dataflow" and (output is None or storage.is_local(output)):
        raise UserError(
            "Dataflow's workers cannot reach this machine's files. Give an --output that starts with gs://."
        )
    if output is None and name in ("flink", "spark"):
        from pipelines.engines.portable import has_local_workers

        if not has_local_workers(name, options):
            raise UserError(
                "This engine's workers cannot reach this machine's files. Give an --output that they share."
            )
