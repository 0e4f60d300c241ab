"""Parses a command line: the project's options, as they are declared, and Beam's."""

import argparse
from collections.abc import Sequence
from typing import Any, NoReturn

from apache_beam.options.pipeline_options import PipelineOptions, _BeamArgumentParser

from transforms.errors import UserError, printable, quoted
from transforms.option_types import Option, Options, unknown_option


class _Parser(_BeamArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{printable(message)}. See --help.")


def parse(
    argv: Sequence[str], kinds: Sequence[type[Options]], *, name: str, description: str, examples: str
) -> tuple[list[Any], list[str]]:
    """An object of each kind, and the flags that are Beam's."""
    parser = _Parser(
        prog=f"python -m pipelines.{name}",
        usage="%(prog)s OPTIONS",
        description=description,
        epilog=f"Beam's own options, such as --runner, pass through.\n\nexamples:\n{examples}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    for kind in kinds:
        _declare(parser.add_argument_group(kind.__doc__), kind)
    own, others = parser.parse_known_args(argv)
    if others:
        _check_beam_flags(others, list(vars(own)))
    return [kind.among(vars(own)) for kind in kinds], others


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


def _check_beam_flags(flags: list[str], own_names: list[str]) -> None:
    """Beam would only warn of a mistyped option."""
    parser = _Parser(allow_abbrev=False, add_help=False, conflict_handler="resolve")
    for kind in PipelineOptions.__subclasses__():
        kind._add_argparse_args(parser)
    known, unknown = parser.parse_known_args(flags)
    if unknown and unknown[0].startswith("--"):
        raise unknown_option(unknown[0][2:].partition("=")[0], [*own_names, *vars(known)])
    if unknown:
        raise UserError(f"{quoted(unknown[0])} belongs to no option. See --help.")
