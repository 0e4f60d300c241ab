"""The text that a command prints when it has finished."""

from typing import Any

from transforms.errors import printable

_MOST_LENGTHS_SHOWN = 12


def describe(summary: dict[str, Any]) -> str:
    """Holds nothing that varies from run to run."""
    lines = [
        f"{_counted(summary['itemsets'], 'itemset')} in at least {summary['min_count']:,} "
        f"of {_counted(summary['baskets'], 'basket')}"
    ]
    if by_length := [f"{length}: {count:,}" for length, count in summary["itemsets_by_length"].items()]:
        more = ["..."] if len(by_length) > _MOST_LENGTHS_SHOWN else []
        lines.append(f"By length: {'  '.join(by_length[:_MOST_LENGTHS_SHOWN] + more)}")
    if rows := summary["first_itemsets"]:
        cells = [(f"{row['count']:,}", f"{row['support']:.2%}", _listed(row["items"])) for row in rows]
        lines += ["", *_table(("count", "support", "items"), cells)]
    return "\n".join(lines)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _listed(items: list[str]) -> str:
    return ", ".join(printable(f'"{item}"' if "," in item else item) for item in items)


def _table(header: tuple[str, ...], rows: list[Any]) -> list[str]:
    """Figures to the right, then one column of text."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    return ["  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) for row in (header, *rows)]
