"""The console script: `mreclat COMMAND OPTIONS` does what `python -m pipelines.COMMAND OPTIONS` does."""

import argparse
import importlib
import os
import pkgutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

from pipelines.cli.process import run_as_process

_RENAMED = {"mreclat": "mine"}  # `mreclat mreclat` works too.
_TOOLS = {
    "cluster": "start or stop a standalone Flink or Spark cluster on this machine.",
    "jars": "fetch Beam's job server for Flink or Spark through Maven.",
}


def main() -> None:
    # The workers are started with `python -m`, which would let a `transforms.py` in this folder stand in for ours.
    os.environ["PYTHONSAFEPATH"] = "1"
    parser = _parser()
    # Only the first argument is the script's own. The rest go to the command as they are.
    first = sys.argv[1] if sys.argv[1:] else "--help"
    is_misplaced_option = first.startswith("-") and first not in ("-h", "--help", "--version")
    chosen = parser.parse_args([first.lstrip("-") if is_misplaced_option else first])
    argv, typed_name = sys.argv[2:], f"{parser.prog} {first}"
    if chosen.command in _TOOLS:
        run_as_process(lambda argv: _run_tool(chosen.command, argv, typed_name), argv)
    run_as_process(chosen.run, argv, typed_name)


def _run_tool(name: str, argv: Sequence[str], typed_name: str) -> int:
    importlib.import_module(f"pipelines.engines.{name}").main(argv, typed_name)
    return 0


def _parser() -> argparse.ArgumentParser:
    """Each module directly in `pipelines` is a command. Its docstring says what it does, after a colon."""
    parser = argparse.ArgumentParser(
        usage="%(prog)s COMMAND [OPTIONS]",
        description="Find frequent itemsets and association rules, exactly.",
        epilog="%(prog)s COMMAND --help lists a command's options.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {metadata.version('mreclat')}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    names = [found.name for found in pkgutil.iter_modules([str(Path(__file__).parents[1])]) if not found.ispkg]
    for name in sorted(names, key=lambda name: name not in _RENAMED):
        module = importlib.import_module(f"pipelines.{name}")
        job, aliases = (module.__doc__ or "").partition(": ")[2], [name] if name in _RENAMED else []
        commands.add_parser(_RENAMED.get(name, name), aliases=aliases, help=job).set_defaults(run=module.run)
    for name, job in _TOOLS.items():
        commands.add_parser(name, help=job)
    return parser
