"""Beam's command-line flags: which engine they name, and whether each is an option at all."""

import argparse
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from apache_beam.options.pipeline_options import PipelineOptions, StandardOptions
from apache_beam.portability.api import beam_job_api_pb2

from pipelines.engines.beam_internals import flags_of
from transforms.errors import UserError, printable, quoted
from transforms.option_types import unknown_option

# Engines that are reached through a job server, which has options that Python does not know.
PORTABLE = ("flink", "spark", "portable")


class LauncherOptions(PipelineOptions):
    """This project's own options for engines, declared through the hook that Beam documents for the purpose."""

    @classmethod
    def _add_argparse_args(cls, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--show_jvm_log", action="store_true", help="Print the job server's log.")


class Leftovers(NamedTuple):
    """The arguments that belong to no option, and the names of the options that there are."""

    arguments: list[str]
    known: list[str]

    def refuse(self, also_known: Iterable[str] = ()) -> None:
        """Beam would only warn of a mistyped option."""
        for argument in self.arguments:
            if argument.startswith("--"):
                raise unknown_option(name_in(argument), [*also_known, *self.known])
            raise UserError(f"{quoted(argument)} belongs to no option. See --help.")


def leftovers(flags: Sequence[str], server_options: Iterable[Any] = ()) -> Leftovers:
    """`server_options` are a job server's descriptions of its own options."""
    parsers: list[Any] = []
    PipelineOptions([]).get_all_options(add_extra_args_fn=parsers.append)  # The public way to Beam's whole parser.
    (parser,) = parsers
    parser.error, types = refuse_usage, beam_job_api_pb2.PipelineOptionType
    for option in server_options:
        form: dict[str, Any] = {"type": int} if option.type == types.INTEGER else {}
        try:
            parser.add_argument(
                f"--{option.name}", **({"action": "store_true"} if option.type == types.BOOLEAN else form)
            )
        except argparse.ArgumentError:
            continue  # Python has this option too.
    known, unknown = parser.parse_known_args(flags)
    return Leftovers(unknown, list(vars(known)))


def refuse_usage(message: str) -> NoReturn:
    """Stands in for `ArgumentParser.error`, which would end the process."""
    raise UserError(f"{printable(message)}. See --help.")


def name_in(flag: str) -> str:
    return flag.partition("=")[0].removeprefix("--")


def engine_name(options: PipelineOptions) -> str:
    return (options.view_as(StandardOptions).runner or "").rpartition(".")[2].lower().removesuffix("runner")


def as_flags(options: PipelineOptions | Mapping[str, Any] | Sequence[str] | str | None) -> list[str]:
    """Beam's options as flags, from any form that `mine` takes. Those that only a job server knows are kept."""
    if isinstance(options, PipelineOptions):
        # Options that were made without flags read `sys.argv`, where any unknown ones are the calling program's.
        is_portable = engine_name(options) in PORTABLE
        foreign = (
            set()
            if flags_of(options)
            else {name_in(flag).replace("-", "_") for flag in leftovers(sys.argv[1:]).arguments}
        )
        values = options.get_all_options(drop_default=True, retain_unknown_options=is_portable)
        options = {name: value for name, value in values.items() if name not in foreign}
    if isinstance(options, Mapping):
        return flags_of(PipelineOptions.from_dictionary(options))
    return [options] if isinstance(options, str) else list(options or ())
