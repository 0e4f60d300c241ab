"""Fills the templates in `assets`."""

from functools import cache
from typing import Any

import jinja2

from pipelines.reporting import wording


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "assets"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for spell in (wording.number, wording.percent, wording.ratio, wording.visible):
        environment.filters[spell.__name__] = spell
    environment.globals["wording"] = wording
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False, "ensure_ascii": False}
    return environment


def render(template: str, summary: dict[str, Any], **values: Any) -> str:
    return _environment().get_template(template).render(summary=summary, options=summary["options"], **values)
