"""Every option, declared once with its check and its help. The commands and the transforms follow from these."""

import math
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction

from transforms import option_types as types
from transforms.errors import UserError
from transforms.option_types import Options, one_of, option, whole_number

NO_LENGTH_LIMIT = 2**31 - 1
MOST_GROUPS = 1 << 16


@dataclass(frozen=True, kw_only=True)
class InputOptions(Options):
    """Input"""

    input: tuple[str, ...] = option(
        (), types.path, "PATH", "A file, folder or glob, local or gs://. Repeat it for more.", repeatable=True
    )
    file_type: str | None = option(
        None, one_of("dat", "txt"), "TYPE", "How to read files whose extension does not say: dat or txt."
    )
    delimiter: str | None = option(
        None, types.delimiter, "CHAR", "The character between items, or tab or space. Default: blanks."
    )
    encoding: str = option("utf-8", types.encoding, "NAME", "The text encoding, such as cp1252 or utf-16.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.input:
            raise UserError("--input is required: name a file, a folder or a glob.")


@dataclass(frozen=True, kw_only=True)
class Threshold(Options):
    """What counts as frequent"""

    min_support: Decimal | None = option(
        None, types.support, "SHARE", "The least share of baskets that hold an itemset, such as 0.01 or 1%."
    )
    min_count: int | None = option(None, whole_number(1), "N", "The least number of baskets that hold an itemset.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_support is None and self.min_count is None:
            raise UserError(
                "Give --min_support (a share of the baskets, such as 1%) or --min_count (a number of them)."
            )
        if self.min_support is not None and self.min_count is not None:
            raise UserError("Give --min_support or --min_count, not both.")

    def count_among(self, baskets: int) -> int:
        return self.min_count or max(1, math.ceil(Fraction(self.min_support or 0) * baskets))


@dataclass(frozen=True, kw_only=True)
class Selection(Options):
    """Which itemsets to keep"""

    min_length: int = option(1, whole_number(1, NO_LENGTH_LIMIT), "N", "Keep itemsets of at least this many items.")
    max_length: int | None = option(
        None, whole_number(1, NO_LENGTH_LIMIT), "N", "Keep itemsets of at most this many items."
    )
    count_only: bool = option(False, types.switch, "", "Count itemsets by length, and write only the summary.")
    max_results: int = option(100_000_000, whole_number(0), "N", "Refuse a larger result. 0 lifts the limit.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_length > self.longest:
            raise UserError(f"--min_length {self.min_length} is above --max_length {self.max_length}, so nothing fits.")

    @property
    def longest(self) -> int:
        return self.max_length or NO_LENGTH_LIMIT

    def allows(self, length: int) -> bool:
        return self.min_length <= length <= self.longest

    def check_size(self, itemsets: int) -> None:
        """Refuses a result that is known to hold at least this many itemsets, if that is too many."""
        if 0 < self.max_results < itemsets and not self.count_only:
            raise UserError(
                f"There are more than {self.max_results:,} itemsets, the limit that --max_results sets. Raise "
                "--min_support or --min_count, set --max_length, count them with --count_only, or lift the limit "
                "with --max_results 0."
            )


@dataclass(frozen=True, kw_only=True)
class Grouping(Options):
    """How MREclat divides the work (never changes the result)"""

    groups: int | None = option(
        None, whole_number(1, MOST_GROUPS), "N", "How many groups to mine. Default: one a worker, more if memory asks."
    )
    balance: str = option(
        "cost", one_of("cost", "paper"), "NAME", "Weigh classes by predicted cost, or by the paper's formula."
    )


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    """Output"""

    output: str | None = option(None, types.path, "DIR", "The folder for the result, local or gs://.")
    output_format: str = option(
        "parquet", one_of("parquet", "csv", "jsonl", "fimi"), "NAME", "parquet, csv, jsonl or fimi."
    )
    overwrite: bool = option(False, types.switch, "", "Replace a result that is already in the folder.")
