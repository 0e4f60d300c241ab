"""Puts a digest, the scripts that show it and the plotting library into one HTML page."""

import base64
import hashlib
import math
from importlib import resources
from itertools import accumulate, chain
from typing import Any

from pipelines.reporting import wording
from pipelines.reporting.digest import Digest
from pipelines.reporting.rendering import render
from transforms.results.tables import Row
from transforms.rules.batches import SIDES

MARK = "MREclat report"

_MOST_SEGMENTS_LISTED = 1000
_SCRIPTS = (
    "segments.js",
    "text.js",
    "columns.js",
    "search.js",
    "filters.js",
    "csv.js",
    "tables.js",
    "charts.js",
    "views.js",
    "page.js",
)


def view_of(summary: dict[str, Any], digest: Digest) -> str:
    return render("view.html", summary, digest=digest, data=_data(summary, digest))


def page_of(summary: dict[str, Any], views: dict[str | None, str], segments: list[Row]) -> str:
    """`views` go by their segment, which is None if the result has no `segments`."""
    from plotly.offline import get_plotlyjs

    # The library goes last, so that the text and the tables are there while it loads.
    scripts = {"own": "\n".join(map(_asset, _SCRIPTS)), "library": get_plotlyjs()}
    return render(
        "page.html",
        summary,
        mark=MARK,
        views=views,
        segments=segments,
        most_listed=_MOST_SEGMENTS_LISTED,
        style=_asset("page.css"),
        scripts=scripts,
        script_hashes=[base64.b64encode(hashlib.sha256(code.encode()).digest()).decode() for code in scripts.values()],
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _data(summary: dict[str, Any], digest: Digest) -> dict[str, Any]:
    """All that the scripts read."""
    return {
        "baskets": summary["baskets"],
        "noun": wording.itemset_noun(summary) + "s",
        "labels": _for_json(_labels(summary, digest)),
        "items": _for_json(list(digest.items.items())),
        "itemsAre": _meaning_of_items(summary),
        "lengths": [(int(length), wording.number(count), math.log10(count)) for length, count in _lengths(summary)],
        "curve": [row | {"support": wording.min_support(row["count"], summary["baskets"])} for row in digest.curve],
        "density": digest.density,
        "graph": _graph(digest.rows.get("rules")),
        "hitRates": _hit_rates(summary["evaluation"]) if "evaluation" in summary else [],
        "groups": _loads(summary.get("groups", [])),
        "levels": summary.get("levels", []),
        "tables": {name: _table(rows, summary[name]) for name, rows in digest.rows.items()},
    }


def _labels(summary: dict[str, Any], digest: Digest) -> list[tuple[str, str]]:
    """Only the labels of items that are on the page."""
    if not summary.get("labels"):
        return []
    shown = {*digest.items}
    for row in chain(*digest.rows.values()):
        shown.update([row.get("item", "")], *(row.get(name, ()) for name in ("items", *SIDES)))
    return [(item, label) for item in sorted(shown) if (label := wording.label_of(item, summary))]


def _lengths(summary: dict[str, Any]) -> list[tuple[str, int]]:
    """An evaluation says nothing of itemsets."""
    by_length = {} if "evaluation" in summary else summary.get("itemsets_by_length", {})
    return [(length, count) for length, count in by_length.items() if count]


def _meaning_of_items(summary: dict[str, Any]) -> str:
    if "recommendations" in summary:
        return "recommended"
    return "exact" if wording.knows_item_counts(summary) else "floors"


def _graph(rules: list[Row] | None) -> dict[str, Any] | None:
    if not rules:
        return None
    from pipelines.reporting.rule_graph import rule_graph

    graph = rule_graph(rules)
    return graph and graph | {"items": _for_json(graph["items"])}


def _hit_rates(evaluation: dict[str, Any]) -> list[float]:
    """The hit rate of a list of one item, of two, and so on."""
    return [hits / evaluation["trials"] for hits in accumulate(evaluation["hits_by_rank"])]


def _loads(groups: list[Row]) -> list[Row]:
    """Weights have no unit, so they and the times are compared as shares of their totals."""
    weight, seconds = (sum(group[name] for group in groups) or 1 for name in ("predicted_weight", "seconds"))
    return [
        {"group": group["group"], "seconds": group["seconds"], "itemsets": wording.number(group["itemsets"])}
        | {"predicted": group["predicted_weight"] / weight, "measured": group["seconds"] / seconds}
        for group in groups
    ]


def _table(rows: list[Row], total: int) -> dict[str, Any]:
    return {
        "total": total,
        "columns": list(rows[0]),
        "numbers": [name for name, value in rows[0].items() if isinstance(value, int | float)],
        "rows": [_for_json(list(row.values())) for row in rows],
    }


def _for_json(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they go as text that JavaScript's `Number` reads."""
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value).replace("inf", "Infinity")
    if isinstance(value, str):
        return wording.visible(value)
    return [*map(_for_json, value)] if isinstance(value, (list, tuple)) else value
