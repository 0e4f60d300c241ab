"""The options of mining and output, each declared once with its check and help. Commands and transforms follow."""

import bisect
import math
import re
from dataclasses import dataclass
from decimal import Decimal
from itertools import accumulate
from typing import Any

import numpy as np

from transforms import option_types as types
from transforms.errors import TooManyResultsError, UserError
from transforms.kernels.targets import TARGETS, needs_whole_baskets
from transforms.option_types import Options, one_of, option, whole_number

NO_LENGTH_LIMIT = 2**31 - 1
MOST_GROUPS = 1 << 16
MOST_RESULTS = 100_000_000


def _size(value: Any) -> int:
    """A number of bytes, or text such as 4G or 512MB."""
    found = re.fullmatch(r"(\d+(?:\.\d+)?) *(?:([KMGT])(?:I?B)?)?", str(value).strip().upper())
    size = int(float(found[1]) * 1024 ** " KMGT".index(found[2] or " ")) if found else 0
    if size < 1024:
        raise ValueError("a size with its unit, such as 4G or 512M")
    return size


@dataclass(frozen=True, kw_only=True)
class Threshold(Options):
    """What counts as frequent"""

    min_support: Decimal | None = option(
        None, types.support, "SHARE", "The least share of baskets that hold an itemset, such as 0.01 or 1%."
    )
    min_count: int | None = option(None, whole_number(1), "N", "The least number of baskets that hold an itemset.")

    @property
    def is_given(self) -> bool:
        return self.min_support is not None or self.min_count is not None

    def require(self, by: str = "Mining", alternative: str = "") -> None:
        if not self.is_given:
            raise UserError(
                f"{by} needs --min_support (a share of the baskets, such as 1%) or --min_count (a number of them)"
                f"{alternative}."
            )

    def count_among(self, baskets: int) -> int:
        """The least count that passes both thresholds. A count passes a share if its support, as a float, does."""
        share = float(self.min_support or 0)
        by_share = bisect.bisect_left(range(baskets), share, key=lambda count: count / baskets)
        return max(1, by_share, self.min_count or 0)

    def counts_among(self, baskets: np.ndarray) -> np.ndarray:
        sizes, places = np.unique(baskets, return_inverse=True)
        return np.array([*map(self.count_among, sizes.tolist())], np.int64)[places]


@dataclass(frozen=True, kw_only=True)
class Selection(Options):
    """Which itemsets to keep"""

    target: str = option(
        "all",
        one_of(*TARGETS),
        "NAME",
        "all; closed (no superset has the same count); maximal (no superset is frequent); or generators (no subset "
        "has the same count).",
    )
    top_k: int | None = option(
        None, whole_number(1, NO_LENGTH_LIMIT), "K", "Keep the K commonest itemsets. It needs no threshold."
    )
    require_item: tuple[str, ...] = option(
        (), types.item, "ITEM", "Keep itemsets and rules that hold this item. Repeat it for more.", repeatable=True
    )
    min_length: int = option(1, whole_number(1, NO_LENGTH_LIMIT), "N", "Keep itemsets of at least this many items.")
    max_length: int | None = option(
        None, whole_number(1, NO_LENGTH_LIMIT), "N", "Keep itemsets of at most this many items."
    )
    count_only: bool = option(False, types.switch, "", "Count itemsets by length, and write only the summary.")
    max_results: int = option(MOST_RESULTS, whole_number(0), "N", "Refuse a larger result. 0 lifts the limit.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_length > self.longest:
            raise UserError(f"--min_length {self.min_length} is above --max_length {self.max_length}, so nothing fits.")

    @property
    def longest(self) -> int:
        return self.max_length or NO_LENGTH_LIMIT

    def allows(self, length: int) -> bool:
        return self.min_length <= length <= self.longest

    @property
    def required(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.require_item))

    @property
    def is_plain(self) -> bool:
        """Whether only lengths select among the frequent itemsets."""
        return self.lists_every_subset and not self.require_item

    @property
    def needs_whole_baskets(self) -> bool:
        return needs_whole_baskets(TARGETS.index(self.target))

    @property
    def lists_every_subset(self) -> bool:
        return self.target == "all" and not self.top_k

    @property
    def for_rules(self) -> Selection:
        """Rules need every subset listed with its count, so filters on itemsets must not prune their search."""
        # With `count_only` the user's limit is off, but these itemsets must still be listed.
        limit = max(self.max_results, MOST_RESULTS) if self.count_only and self.max_results else self.max_results
        return Selection(max_length=self.max_length, max_results=limit)

    def check_threshold(self, threshold: Threshold) -> None:
        if not self.top_k:
            threshold.require(alternative=", or else --top_k")
        elif self.target == "maximal":
            threshold.require("--target maximal")

    def check_subsets(self, length: int) -> None:
        """Every subset of a frequent itemset is frequent, so one long itemset can prove the result too large."""
        if self.max_results and self.lists_every_subset and not self.count_only:
            sizes = range(self.min_length, min(length, self.longest) + 1)
            for subsets in accumulate(math.comb(length, size) for size in sizes):
                self.check_size(subsets)

    def check_size(self, itemsets: int) -> None:
        """Refuses a result that is known to hold at least this many itemsets, if that is too many."""
        if 0 < self.max_results < itemsets and not self.count_only:
            raise TooManyResultsError(
                f"There are more than {self.max_results:,} itemsets to list, the limit that --max_results sets. Raise "
                "--min_support or --min_count, set --max_length, or lift the limit with --max_results 0. Without "
                "rules, --target or a lower --top_k keeps fewer, and --count_only counts itemsets without listing them."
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
    memory: int | None = option(
        None,
        _size,
        "SIZE",
        "The memory that a process may use, such as 4G. Default: half of the machine's, or 2G on a cluster's worker.",
    )


@dataclass(frozen=True, kw_only=True)
class OutputOptions(Options):
    """Output"""

    output: str | None = option(None, types.path, "DIR", "The folder for the result: local, gs:// or s3://.")
    output_format: str = option(
        "parquet", one_of("parquet", "csv", "jsonl", "fimi"), "NAME", "parquet, csv, jsonl or fimi."
    )
    overwrite: bool = option(False, types.switch, "", "Replace a result that is already in the folder.")
