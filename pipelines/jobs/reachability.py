"""Refuses a job whose workers could not reach its files, or would not have its code."""

from collections.abc import Iterator, Sequence

from apache_beam.options.pipeline_options import PipelineOptions, PortableOptions, SetupOptions, WorkerOptions

from pipelines.engines.running import engine_name
from transforms import option_types
from transforms.errors import UserError
from transforms.io import storage
from transforms.io.given_map import GivenMap, path_or_map
from transforms.option_types import Options


def check_reachable(kinds: Sequence[Options], output: str | None, flags: Sequence[str]) -> None:
    """`kinds` are the job's options, and `flags` Beam's."""
    check_output(output, flags)
    options = PipelineOptions(list(flags))
    if engine_name(options) != "dataflow":
        return
    for name, path in _paths_in(kinds):
        if storage.is_local(path):
            raise UserError(
                f"Dataflow's workers cannot reach this machine's files, such as --{name} {storage.shown(path)}. "
                "Copy it to a bucket, and give a path that starts with gs://."
            )
    if not _ships_code(options):
        raise UserError(
            "Dataflow's default workers do not have this package. Build the image with templates/flex_template.sh, "
            "and give --sdk_container_image=IMAGE --sdk_location=container."
        )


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


def _paths_in(kinds: Sequence[Options]) -> Iterator[tuple[str, str]]:
    for kind in kinds:
        for name, option, _ in kind.declared():
            value = getattr(kind, name)
            if option.check in (option_types.path, path_or_map) and value and not isinstance(value, GivenMap):
                yield from ((name, path) for path in (value if option.repeatable else [value]))


def _ships_code(options: PipelineOptions) -> bool:
    """Whether the workers get an image of the user's, or something to install."""
    workers, setup = options.view_as(WorkerOptions), options.view_as(SetupOptions)
    image = workers.sdk_container_image or workers.worker_harness_container_image
    installs = setup.setup_file or setup.extra_packages or setup.requirements_file
    return bool(image or installs or options.view_as(PortableOptions).environment_config)
