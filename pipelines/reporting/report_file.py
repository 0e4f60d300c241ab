"""Writes a report to a file, never over one that is something else, or gives it as HTML for a notebook."""

import html
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pipelines.reporting.digest import ORDERS, Batches, Digest, digest_of
from pipelines.reporting.page import MARK, page_of
from transforms import option_types as types
from transforms.errors import UserError
from transforms.io import storage
from transforms.option_types import Options, option, whole_number

_HEAD_BYTES = 256


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    """The page"""

    output: str | None = option(None, types.path, "FILE.html", "The file to write, local or gs://.")
    max_rules: int = option(
        6000,
        whole_number(len(ORDERS["rules"]), 100_000),
        "N",
        "The most rules on the page. Of more, it holds the best by lift, by confidence and by support.",
    )
    overwrite: bool = option(False, types.switch, "", "Replace a report that is already there.")


def write_report(summary: dict[str, Any], tables: Mapping[str, Batches], options: PageOptions) -> Digest:
    """Returns what the page shows."""
    if options.output is None:
        raise UserError("--output is required: name the file to write, such as report.html.")
    path = storage.absolute(options.output)
    _check_free(path, options.overwrite)
    digest = digest_of(summary, tables, options.max_rules)
    page = page_of(summary, digest).encode()
    with storage.create(path) as stream:
        stream.write(page)
    return digest


def notebook_report(summary: dict[str, Any], tables: Mapping[str, Batches], options: PageOptions) -> str:
    """The page as a string for `_repr_html_`. A frame keeps its styles and scripts apart from the notebook's."""
    page = page_of(summary, digest_of(summary, tables, options.max_rules))
    return (
        '<iframe title="Report" sandbox="allow-scripts allow-downloads" style="width: 100%; height: 800px; border: 0" '
        f'srcdoc="{html.escape(page)}"></iframe>'
    )


def _check_free(path: str, overwrite: bool) -> None:
    name = storage.shown(path)
    if path.endswith("/") or os.path.isdir(path):
        raise UserError(f"{name} is a folder. Give --output the name of a file, such as report.html.")
    if not storage.exists(path) or not storage.describe(path).size_in_bytes:
        return
    with storage.open_file(path) as stream:
        is_report = f'<meta name="generator" content="{MARK}">'.encode() in stream.read(_HEAD_BYTES)
    if not is_report:
        raise UserError(f"{name} exists and is not a report, so it is never replaced. Choose another --output.")
    if not overwrite:
        raise UserError(f"{name} already holds a report. Choose another --output, or give --overwrite.")
