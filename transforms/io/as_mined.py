"""The options under which new baskets spell their items as a saved result does."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from transforms.errors import UserError, quoted
from transforms.io import storage
from transforms.io.input_options import LayoutOptions
from transforms.io.item_edits import SAVED_MAP
from transforms.io.tabular import bins

SEGMENT_OPTIONS = ("segment_column", "period_column", "period")


def options_as_mined[AnyLayout: LayoutOptions](
    summary: Mapping[str, Any], options: AnyLayout, folder: str | None = None
) -> AnyLayout:
    """Adds the result's `ignore_case`, item map, segments' columns and edges of numeric columns. Given ones win.

    With the result's `folder`, workers read the map from there, which keeps a large one out of the graph.
    """
    was_lowered = bool(summary["options"].get("ignore_case"))
    if options.ignore_case and not was_lowered:
        raise UserError(
            f"{storage.shown(folder) if folder else 'The result'} was mined without --ignore_case, so its items would "
            "not match lower-cased ones. Drop the option, or mine with it."
        )
    item_map = options.item_map
    if item_map is None and "item_map" in summary:
        item_map = storage.join(folder, SAVED_MAP) if folder else summary["item_map"]
    options = replace(options, ignore_case=was_lowered, item_map=item_map)
    if "segments" in summary and not options.segment_columns:
        options = _with_segments(options, summary["options"])
    return _with_edges(options, summary.get(bins.SAVED_EDGES, {})) if options.shape == "categorical" else options


def _with_segments[AnyLayout: LayoutOptions](options: AnyLayout, mined: Mapping[str, Any]) -> AnyLayout:
    columns: dict[str, Any] = {name: mined.get(name) for name in SEGMENT_OPTIONS}
    if not any(columns.values()):
        raise UserError("The result has segments. Name the column that holds each basket's with --segment_column.")
    return replace(options, **columns, date_format=options.date_format or mined.get("date_format"))


def _with_edges[AnyLayout: LayoutOptions](options: AnyLayout, saved: bins.Edges) -> AnyLayout:
    """`--quantiles` for a column of the result stands for the edges that were found then."""
    by_name = {column.casefold(): edges for column, edges in saved.items()}
    for column, edges in bins.edges_of(options.cut).items():
        if by_name.get(column.casefold(), edges) != edges:
            mined = quoted(bins.spelled(column, map(bins.edge_text, by_name[column.casefold()])))
            raise UserError(
                f"The result was mined with the edges {mined}, which other ranges would not match. Drop --cut."
            )
    taken = {*map(str.casefold, (*bins.edges_of(options.cut), *options.columns_without_items))}
    cuts = [
        bins.SavedCut(bins.spelled(column, edges)) for column, edges in saved.items() if column.casefold() not in taken
    ]
    quantiles = [one for one in options.quantiles if bins.column_in(one).casefold() not in by_name]
    return replace(options, cut=(*options.cut, *cuts), quantiles=tuple(quantiles))
