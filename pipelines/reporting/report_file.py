"""Writes a report to a file, never over one that is something else, or gives it as HTML for a notebook."""

import html
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from pipelines.jobs.one_segment import one_segment, segment_named, segments_of
from pipelines.jobs.result_tables import is_segmented, tables_of
from pipelines.reporting.digest import ORDERS, Batches, digest_of
from pipelines.reporting.page import MARK, page_of, view_of
from transforms import option_types as types
from transforms.errors import UserError
from transforms.io import storage
from transforms.option_types import Options, option, whole_number
from transforms.results.tables import SEGMENT, Row

MOST_SEGMENTS = 40
_LEAST_SHARE = 0.1  # Of a page's rows, for each of its segments.
_HEAD_BYTES = 256


@dataclass(frozen=True, kw_only=True)
class PageOptions(Options):
    """The page"""

    output: str | None = option(None, types.path, "FILE.html", "The file to write, local, gs:// or s3://.")
    max_rules: int = option(
        6000,
        whole_number(len(ORDERS["rules"]), 100_000),
        "N",
        "The most rules on the page. Of more, it holds the best by lift, by confidence and by support.",
    )
    segment: tuple[str, ...] = option(
        (),
        str,
        "NAME",
        f"A segment to put on the page. Repeatable. Default: the {MOST_SEGMENTS} largest.",
        repeatable=True,
    )
    overwrite: bool = option(False, types.switch, "", "Replace a report that is already there.")


def write_report(summary: dict[str, Any], tables: Mapping[str, Batches], options: PageOptions) -> Counter[str]:
    """Returns how many rows of each table the page lists."""
    if options.output is None:
        raise UserError("--output is required: name the file to write, such as report.html.")
    path = storage.absolute(options.output)
    _check_free(path, options.overwrite)
    page, listed = _page(summary, tables, options)
    with storage.create(path) as stream:
        stream.write(page.encode())
    return listed


def _page(summary: dict[str, Any], tables: Mapping[str, Batches], options: PageOptions) -> tuple[str, Counter[str]]:
    views, listed = {}, Counter[str]()
    segments, parts = _parts(summary, tables, options.segment)
    for name, own_summary, own_tables in parts:
        share = max(1 / len(parts), _LEAST_SHARE)
        views[name] = view_of(own_summary, digest := digest_of(own_summary, own_tables, options.max_rules, share))
        listed.update({table: len(rows) for table, rows in digest.rows.items()})
    return page_of(summary, views, segments), listed


def _parts(
    summary: dict[str, Any], tables: Mapping[str, Batches], named: tuple[str, ...]
) -> tuple[list[Row], list[Any]]:
    """All segments, and the name, summary and tables of each that the page shows. Only those are held in memory."""
    if not is_segmented(summary) or not any(summary.get(name) for name in tables):
        if named:
            raise UserError("--segment is for a result that has tables with segments. Drop it.")
        return [], [(None, summary, tables)]
    kinds, listing = tables_of(summary), "segments" if "segments" in tables else "recommendations"
    held = {listing: pa.Table.from_batches(tables[listing])}
    segments = segments_of(held)
    chosen = [segment_named(name, segments) for name in dict.fromkeys(named)] or segments[:MOST_SEGMENTS]
    names = pa.array([row[SEGMENT] for row in chosen])
    for table in tables.keys() - held.keys():
        batches = (batch.filter(pc.is_in(batch[SEGMENT], names)).cast(kinds[table].schema) for batch in tables[table])
        held[table] = pa.Table.from_batches(batches, kinds[table].schema)
    parts = ((row[SEGMENT], *one_segment(summary, held, row)) for row in chosen)
    return segments, [(name, own, {table: rows.to_batches() for table, rows in of.items()}) for name, own, of in parts]


def notebook_report(summary: dict[str, Any], tables: Mapping[str, Batches], options: PageOptions) -> str:
    """The page as a string for `_repr_html_`. A frame keeps its styles and scripts apart from the notebook's."""
    page, _ = _page(summary, tables, options)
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
