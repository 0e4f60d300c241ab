"""Applies `--where` to rows, and keeps count of what became of them."""

import logging
from collections import Counter
from typing import Any

from transforms.errors import quoted
from transforms.io.input_options import LayoutOptions
from transforms.io.tabular.rows import Rows
from transforms.runtime import progress

ROW_COUNTS = ("rows_read", "rows_filtered", "rows_repeated", "rows_without_item")


def passing_rows(rows: Rows, options: LayoutOptions, tally: Counter[Any]) -> Rows:
    """Adds to `tally` the rows read and dropped, and under each test's number those that are left after it."""
    for name in options.ignore_column if rows.loose is None else ():
        rows.position(name)  # Refuses a column that is not there.
    rows, read = rows.with_empty(options.context_columns, options.missing_texts), len(rows)
    for number, condition in enumerate(options.conditions):
        rows = rows.passing(condition.passes(rows))
        tally[number] += len(rows)
    tally.update(rows_read=read, rows_filtered=read - len(rows))
    return rows


def row_counts(tally: Counter[Any], options: LayoutOptions) -> dict[str, Any]:
    """The summary's part. Warns of a test that left no row."""
    left = [tally["rows_read"], *(tally[number] for number in range(len(options.where)))]
    for test, before, after in zip(options.where, left, left[1:], strict=False):
        if before and not after and progress.is_reported():
            logging.getLogger(__name__).warning(
                "--where %s left none of the %s rows that it tested. Check its value, and how the data writes it.",
                quoted(test),
                f"{before:,}",
            )
    return {name: tally[name] for name in ROW_COUNTS} if "rows_read" in tally else {}
