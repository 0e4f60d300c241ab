"""Puts a digest, the scripts that show it and the plotting library into one HTML page."""

import base64
import hashlib
import math
from importlib import resources
from typing import Any

from pipelines.reporting import wording
from pipelines.reporting.digest import Digest
from pipelines.reporting.rendering import render
from transforms.results.tables import Row

MARK = "MREclat report"

_SCRIPTS = ("text.js", "tables.js", "charts.js", "page.js")


def page_of(summary: dict[str, Any], digest: Digest) -> str:
    from plotly.offline import get_plotlyjs

    # The library goes last, so that the text and the tables are there while it loads.
    scripts = {"own": "\n".join(map(_asset, _SCRIPTS)), "library": get_plotlyjs()}
    return render(
        "page.html",
        summary,
        mark=MARK,
        digest=digest,
        data=_data(summary, digest),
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
        "noun": wording.itemsets_noun(summary),
        "items": _for_json(list(digest.items.items())),
        "itemsAre": _meaning_of_items(summary),
        "lengths": [(int(length), wording.number(count), math.log10(count)) for length, count in _lengths(summary)],
        "curves": digest.curves,
        "density": digest.density,
        "graph": _graph(digest.rows.get("rules")),
        "groups": _loads(summary.get("groups", [])),
        "levels": summary.get("levels", []),
        "tables": {name: _table(rows) for name, rows in digest.rows.items()},
    }


def _lengths(summary: dict[str, Any]) -> list[tuple[str, int]]:
    return [(length, count) for length, count in summary["itemsets_by_length"].items() if count]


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


def _loads(groups: list[Row]) -> list[Row]:
    """Weights have no unit, so they and the times are compared as shares of their totals."""
    weight, seconds = (sum(group[name] for group in groups) or 1 for name in ("predicted_weight", "seconds"))
    return [
        {"group": group["group"], "seconds": group["seconds"], "itemsets": wording.number(group["itemsets"])}
        | {"predicted": group["predicted_weight"] / weight, "measured": group["seconds"] / seconds}
        for group in groups
    ]


def _table(rows: list[Row]) -> dict[str, Any]:
    return {"columns": list(rows[0]), "rows": [_for_json(list(row.values())) for row in rows]}


def _for_json(value: Any) -> Any:
    """JSON has no infinity and no NaN, so they go as text that JavaScript's `Number` reads."""
    if isinstance(value, list | tuple):
        return [*map(_for_json, value)]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", "Infinity")
    return wording.visible(value) if isinstance(value, str) else value
