"""The text that a command prints when it has finished."""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from pipelines.jobs.exporting import in_a_list
from transforms.errors import printable
from transforms.results.tables import Row

Labels = dict[str, str]

NO_KNOWN_ITEM = "The rules know none of the baskets' items. Check their spelling, and the input options."
_MOST_LENGTHS_SHOWN = 12


class Section(NamedTuple):
    """A headline and notes, then a table of figures that ends in a column of text. All is safe to print."""

    lines: list[str]
    header: tuple[str, ...] = ()
    rows: Sequence[tuple[str, ...]] = ()


def describe(summary: dict[str, Any], reword: Callable[[str], str] = str) -> str:
    """Holds nothing that varies from run to run. `reword` is applied to each line that is not of a table."""
    sections = ([*map(reword, lines), *_table(header, rows)] for lines, header, rows in sections_of(summary))
    return "\n\n".join(map("\n".join, sections))


def sections_of(summary: dict[str, Any]) -> list[Section]:
    is_scored = summary.get("scored")
    sections = {
        "rows_read": _rows,
        "first_segments": _segments,
        "first_itemsets": _scored_itemsets if is_scored else _itemsets,
        "first_rules": _scored_rules if is_scored else _rules,
        "first_recommendations": _recommendations,
        "evaluation": _evaluation,
    }
    found = [section(summary) for key, section in sections.items() if key in summary]
    return [*found, Section([_no_known_item(summary)])] if summary.get("knows_an_item") is False else found


def _no_known_item(summary: dict[str, Any]) -> str:
    if summary.get("scored"):
        return "The baskets hold none of these items. Check their spelling, and the input options."
    return NO_KNOWN_ITEM


def _rows(summary: dict[str, Any]) -> Section:
    fates = {"rows_filtered": "filtered out", "rows_repeated": "repeated", "rows_without_item": "with no item"}
    counts = [f"{summary[name]:,} {fate}" for name, fate in fates.items() if summary[name]]
    return Section([", ".join([f"{counted(summary['rows_read'], 'row')} read", *counts])])


def _segments(summary: dict[str, Any]) -> Section:
    lines = [counted(summary["segments"], "segment")]
    unmined = ["min_count"] if summary.get("scored") else []
    columns = [name for name in ("baskets", "min_count", "itemsets", "rules") if name not in unmined]
    return _section(lines, summary, "segments", columns)


def itemset_noun(summary: dict[str, Any]) -> str:
    target = summary["options"].get("target", "all")
    return {"all": "itemset", "generators": "generator"}.get(target, f"{target} itemset")


def _itemsets(summary: dict[str, Any]) -> Section:
    lines = [f"{counted(summary['itemsets'], itemset_noun(summary))} {_threshold(summary)}"]
    if not summary["itemsets"] and not summary.get("kept"):
        lines.append(_why_no_itemsets(summary))
    if by_length := [f"{length}: {_whole(count)}" for length, count in summary["itemsets_by_length"].items()]:
        more = ["..."] if len(by_length) > _MOST_LENGTHS_SHOWN else []
        lines.append(f"By length: {'  '.join(by_length[:_MOST_LENGTHS_SHOWN] + more)}")
    if length := summary.get("eclat_from_length"):
        lines.append(f"Apriori handed the itemsets of {length} items or more over to Eclat.")
    if summary.get("route") == "sample":
        lines.append("A sample proposed them. Counting every basket gave the counts, and proved that none is missing.")
    return _section(lines, summary, "itemsets", ["count", "support"])


def _scored_itemsets(summary: dict[str, Any]) -> Section:
    return _section([_scored(summary, "itemset")], summary, "itemsets", ["count", "support", "saved_support", "value"])


def _why_no_itemsets(summary: dict[str, Any]) -> str:
    options, highest = summary["options"], summary.get("highest_count", 0)
    if not summary["baskets"]:
        return "The input holds no basket."
    if "segments" in summary or "of_segment" in summary:
        return "No itemset reaches its segment's threshold and fits the filters. Loosen those."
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
    if not summary["rules"] and not summary.get("kept"):
        lines.append(_why_no_rules(summary.get("best_confidence"), summary["options"]))
    return _section(lines, summary, "rules", ["count", "confidence", "lift"])


def _scored_rules(summary: dict[str, Any]) -> Section:
    columns = ["count", "confidence", "saved_confidence", "lift", "saved_lift", "value"]
    return _section([_scored(summary, "rule")], summary, "rules", columns)


