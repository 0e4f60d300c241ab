"""What a summary says about its result, in the words that the page and the notebook display use."""

import math
import re
import shlex
from collections import Counter
from decimal import ROUND_DOWN, Decimal
from pathlib import PureWindowsPath
from typing import Any

from pipelines.cli.display import counted, itemset_noun
from transforms.errors import printable
from transforms.io.input_options import InputOptions
from transforms.options import Grouping, OutputOptions, Selection
from transforms.results.tables import Row
from transforms.rules.options import RecommendOptions, RuleOptions

# Control characters, and those that would reorder the text around an item. Joiners stay: scripts and emoji need them.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
PATH_OPTIONS = ("input", "rules", "result", "itemsets", "item_map", "output")
_KINDS = (InputOptions, Selection, RuleOptions, Grouping, RecommendOptions)
_MOST_NAMES = 3
_UNDEFINED = "\N{EN DASH}"


def visible(text: str) -> str:
    """Spells out the characters that cannot be seen."""
    return text if text.isprintable() else _UNSEEN.sub(lambda found: printable(found[0]), text)


def label_of(item: str, summary: dict[str, Any]) -> str:
    """Empty if the item has no label."""
    return str(summary.get("labels", {}).get(item) or "").strip()


def name_of(item: str, summary: dict[str, Any]) -> str:
    """Two items may have one label, so the item itself is always part of the name."""
    label = label_of(item, summary)
    return visible(f"{label} ({item})" if label else item)


def number(value: int) -> str:
    """A counted result can have hundreds of digits."""
    return f"{value:,}" if value < 10**15 else f"{Decimal(value):.2e}"


def percent(share: float | None, figures: int = 3) -> str:
    """Rounded down, so that a figure that is given back as a threshold keeps the row that it was read from."""
    if share is None or math.isnan(share):
        return _UNDEFINED
    hundredths = Decimal(repr(share)).scaleb(2)
    last_place = Decimal(1).scaleb(hundredths.adjusted() - figures + 1)
    return f"{hundredths.quantize(last_place, ROUND_DOWN):f}%" if share else "0%"


def ratio(value: float | None) -> str:
    """Two decimal places, rounded down as `percent` is."""
    if value is None or math.isnan(value):
        return _UNDEFINED
    return f"{Decimal(repr(value)).quantize(Decimal('0.01'), ROUND_DOWN):,}"


def min_support(count: int, baskets: int) -> str:
    """A `--min_support` that means exactly this count: three figures, or more if fewer would let in a lower count."""
    spellings = (percent(count / baskets, figures) for figures in range(3, 18))
    return next(text for text in spellings if float(Decimal(text[:-1]) / 100) > (count - 1) / baskets)


def source_name(summary: dict[str, Any]) -> str:
    """Empty for baskets that were in memory."""
    names = _file_names(summary["options"].get("input"))
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def title(summary: dict[str, Any]) -> str:
    if "evaluation" in summary:
        return "Evaluation"
    if "recommendations" in summary:
        return "Recommendations"
    has_itemsets, has_rules = (f"first_{table}" in summary for table in ("itemsets", "rules"))
    tables = " and ".join(["itemsets"] * has_itemsets + ["rules"] * has_rules)
    if summary.get("scored"):
        return f"Scored {tables}"
    return {"itemsets": "Frequent itemsets", "rules": "Association rules"}.get(tables, "Itemsets and rules")


def headlines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Each figure, and what it is."""
    if "evaluation" in summary:
        return _evaluation_headlines(summary)
    baskets, is_mined = summary["baskets"], not summary.get("scored")
    found = [_headline(baskets, "mined basket" if "recommendations" in summary else "basket")]
    if "segments" in summary:
        found.append(_headline(summary["segments"], "segment"))
    if is_mined and "frequent_items" in summary and not summary["options"].get("top_k"):
        found.append(_headline(summary["frequent_items"], "frequent item"))
    nouns = {"itemsets": itemset_noun(summary), "rules": "rule", "recommendations": "recommendation"}
    found += [_headline(summary[table], noun) for table, noun in nouns.items() if f"first_{table}" in summary]
    if summary.get("input_baskets"):
        found.append((percent(summary["coverage"]), f"coverage, of {counted(summary['input_baskets'], 'basket')}"))
    if is_mined and "segments" not in summary and (count := summary["min_count"]) <= baskets:
        found.append((min_support(count, baskets), f"minimum support, a count of {count:,}"))
    if (confidence := summary["options"].get("min_confidence")) is not None:
        spelled = f"{Decimal(repr(confidence)).scaleb(2).normalize():f}%"
        found.append((spelled, "minimum confidence" if is_mined else "minimum confidence when mined"))
    return found


def _evaluation_headlines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    evaluation = summary["evaluation"]
    return [
        _headline(summary["input_baskets"], "basket"),
        _headline(evaluation["trials"], "trial"),
        (percent(evaluation["hit_rate"]), "hit rate"),
        (percent(evaluation["popular_hit_rate"]), "hit rate of popular items"),
        (percent(evaluation["coverage"]), "coverage"),
        (f"{evaluation['mean_reciprocal_rank']:.3f}", "mean reciprocal rank"),
    ]


def knows_item_counts(summary: dict[str, Any]) -> bool:
    """Whether the commonest result that holds an item has that item's own count."""
    options = summary["options"]
    if "first_itemsets" not in summary or not summary["itemsets"] or summary.get("scored") or summary.get("kept"):
        return False
    loses_closures = options["target"] == "closed" and options["max_length"]
    return not (
        options["target"] == "maximal" or options["min_length"] > 1 or options["require_item"] or loses_closures
    )


def options_given(summary: dict[str, Any]) -> list[str]:
    """The options that differ from their defaults. A report is passed around, so a path gives only its last part."""
    defaults = {name: value for kind in _KINDS for name, _, value in kind.declared()}
    spelled = []
    for name, value in summary["options"].items():
        if value is None or value is False or value == defaults.get(name) or name in OutputOptions().as_dict():
            continue
        values = _file_names(value) if name in PATH_OPTIONS else _each(value)
        spelled += [f"--{name}" if one is True else f"--{name} {shlex.quote(str(one))}" for one in values]
    return spelled


def without_folders(summary: dict[str, Any], recommendations: list[Row]) -> list[Row]:
    """A basket with no key is named `folder/file:line`. Files that share a name are told apart by a number."""
    if summary["options"].get("basket_column"):
        return recommendations
    places = [row["basket"].rpartition(":") for row in recommendations]
    names, seen = {}, Counter[str]()
    for path in sorted({path for path, _, _ in places}):
        name = _last_part(path)
        seen[name] += 1
        names[path] = name if seen[name] == 1 else f"{name} ({seen[name]})"
    return [
        row | {"basket": names[path] + colon + line}
        for row, (path, colon, line) in zip(recommendations, places, strict=True)
    ]


def _headline(count: int, noun: str) -> tuple[str, str]:
    return number(count), counted(count, noun).partition(" ")[2]


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _file_names(paths: Any) -> list[str]:
    """An option that may name a file can also hold data from memory, which has no name."""
    return [_last_part(path) for path in _each(paths) if isinstance(path, str)]


def _last_part(path: str) -> str:
    return PureWindowsPath(path).name or path  # This class splits at both kinds of slash.
