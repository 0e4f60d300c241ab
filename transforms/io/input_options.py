"""The options that say where the baskets are, and how to read them."""

from dataclasses import dataclass

from transforms import option_types as types
from transforms.errors import UserError
from transforms.io.tabular.conditions import Condition, condition
from transforms.option_types import Options, one_of, option

FILE_TYPES = ("dat", "txt", "csv", "tsv", "parquet", "jsonl", "xlsx")


@dataclass(frozen=True, kw_only=True)
class FileOptions(Options):
    """Where the files are, and how they were saved"""

    input: tuple[str, ...] = option(
        (), types.path, "PATH", "A file, folder or glob, local or gs://. Repeat it for more.", repeatable=True
    )
    file_type: str | None = option(
        None, one_of(*FILE_TYPES), "TYPE", f"How to read files whose extension does not say: {', '.join(FILE_TYPES)}."
    )
    delimiter: str | None = option(
        None, types.delimiter, "CHAR", "The character between cells, or tab or space. Default: by the file."
    )
    encoding: str = option("utf-8", types.encoding, "NAME", "The text encoding, such as cp1252 or utf-16.")
    sheet: str | None = option(None, str, "NAME", "The sheet to read, if a workbook has several that are filled.")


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
    item_column: str | None = option(None, types.column, "NAME", "The column of items, or of lists of items.")
    ignore_column: tuple[str, ...] = option(
        (), types.column, "NAME", "A onehot or categorical column that is no item. Repeatable.", repeatable=True
    )
    where: tuple[str, ...] = option(
        (), condition, "TEST", 'Keep rows that pass a test such as "Quantity>0". Repeatable.', repeatable=True
    )
    exclude_item: tuple[str, ...] = option((), types.item, "ITEM", "Drop this item. Repeatable.", repeatable=True)
    item_map: str | None = option(
        None, types.path, "FILE", "A table whose first two columns map items to names or categories."
    )
    ignore_case: bool = option(False, types.switch, "", "Lower-case every item.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.shape == "long" and not self.basket_column:
            raise UserError("--layout long needs --basket_column: name the column that tells baskets apart.")
        if self.item_column and self.has_item_columns:
            raise UserError(f"--item_column is not for --layout {self.shape}. Drop columns with --ignore_column.")
        if self.ignore_column and not self.has_item_columns:
            raise UserError("--ignore_column is for --layout onehot or categorical. Give one of those, or drop it.")
        if self.item_column and self.item_column.casefold() in map(str.casefold, self.basket_column):
            raise UserError("--item_column is also a --basket_column, but a key is never an item. Name another.")

    @property
    def shape(self) -> str:
        """The layout, be it given or the default."""
        return self.layout or ("long" if self.basket_column else "baskets")

    @property
    def has_item_columns(self) -> bool:
        return self.shape in ("onehot", "categorical")

    @property
    def conditions(self) -> list[Condition]:
        return [*map(Condition.parse, self.where)]

    @property
    def named_columns(self) -> list[str]:
        tested = [test.column for test in self.conditions]
        return [*self.basket_column, *filter(None, [self.item_column]), *self.ignore_column, *tested]

    @property
    def needs_header(self) -> bool:
        return self.shape != "baskets" or bool(self.named_columns)


@dataclass(frozen=True, kw_only=True)
class InputOptions(LayoutOptions, FileOptions):
    """Input"""
