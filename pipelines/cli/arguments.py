"""Parses a command line: the project's options, as they are declared, and Beam's."""

import argparse
import difflib
from collections.abc import Sequence
from typing import Any, NoReturn

from apache_beam.options.pipeline_options import PipelineOptions

from pipelines.cli.process import program_name
from pipelines.engines.flags import PORTABLE, engine_name, leftovers, name_in, refuse_usage
from transforms.option_types import Option, Options

# A flag this like one of the command's own is a typing slip, and not an option of a job server.
_LEAST_LIKENESS_OF_A_SLIP = 0.85


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        refuse_usage(message)


def parse(
    argv: Sequence[str], kinds: Sequence[type[Options]], *, name: str, description: str, examples: str
) -> tuple[list[Any], list[str]]:
    """An object of each kind, and the flags that are Beam's."""
    parser = _Parser(
        prog=program_name(f"pipelines.{name}"),
        usage="%(prog)s OPTIONS",
        description=description,
        epilog=(
            "Beam's own options, such as --runner, pass through. On Flink and Spark, --show_jvm_log prints Java's log."
            f"\n\nexamples:\n{examples}"
        ),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for kind in kinds:
        _declare(parser.add_argument_group(kind.__doc__), kind)
    own, others = parser.parse_known_args(argv)
    check_beam_flags(others, list(vars(own)))
    return [kind.among(vars(own)) for kind in kinds], others


def check_beam_flags(flags: Sequence[str], own_names: Sequence[str] = ()) -> None:
    """Refuses what is no option. One that a job server may know is left for `engines.portable` to ask it about."""
    if not flags:
        return
    unknown = leftovers(flags)
    if unknown.arguments and unknown.arguments[0].startswith("--") and engine_name(PipelineOptions(flags)) in PORTABLE:
        slips = [
            argument
            for argument in unknown.arguments
            if argument.startswith("--")
            and difflib.get_close_matches(name_in(argument), own_names, cutoff=_LEAST_LIKENESS_OF_A_SLIP)
        ]
        unknown = unknown._replace(arguments=slips)
    unknown.refuse(own_names)


def help_for(option: Option, default: Any) -> str:
    return option.help if default in (None, ()) or option.is_switch else f"{option.help} Default: {default}."


def _declare(group: Any, kind: type[Options]) -> None:
    for name, option, default in kind.declared():
        if option.is_switch:
            form: dict[str, Any] = {"nargs": "?", "const": True, "metavar": "true"}
        elif option.repeatable:
            # Several values at once, as a shell leaves an unquoted glob.
            form = {"action": "extend", "nargs": "+", "metavar": option.metavar}
        else:
            form = {"metavar": option.metavar}
        group.add_argument(f"--{name}", help=help_for(option, default).replace("%", "%%"), **form)
