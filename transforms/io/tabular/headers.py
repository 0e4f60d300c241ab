"""Where a table's header is among its first rows, and which of its columns to read."""

import itertools
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple, NoReturn, Self

import numpy as np

from transforms.io.input_options import InputOptions, LayoutOptions
from transforms.io.tabular.rows import folded, position_of
from transforms.io.text.lines import Dialect, Lines

SAMPLE_ROWS = 200
HEADER_AGAIN = "the header appears again. Remove it, or give the joined files one by one."
Sample = Sequence[Sequence[str]]

_MOST_TITLE_CELLS = 2


class Header(NamedTuple):
    """The header of delimited text, which ends `size` bytes and `lines` lines into it. Without one, `size` is 0.

    Where items run across the columns, `holds_items` flags each such column, and then all that lie beyond the header.
    """

    dialect: Dialect
    names: list[str]
    size: int = 0
    lines: int = 0
    holds_items: np.ndarray | None = None

    def refuse_width(self, lines: Lines, position: int, width: int, options: LayoutOptions) -> NoReturn:
        standard = f"the header on line {self.lines} has" if self.size else "most rows have"
        across = " If items run across the columns, give --layout baskets." * (options.shape == "long")
        lines.refuse(
            position,
            f"the row has {width} cells, but {standard} {len(self.names)}. Mend or remove the row, and quote cells "
            f"that hold {self.dialect.delimiter!r}. If something else separates the cells, give --delimiter.{across}",
        )


class Wanted(NamedTuple):
    """The columns that one file must have, and those that it may lack. With `only_these`, no other is read."""

    required: list[str]
    optional: list[str]
    only_these: bool

    @classmethod
    def by(cls, options: LayoutOptions, supplied: Collection[str] = ()) -> Self:
        """`supplied` are the columns that a file gets from its folders, or from the table that it is a part of."""
        named, known = options.named_columns, set(folded([*supplied]))
        optional = [name for name, key in zip(named, folded(named), strict=True) if key in known]
        return cls([name for name in named if name not in optional], optional, bool(options.item_column))

    def needs_columns(self, options: InputOptions) -> bool:
        """Whether text or a sheet is a table with columns, rather than plain baskets."""
        return options.shape != "baskets" or bool(self.required or options.header)

    def among(self, supplied: dict[str, str | None]) -> dict[str, str | None]:
        """The supplied columns that an option names."""
        return {name: value for name, value in supplied.items() if folded([name])[0] in folded(self.optional)}

    def named_in(self, names: Sequence[str], origin: str) -> list[int]:
        present = [name for name in self.optional if folded([name])[0] in folded(names)]
        return sorted({position_of(name, names, origin) for name in (*self.required, *present)})

    def positions_in(self, names: Sequence[str], origin: str) -> list[int]:
        named = self.named_in(names, origin)
        return named if self.only_these and named else list(range(len(names)))


def columns_to_read(names: Sequence[str], options: LayoutOptions, origin: str) -> list[int]:
    return Wanted.by(options).positions_in(names, origin)


def usual_width(sample: Sample) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    widths = Counter(len(row) for row in sample if any(row))
    return max(widths.items(), key=lambda entry: entry[::-1], default=(0, 0))


def row_with(columns: Sequence[str], sample: Sample) -> int | None:
    wanted = set(folded(columns))
    return next((index for index, row in enumerate(sample) if wanted and wanted <= set(folded(row))), None)


def header_row(sample: Sample, columns: Sequence[str] = (), *, is_ragged: bool = False) -> int | None:
    """The first row that has the named columns, or else the first that is neither empty nor a title.

    Above rows of any length a header may be one word, so there a title cannot be told by its few cells.
    """
    if (index := row_with(columns, sample)) is not None:
        return index
    filled = [(index, sum(map(bool, row))) for index, row in enumerate(sample) if any(row)]
    width = sum(map(any, itertools.zip_longest(*sample)))
    width = min(width, usual_width(sample)[0])
    for index, cells in filled:
        is_title = cells <= _MOST_TITLE_CELLS and (2 * cells < width or (cells == 1 < width and sample[index][0]))
        if is_ragged or not is_title:
            return index
    return filled[0][0] if filled else None


def numbered_columns(width: int) -> list[str]:
    """The names of columns under `--header=false`."""
    return [*map(str, range(1, width + 1))]
