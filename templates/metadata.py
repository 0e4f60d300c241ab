"""Writes each template's metadata from its command's declared options: `python -m templates.metadata`."""

import json
from pathlib import Path
from typing import Any

from pipelines.cli.arguments import help_for
from pipelines.cli.command import Command
from pipelines.cli.commands import APRIORI, MRECLAT
from transforms.option_types import Option

COMMANDS = (MRECLAT, APRIORI)

_REQUIRED = ("input", "output")


def metadata_path(command: Command) -> Path:
    return Path(__file__).with_name(f"{command.name}_metadata.json")


def metadata_of(command: Command) -> dict[str, Any]:
    parameters = [_parameter(*declared) for kind in command.kinds for declared in kind.declared()]
    return {"name": command.name, "description": command.description, "parameters": parameters}


def _parameter(name: str, option: Option, default: Any) -> dict[str, Any]:
    help = help_for(option, default)
    if option.repeatable:
        help += ' In a template, give several as one JSON list: ["a", "b"].'
    parameter = {
        "name": name,
        "label": name.replace("_", " ").capitalize(),
        "helpText": help,
        "isOptional": name not in _REQUIRED,
        "paramType": "BOOLEAN" if option.is_switch else "TEXT",
    }
    return parameter | ({"paramType": "GCS_WRITE_FOLDER", "regexes": ["^gs://.+"]} if name == "output" else {})


if __name__ == "__main__":
    for command in COMMANDS:
        metadata_path(command).write_text(json.dumps(metadata_of(command), indent=2) + "\n")
