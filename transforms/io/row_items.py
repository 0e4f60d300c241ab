"""From a batch of rows to their items: filter, look for misreads, apply the layout, and count what became of them."""

import itertools
from collections import Counter
from typing import Any

import numpy as np
import pyarrow.compute as pc

from transforms import text
from transforms.counting.vocabulary import ItemNames
from transforms.io.input_options import LayoutOptions
from transforms.io.item_edits import ItemEdits
from transforms.io.misreads import checks
from transforms.io.misreads.advice import NUMERIC_COLUMNS
from transforms.io.misreads.samples import sample_of
from transforms.io.tabular import bins, cells
from transforms.io.tabular.filtering import passing_rows, row_counts
from transforms.io.tabular.layouts import RowItems, items_of
from transforms.io.tabular.row_context import label_counts
from transforms.io.tabular.rows import Rows

_IS_NUMERIC, _HAS_TEXT = "is numeric", "has text"
_LABEL = "label"


def read_items(read: Rows, options: LayoutOptions, edges: bins.Edges, tally: Counter[Any]) -> RowItems | None:
    """None if no row is left. `tally` gathers what `summary_of_rows` needs."""
    rows = passing_rows(read, options, tally)
    if not len(rows):
        return None
    ends_file = read.is_last and bool(rows.places[-1] == read.places[-1])
    if (read.is_first or ends_file) and (sample := sample_of(rows, options, ends_file)):
        checks.refuse_misread(sample, *(checks.WITH_COLUMNS if read.is_first else [checks.TOTALS_BELOW_TABLE]))
        for name, is_numeric in sample.numeric_columns().items() if options.shape == "categorical" else ():
            tally[_IS_NUMERIC if is_numeric else _HAS_TEXT, name] += 1
    found = items_of(rows, options, edges)
    tally["rows_without_item"] += len(rows) - len(found.rows) + _rows_without_item(found)
    if options.label_column and len(found.rows):
        tally.update({(_LABEL, item, label): count for item, label, count in label_counts(found, options.label_column)})
    return found if len(found.rows) else None


def _rows_without_item(found: RowItems) -> int:
    if found.lengths is not None:
        return int(np.count_nonzero(found.lengths == 0))
    is_empty = cells.flags(pc.equal(found.names, ""))
    return sum(int(np.count_nonzero(found.codes == code)) for code in np.flatnonzero(is_empty))


def summary_of_rows(options: LayoutOptions, *tallies: list[dict[Any, int]]) -> dict[str, Any]:
    """The counts of rows, and the categorical columns that hold numbers but are not cut into ranges."""
    tally = Counter[Any]()
    for part in itertools.chain(*tallies):
        tally.update(part)
    cut = {bins.column_in(one).casefold() for one in (*options.cut, *options.quantiles)}
    seen = [key[1] for key in tally if isinstance(key, tuple) and key[0] == _IS_NUMERIC]
    names = sorted(name for name in seen if (_HAS_TEXT, name) not in tally)
    numeric = [name for name in names if name.casefold() not in cut]
    return row_counts(tally, options) | ({NUMERIC_COLUMNS: numeric} if numeric else {})


def labels_in(tallies: Any, edits: ItemEdits) -> dict[str, Any]:
    """The summary's part: each item's commonest label, and among equally common ones the first by text."""
    found = [
        (*key[1:], count)
        for tally in tallies
        for key, count in tally.items()
        if isinstance(key, tuple) and key[0] == _LABEL
    ]
    items, counts = edits.applied(text.strings([item for item, _, _ in found])).to_pylist(), Counter[tuple[str, str]]()
    for item, (_, label, count) in zip(items, found, strict=True):
        counts[item, label] += count
    labels: dict[str, str] = {}
    for item, label in sorted(counts, key=lambda pair: (pair[0], -counts[pair], pair[1])):
        labels.setdefault(item, label)
    return {"labels": {item: label for item, label in labels.items() if item}}


def labels_of_frequent(frequent: list[ItemNames], summaries: list[dict[str, Any]]) -> dict[str, Any]:
    """A part of the summary that overrules the reader's, which has a label for every item."""
    labels = {item: label for part in summaries for item, label in part.get("labels", {}).items()}
    return {"labels": {item: labels[item] for item in sorted(frequent[0].names.to_pylist()) if item in labels}}
