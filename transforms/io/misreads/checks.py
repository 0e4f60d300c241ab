"""The signs of a misread, and the remedy for each. The first sign that shows is the one reported."""

import re
import shlex
from collections.abc import Callable
from typing import NamedTuple

from transforms.errors import UserError, printable, quoted
from transforms.io import storage
from transforms.io.misreads import in_baskets, in_cells, in_tables
from transforms.io.misreads.patterns import Finding
from transforms.io.misreads.samples import Sample
from transforms.io.tabular.rows import listed


class Misread(NamedTuple):
    """`looks` and `remedy` may use the finding's `{name}`, and its `{argument}`, which is quoted for a shell."""

    sign: Callable[[Sample], Finding | None]
    looks: str
    remedy: str


_LISTS = Misread(
    in_cells.lists_in_cells,
    "a list of items in one cell",
    "Give --item_separator {argument}, or --item_separator none if each cell is one item.",
)
_PADDING = Misread(
    in_cells.padding, "a basket padded with {name}", "Give --missing {argument}, or --missing '' if that is an item."
)
FLAGS_WITHOUT_HEADER = Misread(
    in_baskets.flags_without_header,
    "a one-hot row, with no header above",
    "Give --layout onehot --header=false, which names each item by its column's number.",
)
TOTALS_BELOW_BASKETS = Misread(
    in_baskets.totals_below_baskets, "a row of totals", "Drop it with --header=false --where {argument}."
)
TOTALS_BELOW_TABLE = Misread(
    in_tables.totals_below_table, "a row of totals, or a footer", "Drop it with --where {argument}."
)

WITHOUT_HEADER = (
    Misread(
        in_baskets.tabs_between_names, "names with spaces, between tabs", "Give --delimiter tab, or --delimiter space."
    ),
    Misread(in_baskets.flags_under_header, "the header of a one-hot table", "Give --layout onehot."),
    FLAGS_WITHOUT_HEADER,
    Misread(in_baskets.title, "a title", "Give --skip_rows {argument}, or --header=false if it is a basket."),
    Misread(
        in_baskets.header_of_items,
        "a header",
        "Give --header, and --basket_column or --ignore_column for any column that holds no items. If there is no "
        "header above the baskets, give --header=false.",
    ),
    _PADDING,
    Misread(
        in_baskets.table,
        "the start of a table, not like a basket",
        "For one item a row, give --basket_column and --item_column. For a column of each attribute, give --layout "
        "categorical or onehot. For baskets under a header, give --header. If every row is a basket, with no header "
        "above, give --header=false.",
    ),
    _LISTS,
    TOTALS_BELOW_BASKETS,
)

WITH_COLUMNS = (
    Misread(in_tables.header_below_title, "the header, below a title", "Give --skip_rows {argument}."),
    Misread(in_tables.remark_below_header, "a row of units or remarks", "Drop it with --where {argument}."),
    TOTALS_BELOW_TABLE,
    Misread(in_tables.flags_as_items, "a row of a one-hot table", "Give --layout onehot."),
    Misread(in_tables.column_of_totals, "a row whose column {name} is a total", "Give --ignore_column {argument}."),
    Misread(
        in_tables.column_of_ids,
        "a row whose column {name} is like an id, not an item",
        "Leave it out with --ignore_column {argument}, or make it the key with --basket_column {argument}.",
    ),
    _PADDING,
    _LISTS,
)

ARFF = "an ARFF file, which is not read. Save it as CSV, and give --layout categorical."
_SPMF_ADVICE = "Keep only the items, with one basket on each line."
OTHER_FORMATS: tuple[tuple[Callable[[str], object], str], ...] = (
    (re.compile(r"@relation\s", re.IGNORECASE).match, ARFF),
    (re.compile(r"((<?\d+>? +)+-1 +)+-2").fullmatch, f"an SPMF file of sequences, not of baskets. {_SPMF_ADVICE}"),
    (in_baskets.lists_utilities, f"an SPMF file of utilities, not of baskets. {_SPMF_ADVICE}"),
)
_REMARK = re.compile(r"[#%]|@(?!relation\s)|$", re.IGNORECASE)


def refuse_misread(sample: Sample, *misreads: Misread) -> None:
    for sign, looks, remedy in misreads:
        if found := sign(sample):
            words = {"name": quoted(found.name), "argument": _for_shell(found.argument)}
            place = "" if found.row.number is None else f", {sample.unit} {found.row.place}"
            raise UserError(
                f"{storage.shown(sample.origin)}{place}: {listed(found.row.shown or found.row.cells)} looks like "
                f"{looks.format(**words)}. {remedy.format(**words)}"
            )


def _for_shell(argument: str) -> str:
    """A bare comma would read as the message's own."""
    return "','" if argument == "," else printable(shlex.quote(argument))


def refuse_other_format(head: bytes, origin: str) -> None:
    """By the first line that is no remark."""
    lines = map(str.strip, head[: 1 << 20].decode(errors="replace").splitlines())
    first = next((line for line in lines if not _REMARK.match(line)), "")
    for sign, verdict in OTHER_FORMATS:
        if sign(first):
            raise UserError(f"{storage.shown(origin)} is {verdict}")
