"""What a summary says about its result, in the words that the page and the notebook display use."""

import math
import posixpath
import re
import shlex
from decimal import Decimal
from typing import Any

from transforms.errors import printable
from transforms.io.input_options import InputOptions
from transforms.options import Grouping, OutputOptions, Selection
from transforms.rules.options import RecommendOptions, RuleOptions

# Control characters, and those that would reorder the text around an item. Joiners stay: scripts and emoji need them.
_UNSEEN = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_PATH_OPTIONS = ("input", "rules", "item_map")
_KINDS = (InputOptions, Selection, RuleOptions, Grouping, RecommendOptions)
_MOST_NAMES = 3


def visible(text: str) -> str:
    return _UNSEEN.sub(lambda found: printable(found[0]), text)


def number(value: int) -> str:
    """A counted result can have hundreds of digits."""
    return f"{value:,}" if value < 10**15 else f"{Decimal(value):.2e}"


def percent(share: float) -> str:
    """Three figures, however small the share."""
    decimals = max(1, 2 - math.floor(math.log10(share * 100))) if share else 0
    return f"{share:.{decimals}%}"


def itemsets_noun(summary: dict[str, Any]) -> str:
    target = summary["options"].get("target", "all")
    return {"all": "itemsets", "generators": "generators"}.get(target, f"{target} itemsets")


def source_name(summary: dict[str, Any]) -> str:
    """Empty for baskets that were in memory."""
    names = _file_names(summary["options"].get("input"))
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(names[:_MOST_NAMES]) + more


def headlines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    """Each figure, and what it is."""
    baskets, min_count = summary["baskets"], summary["min_count"]
    found = [_counted(baskets, "mined baskets" if "recommendations" in summary else "baskets")]
    if "frequent_items" in summary and not summary["options"].get("top_k"):
        found.append(_counted(summary["frequent_items"], "frequent items"))
    nouns = {"itemsets": itemsets_noun(summary), "rules": "rules", "recommendations": "recommendations"}
    found += [_counted(summary[table], noun) for table, noun in nouns.items() if f"first_{table}" in summary]
    if min_count <= baskets:
        found.append((percent(min_count / baskets), f"minimum support, a count of {min_count:,}"))
    if (confidence := summary["options"].get("min_confidence")) is not None:
        found.append((f"{confidence * 100:g}%", "minimum confidence"))
    return found


def knows_item_counts(summary: dict[str, Any]) -> bool:
    """Whether the commonest result that holds an item has that item's own count."""
    options = summary["options"]
    if "first_itemsets" not in summary or not summary["itemsets"]:
        return False
    loses_closures = options["target"] == "closed" and options["max_length"]
    return not (
        options["target"] == "maximal" or options["min_length"] > 1 or options["require_item"] or loses_closures
    )


def options_given(summary: dict[str, Any]) -> list[str]:
    """Those that differ from their defaults. A report is passed around, so a path gives only its last part."""
    defaults = {name: value for kind in _KINDS for name, _, value in kind.declared()}
    spelled = []
    for name, value in summary["options"].items():
        if value is None or value is False or value == defaults.get(name) or name in OutputOptions().as_dict():
            continue
        values = _file_names(value) if name in _PATH_OPTIONS else _each(value)
        spelled += [f"--{name}" if one is True else f"--{name} {shlex.quote(str(one))}" for one in values]
    return spelled


def _counted(count: int, plural: str) -> tuple[str, str]:
    return number(count), plural.removesuffix("s") if count == 1 else plural


def _each(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def _file_names(paths: Any) -> list[str]:
    return [posixpath.basename(path.rstrip("/")) for path in _each(paths or [])]