def _why_no_rules(best_confidence: float | None, options: dict[str, Any]) -> str:
    if best_confidence is None:
        if options["antecedent"] or options["consequent"]:
            return (
                "No frequent itemset of two items or more fits --antecedent and --consequent. Check their spelling, or "
                "lower --min_support or --min_count."
            )
        return "There is no frequent itemset of two items or more. Lower --min_support or --min_count."
    # Rounded down, so that the figure itself lets a rule pass.
    best = f"The best confidence was {math.floor(round(best_confidence * 1e4, 8)) / 1e4:g}."
    if best_confidence < (options["min_confidence"] or 0):
        return f"{best} Lower --min_confidence."
    return f"{best} No confident rule passed --min_lift, --max_p_value or --require_item."


def _recommendations(summary: dict[str, Any]) -> Section:
    lines = [counted(summary["recommendations"], "recommendation")]
    if summary.get("input_baskets"):
        covered = f"{summary['covered_baskets']:,} of {counted(summary['input_baskets'], 'basket')}"
        lines.append(f"Coverage: {summary['coverage']:.1%}, or {covered}")
    return _section(lines, summary, "recommendations", ["basket", "rank", "confidence", "lift"])


def _evaluation(summary: dict[str, Any]) -> Section:
    found, top_n = summary["evaluation"], summary["options"]["top_n"]
    lines = [
        f"{counted(found['trials'], 'trial')} on {counted(summary['input_baskets'], 'basket')}",
        f"Each hides one item of a basket, and recommends up to {top_n:,} from the rest.",
    ]
    rows = [
        (f"{found['hit_rate']:.1%}", "hit rate: the hidden item was in the list"),
        (_cell(found["popular_hit_rate"], ".1%"), "hit rate of a list of the commonest items"),
        (f"{found['mean_reciprocal_rank']:.3f}", "mean reciprocal rank"),
        (f"{found['coverage']:.1%}", "coverage: the list was not empty"),
    ]
    if found["popular_hit_rate"] is None:
        lines.append("The result does not hold every frequent item, so the commonest are not known.")
    return Section(lines, ("value", "measure"), rows)


def _section(lines: list[str], summary: dict[str, Any], table: str, columns: list[str]) -> Section:
    """The table's first rows, in those of `columns` that it has."""
    rows, (title, spell) = summary[f"first_{table}"], _TEXT_COLUMNS[table]
    columns = columns if table == "segments" else ["segment", *columns]
    columns = [name for name in columns if rows and name in rows[0]]
    labels = summary.get("labels", {})
    cells = [
        (*(_cell(row[name], _FORMATS.get(name.removeprefix("saved_"), "")) for name in columns), spell(row, labels))
        for row in rows
    ]
    return Section(lines, (*(name.replace("_", " ") for name in columns), title), cells)


def _cell(value: Any, spec: str) -> str:
    """A summary has None for a measure that is undefined."""
    return "-" if value is None else printable(format(value, spec))


def _itemset(row: Row, labels: Labels) -> str:
    return _listed(row["items"], labels)


def _rule(row: Row, labels: Labels) -> str:
    return f"{_listed(row['antecedent'], labels)} -> {_listed(row['consequent'], labels)}"


def _recommendation(row: Row, labels: Labels) -> str:
    reason = f"from {_listed(row['antecedent'], labels)}" if row["antecedent"] else "popular"
    return f"{_listed([row['item']], labels)} ({reason})"


_FORMATS = {"support": ".2%", "confidence": ".1%", "lift": ".2f", "value": ",.2f"}
_FORMATS |= dict.fromkeys(("count", "baskets", "min_count", "itemsets", "rules"), ",")
_TEXT_COLUMNS = {
    "segments": ("segment", lambda row, _: printable(row["segment"]) or '""'),
    "itemsets": ("items", _itemset),
    "rules": ("rule", _rule),
    "recommendations": ("item", _recommendation),
}


def _scored(summary: dict[str, Any], noun: str) -> str:
    return f"{counted(summary[f'{noun}s'], noun)} counted in {counted(summary['baskets'], 'basket')}"


def _threshold(summary: dict[str, Any]) -> str:
    if "segments" in summary:
        return f"in {counted(summary['baskets'], 'basket')}, by the threshold of each segment"
    return f"in at least {summary['min_count']:,} of {counted(summary['baskets'], 'basket')}"


def counted(number: int, noun: str) -> str:
    return f"{_whole(number)} {noun}{'' if number == 1 else 's'}"


def _whole(number: int) -> str:
    """Python refuses to spell an `int` of over 4,300 digits, which --count_only can reach."""
    return f"{Decimal(number):,}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes, seconds = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"


def _listed(items: list[str], labels: Labels) -> str:
    return ", ".join(printable(in_a_list(labels.get(item, item))) for item in items)


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> list[str]:
    """Figures to the right, then one column of text."""
    if not rows:
        return []
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)][:-1]
    return ["", *("  ".join([*map(str.rjust, row[:-1], widths, strict=True), row[-1]]) for row in (header, *rows))]
