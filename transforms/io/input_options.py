"""The options that say where the baskets are, and how to read them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from transforms import option_types as types
from transforms.errors import UserError, quoted
from transforms.io.given_map import path_or_map
from transforms.io.tabular import bins, cells
from transforms.io.tabular.conditions import Condition, condition
from transforms.option_types import Options, one_of, option, whole_number

FILE_TYPES = ("dat", "txt", "csv", "tsv", "parquet", "jsonl", "xlsx")
PERIODS = ("day", "week", "month", "quarter", "year")
PRINTED_LIST, WHOLE_CELLS = "list", "none"


def _separator(value: Any) -> str:
    if not isinstance(value, str) or not value:
        raise ValueError("the text between items, or the word list, none, tab or space")
    words = {"tab": "\t", "\\t": "\t", "\\n": "\n", "space": " ", PRINTED_LIST: PRINTED_LIST, WHOLE_CELLS: WHOLE_CELLS}
    return words.get(value.lower(), value)


@dataclass(frozen=True, kw_only=True)
class FileOptions(Options):
    """Where the files are, and how they were saved"""

    input: tuple[str, ...] = option(
        (), types.path, "PATH", "A file, folder or glob, local, gs:// or s3://. Repeatable.", repeatable=True
    )
    file_type: str | None = option(
        None, one_of(*FILE_TYPES), "TYPE", f"How to read files whose extension does not say: {', '.join(FILE_TYPES)}."
    )
    delimiter: str | None = option(
        None, types.delimiter, "CHAR", "The character between cells, or tab or space. Default: by the file."
    )
    encoding: str = option("utf-8", types.encoding, "NAME", "The text encoding, such as cp1252 or utf-16.")
    sheet: str | None = option(None, str, "NAME", "The sheet to read, if a workbook has several that are filled.")
    header: bool | None = option(
        None, types.switch, "", "Each file's first row names the columns. --header=false says that it holds data."
    )
    skip_rows: int = option(0, whole_number(0), "N", "Skip this many lines or sheet rows at the start of each file.")


@dataclass(frozen=True, kw_only=True)
class LayoutOptions(Options):
    """How rows become baskets"""

    layout: str | None = option(
        None,
        one_of("baskets", "long", "onehot", "categorical"),
        "NAME",
        "baskets (one a row), long (one item a row), onehot (a column for each item) or categorical (items are "
        "column=value). Default: long if --basket_column is given, else baskets.",
    )
    basket_column: tuple[str, ...] = option(
        (), types.column, "NAME", "The basket's key. Repeat it for a compound key.", repeatable=True
    )
    item_column: tuple[str, ...] = option(
        (), types.column, "NAME", "A column of items, or of lists of items. Repeatable.", repeatable=True
    )
    ignore_column: tuple[str, ...] = option(
        (), types.column, "NAME", "A column that holds no items. Repeatable.", repeatable=True
    )
    item_separator: str | None = option(
        None,
        _separator,
        "TEXT",
        "Split each item cell at this text. list reads cells such as ['a', 'b'], and none keeps cells whole.",
    )
    missing: tuple[str, ...] = option(
        (), cells.cell_text, "TEXT", "A cell with this text, such as NA, is empty. Repeatable.", repeatable=True
    )
    where: tuple[str, ...] = option(
        (),
        condition,
        "TEST",
        'Keep rows that pass a test such as "Quantity>0" or "Shop in A,B". Repeatable.',
        repeatable=True,
    )
    date_format: str | None = option(
        None, cells.date_format, "FORMAT", "How the data's dates are written, as for strptime: %d/%m/%Y."
    )
    cut: tuple[str, ...] = option(
        (), bins.cut, "NAME=EDGES", "Cut a numeric column into ranges, as in age=30,50. Repeatable.", repeatable=True
    )
    quantiles: tuple[str, ...] = option(
        (),
        bins.quantiles,
        "NAME=N",
        "Cut a numeric column into N ranges with equal numbers of rows, as in age=4. Repeatable.",
        repeatable=True,
    )
    exclude_item: tuple[str, ...] = option((), types.item, "ITEM", "Drop this item. Repeatable.", repeatable=True)
    item_map: str | None = option(
        None, path_or_map, "FILE", "A table whose first two columns map items to names or categories."
    )
    ignore_case: bool = option(False, types.switch, "", "Lower-case every item.")
    label_column: str | None = option(None, types.column, "NAME", "long: a readable name to show for each item.")
    value_column: tuple[str, ...] = option(
        (), types.column, "NAME", "long, for score: each row's amount. Repeat it to multiply.", repeatable=True
    )
    segment_column: tuple[str, ...] = option(
        (), types.column, "NAME", "Treat each value's baskets as a data set of its own. Repeatable.", repeatable=True
    )
    period_column: str | None = option(None, types.column, "NAME", "A column of dates, to make segments of --period.")
    period: str | None = option(None, one_of(*PERIODS), "NAME", "day, week, month, quarter or year.")

    def __post_init__(self) -> None:
        for name in ("cut", "quantiles"):
            if isinstance(given := getattr(self, name), Mapping):
                object.__setattr__(self, name, [bins.spelled(*entry) for entry in given.items()])
        super().__post_init__()
        if self.shape == "long" and not self.basket_column:
            raise UserError("--layout long needs --basket_column: name the column that tells baskets apart.")
        if self.item_column and self.has_item_columns:
            raise UserError(f"--item_column is not for --layout {self.shape}. Drop columns with --ignore_column.")
        if self.ignore_column and (self.item_column or self.shape == "long"):
            raise UserError(
                "--ignore_column is for a table whose other columns all hold items. Give it with --layout baskets, "
                "onehot or categorical and no --item_column, or drop it."
            )
        if {*map(str.casefold, self.item_column)} & {*map(str.casefold, self.basket_column)}:
            raise UserError("--item_column is also a --basket_column, but a key is never an item. Name another.")
        if self.splits_cells and self.shape == "onehot":
            raise UserError("--item_separator is not for --layout onehot, whose cells hold no names. Drop it.")
        self._check_bins()
        self._check_other_columns()

    def _check_other_columns(self) -> None:
        if bool(self.period) != bool(self.period_column):
            raise UserError("--period and --period_column go together. Give both, or neither.")
        if {*map(str.casefold, self.item_column)} & {*map(str.casefold, self.segment_columns)}:
            raise UserError("--item_column is also a segment's column, but that is never an item. Name another.")
        for name in ("label_column", "value_column"):
            if getattr(self, name) and (self.shape != "long" or len(self.item_column) != 1 or self.splits_cells):
                raise UserError(
                    f"--{name} is for a long table with one item in each row. Give --basket_column and one "
                    "--item_column, or drop it."
                )

    def _check_bins(self) -> None:
        columns = [bins.column_in(one).casefold() for one in (*self.cut, *self.quantiles)]
        if columns and self.shape != "categorical":
            raise UserError("--cut and --quantiles are for --layout categorical. Give that too.")
        not_items = [*map(str.casefold, self.columns_without_items)]
        for column in columns:
            if (columns + not_items).count(column) > 1:
                raise UserError(
                    f"The column {quoted(column)} is named twice among --cut, --quantiles, --basket_column, "
                    "--segment_column and --ignore_column. Name it once."
                )

    @property
    def shape(self) -> str:
        """The layout, be it given or the default."""
        return self.layout or ("long" if self.basket_column else "baskets")

    @property
    def has_item_columns(self) -> bool:
        return self.shape in ("onehot", "categorical")

    @property
    def edits_items(self) -> bool:
        return bool(self.item_map or self.ignore_case or self.exclude_item)

    @property
    def splits_cells(self) -> bool:
        return self.item_separator not in (None, WHOLE_CELLS)

    @property
    def missing_texts(self) -> tuple[str, ...]:
        return tuple(filter(None, self.missing))

    @property
    def conditions(self) -> list[Condition]:
        return [Condition.parse(test, self.date_format) for test in self.where]

    @property
    def segment_columns(self) -> list[str]:
        return [*self.segment_column, *filter(None, [self.period_column])]

    @property
    def columns_without_items(self) -> list[str]:
        return [*self.basket_column, *self.ignore_column, *self.segment_columns]

    @property
    def context_columns(self) -> list[str]:
        """The columns whose values are read for some other purpose than to be items."""
        about_items = [*filter(None, [self.label_column]), *self.value_column]
        return [*self.basket_column, *self.segment_columns, *about_items, *(test.column for test in self.conditions)]

    @property
    def named_columns(self) -> list[str]:
        """The columns that the data must have. New data may lack a column that was cut when it was mined."""
        cut = [bins.column_in(one) for one in (*self.cut, *self.quantiles) if not isinstance(one, bins.SavedCut)]
        return [*self.context_columns, *self.item_column, *self.ignore_column, *cut]

    @property
    def needs_header(self) -> bool:
        return self.shape != "baskets" or bool(self.named_columns)


@dataclass(frozen=True, kw_only=True)
class InputOptions(LayoutOptions, FileOptions):
    """Input"""
