"""Gives the Python calls the commands' options as keywords: for `help`, for editors, and in error messages.

Editors read source and run none of it, so `keywords.py` is generated from the options' declarations:

    python -m pipelines.library.signatures
"""

import dataclasses
import functools
import inspect
import json
import re
import subprocess
import sys
import textwrap
from annotationlib import Format
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

from pipelines.cli.arguments import help_for
from pipelines.jobs.mining import KINDS
from pipelines.jobs.saved import Limits
from transforms import option_types as types
from transforms.errors import UserError
from transforms.io.input_options import InputOptions
from transforms.option_types import Option, Options
from transforms.options import OutputOptions
from transforms.rules.options import RuleOptions

KEYWORDS: dict[str, tuple[type[Options], ...]] = {
    "MineKeywords": KINDS,
    "DeriveKeywords": (RuleOptions, Limits, OutputOptions),
    "InputKeywords": (InputOptions,),
    "JobKeywords": (InputOptions, OutputOptions),
}
GENERATED = Path(__file__).with_name("keywords.py")

# Text in double quotes is the user's own, and is matched only so that it is passed over.
_FLAG = re.compile(r'"(?:\\.|[^"\\])*"|(?<![^\s(])--([A-Za-z_]\w*)(?![\w-])')
_HEAD = '''"""The calls' keywords, for editors. Do not edit: `python -m pipelines.library.signatures` writes it."""

from collections.abc import Iterable
from decimal import Decimal
from os import PathLike
from typing import Any, Literal, TypedDict
'''


def as_keywords(message: str) -> str:
    """A command's message, with each `--flag` named as a keyword."""
    return _FLAG.sub(lambda found: f"`{found[1]}`" if found[1] else found[0], message.replace(" See --help.", ""))


def naming_keywords[Call: Callable[..., Any]](function: Call) -> Call:
    """Makes a call's errors name keywords."""

    @functools.wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return function(*arguments, **keywords)
        except UserError as error:
            raise UserError(as_keywords(str(error))) from None

    return cast(Call, call)


def taking[Call: Callable[..., Any]](keywords: str) -> Callable[[Call], Call]:
    """As `naming_keywords`, for a call that ends in `**options`: its signature and its docstring list each of them."""

    def decorate(function: Call) -> Call:
        # A method may return its own class, which does not exist yet.
        call, signature = naming_keywords(function), inspect.signature(function, annotation_format=Format.FORWARDREF)
        parameters, lines = [*signature.parameters.values()][:-1], [inspect.cleandoc(function.__doc__ or ""), ""]
        for kind in KEYWORDS[keywords]:
            for name, declared, default, annotation in _annotated(kind):
                only = inspect.Parameter.KEYWORD_ONLY
                parameters.append(inspect.Parameter(name, only, default=default, annotation=_Source(annotation)))
                lines.append(f"{name}: {as_keywords(help_for(declared, default))}")
        vars(call)["__signature__"], call.__doc__ = signature.replace(parameters=parameters), "\n".join(lines)
        return call

    return decorate


class _Source(str):
    """An annotation that `help` shows without quotes."""

    __repr__ = str.__str__


def _annotated(kind: type[Options]) -> Iterator[tuple[str, Option, Any, str]]:
    for field, (name, declared, default) in zip(dataclasses.fields(kind), kind.declared(), strict=True):
        one = "Any" if name == "item_map" else _type_of(declared, field.type)
        many = f"{one} | Iterable[{one}]" if declared.repeatable else one
        yield name, declared, default, many if many == "Any" else f"{many} | None"


def _type_of(declared: Option, stored: Any) -> str:
    """What a caller may give for one value, which is often more than the type that it is `stored` as."""
    if isinstance(declared.check, types.OneOf):
        return f"Literal{json.dumps(declared.check.choices)}"
    by_check: dict[types.Check, str] = {
        types.path: "str | PathLike[str]",
        types.item: "str | int",
        types.column: "str | int",
    }
    by_type = {"Decimal": "float | Decimal | str", "bool": "bool", "int": "int"}
    return by_check.get(declared.check) or next((text for word, text in by_type.items() if word in str(stored)), "str")


def generated_source() -> str:
    """A `TypedDict` for each set of options, and one that joins them for each kind of call."""
    classes = []
    for kind in dict.fromkeys(kind for kinds in KEYWORDS.values() for kind in kinds):
        fields = "".join(f"{name}: {annotation}\n" for name, _, _, annotation in _annotated(kind))
        classes.append(f"class _{kind.__name__}(TypedDict, total=False):\n{textwrap.indent(fields, '    ')}")
    for name, kinds in KEYWORDS.items():
        classes.append(f"class {name}({', '.join(f'_{kind.__name__}' for kind in kinds)}):\n    pass\n")
    return "\n\n".join([_HEAD, *classes])


if __name__ == "__main__":
    GENERATED.write_text(generated_source())
    subprocess.run([sys.executable, "-m", "ruff", "format", "--quiet", GENERATED], check=True)
