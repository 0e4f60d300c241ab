"""The text that a command prints when it has finished."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from transforms.errors import printable

_MOST_LENGTHS_SHOWN = 12


class Section(NamedTuple):
    """A headline and notes, then a table of figures that ends in a column of text. All is safe to print."""

    lines: list[str]
    header: tuple[str, ...] = ()
    rows: Sequence[tuple[str, ...]] = ()


def describe(summary: dict[str, Any]) -> str:
    """Holds nothing that varies from run to run."""
    return "\n\n".join("\n".join(lines + _table(header, rows)) for lines, header, rows in sections_of(summary))


def sections_of(summary: dict[str, Any]) -> list[Section]:
    sections = {
        "rows_read": _rows,
        "first_itemsets": _itemsets,
        "first_rules": _rules,
        "first_recommendations": _recommendations,
    }
    return [section(summary) for key, section in sections.items() if key in summary]


def _rows(summary: dict[str, Any]) -> Section:
    fates = {"rows_filtered": "filtered out", "rows_repeated": "repeated", "rows_without_item": "with no item"}
    counts = [f"{summary[name]:,} {fate}" for name, fate in fates.items() if summary[name]]
    return Section([", ".join([f"{counted(summary['rows_read'], 'row')} read", *counts])])


def _itemsets(summary: dict[str, Any]) -> Section:
    target = summary["options"]["target"]
    noun = {"all": "itemset", "generators": "generator"}.get(target, f"{target} itemset")
    lines = [f"{counted(summary['itemsets'], noun)} {_threshold(summary)}"]
    if not summary["itemsets"]:
        lines.append(_why_no_itemsets(summary))
    if by_length := [f"{length}: {count:,}" for length, count in summary["itemsets_by_length"].items()]:
        more = ["..."] if len(by_length) > _MOST_LENGTHS_SHOWN else []
        lines.append(f"By length: {'  '.join(by_length[:_MOST_LENGTHS_SHOWN] + more)}")
    if length := summary.get("eclat_from_length"):
        lines.append(f"Apriori handed the itemsets of {length} items or more over to Eclat.")
    cells = [(f"{row['count']:,}", f"{row['support']:.2%}", _listed(row["items"])) for row in summary["first_itemsets"]]
    return Section(lines, ("count", "support", "items"), cells)


def _why_no_itemsets(summary: dict[str, Any]) -> str:
    options, highest = summary["options"], summary["highest_count"]
    if not summary["baskets"]:
        return "The input holds no basket."
    if summary["frequent_items"]:
        filters = "--min_length, --max_length" + (", --require_item" if options["require_item"] else "")
        return f"Frequent items: {summary['frequent_items']:,}, but no result fits. Loosen {filters} or the threshold."
    advice = " Lower --min_support or --min_count." if highest else ""
    if options["require_item"]:
        return (
            f"What --require_item names is in {counted(highest, 'basket')} at most.{advice or ' Check its spelling.'}"
        )
    return f"No item is in more than {highest:,} of {counted(summary['baskets'], 'basket')}.{advice}"


def _rules(summary: dict[str, Any]) -> Section:
    lines = [counted(summary["rules"], "rule") + ("" if "first_itemsets" in summary else f" {_threshold(summary)}")]
    if not summary["rules"]:
        lines.append(_why_no_rules(summary["best_confidence"], summary["options"]))
    cells = [
        (f"{row['count']:,}", *_strength(row), f"{_listed(row['antecedent'])} -> {_listed(row['consequent'])}")
        for row in summary["first_rules"]
    ]
    return Section(lines, ("count", "confidence", "lift", "rule"), cells)


def _why_no_rules(best_confidence: float | None, options: dict[str, Any]) -> str:
    if best_confidence is None:
        sides = " that --antecedent and --consequent allow" if options["antecedent"] or options["consequent"] else ""
        return f"There is no frequent itemset of two items or more{sides}. Lower --min_support or --min_count."
    # Rounded down, so that the figure itself lets a rule pass.
    best = f"The best confidence was {math.floor(round(best_confidence * 1e4, 8)) / 1e4:g}."
    if best_confidence < options["min_confidence"]:
        return f"{best} Lower --min_confidence."
    return f"{best} No confident rule passed --min_lift, --max_p_value or --require_item."


def _recommendations(summary: dict[str, Any]) -> Section:
    cells = [
        (
            printable(row["basket"]),
            str(row["rank"]),
            *_strength(row),
            f"{_listed([row['item']])} (from {_listed(row['antecedent'])})",
        )
        for row in summary["first_recommendations"]
    ]
    header = "basket", "rank", "confidence", "lift", "item"
    return Section([counted(summary["recommendations"], "recommendation")], header, cells)


def _threshold(summary: dict[str, Any]) -> str:
    return f"in at least {summary['min_count']:,} of {counted(summary['baskets'], 'basket')}"


def _strength(row: dict[str, Any]) -> tuple[str, str]:
    return f"{row['confidence']:.1%}", f"{row['lift']:.2f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _listed(items: list[str]) -> str:
    return ", ".join(printable(f'"{item}"' if "," in item else item) for item in items)


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> list[str]:
    """Figures to the right, then one column of text."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return ["", *("  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in (header, *rows))] if rows else []
