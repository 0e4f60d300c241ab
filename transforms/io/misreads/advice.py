"""Warnings about input options that had no effect, or that are lacking. Each takes all the data to be sure of."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import apache_beam as beam
import pyarrow as pa
import pyarrow.compute as pc

from transforms import text
from transforms.counting.blocks import BlockSource
from transforms.counting.nearest import nearest_advice, nearest_item
from transforms.counting.vocabulary import ItemNames
from transforms.errors import quoted
from transforms.io.item_edits import ItemEdits
from transforms.io.tabular.rows import listed
from transforms.kernels.dictionary import Dictionary
from transforms.rules.options import are_of_column
from transforms.runtime.accumulating import Accumulator, accumulate
from transforms.runtime.elements import Gather

NUMERIC_COLUMNS = "numeric_columns"
_MOST_ITEMS_NAMED = 5
_MOST_NAMES_HELD = 1 << 20

_log = logging.getLogger(__name__)


class WarnOfAbsentExclusions(beam.PTransform):
    """In: blocks that are not yet edited. Out: an empty part of a summary, for which a job can wait.

    A bundle stops reading once it has met every excluded item, which is usually in its first block.
    """

    def __init__(self, edits: Any) -> None:
        super().__init__()
        self._edits = edits

    def expand(self, blocks: beam.PCollection[BlockSource]) -> beam.PCollection:
        bundles = blocks | "Look" >> accumulate(_ExclusionFinder, Any, self._edits)
        return (bundles,) | "Warn" >> Gather(_warn_absent, dict)


class _ExclusionFinder(Accumulator):
    """Gives the excluded items that a bundle lacks, and names that are close to them."""

    def __init__(self, edits: ItemEdits) -> None:
        self._edits, self._absent, self._near = edits, edits.excluded.to_pylist(), set[str]()
        self._seen, self._names = Dictionary(), list[pa.Array]()

    def add(self, source: BlockSource) -> None:
        if not self._absent:
            return
        known = len(self._seen)
        source.coded_by(self._seen.add)
        self._names.append(new := self._edits.renamed(text.to_arrow(self._seen.texts)[known:]))
        absent = text.strings(self._absent)
        self._absent = absent.filter(pc.invert(pc.is_in(absent, new))).to_pylist()
        if len(self._seen) > _MOST_NAMES_HELD:
            self._keep_nearest()

    def flush(self) -> Iterator[Any]:
        self._keep_nearest()
        yield self._absent, sorted(self._near)

    def _keep_nearest(self) -> None:
        names = pa.concat_arrays([text.strings([]), *self._names])
        self._near.update(filter(None, (nearest_item(item, names) for item in self._absent[:_MOST_ITEMS_NAMED])))
        self._seen, self._names = Dictionary(), []


def _warn_absent(bundles: list[tuple[list[str], list[str]]]) -> dict[str, Any]:
    near = text.strings({name for _, names in bundles for name in names})
    everywhere = set.intersection(*(set(absent) for absent, _ in bundles)) if bundles else set()
    absent = [item for item in dict.fromkeys(bundles[0][0]) if item in everywhere] if bundles else []
    for item in absent[:_MOST_ITEMS_NAMED]:
        _log.warning("--exclude_item %s is in no basket. %s", quoted(item), nearest_advice(item, near))
    if others := absent[_MOST_ITEMS_NAMED:]:
        _log.warning("These items of --exclude_item are in no basket either: %s.", listed(others))
    return {}


class WarnOfColumns(beam.PTransform):
    """In: the vocabulary, then the reader's parts of the summary. Out: an empty part, for which a job can wait.

    Warns of each numeric column, and each of `consequent_columns`, that has no frequent item.
    """

    def __init__(self, consequent_columns: Sequence[str] = ()) -> None:
        super().__init__()
        self._consequent_columns = consequent_columns

    def expand(self, inputs: Any) -> beam.PCollection:
        return tuple(inputs) | Gather(partial(warn_of_columns, self._consequent_columns), dict)


def warn_of_columns(consequent_columns: Sequence[str], frequent: list[ItemNames], *parts: list[Any]) -> dict[str, Any]:
    names = frequent[0].names
    numeric = [column for part in parts for summary in part for column in summary.get(NUMERIC_COLUMNS, ())]
    if barren := [column for column in numeric if not are_of_column(names, column).any()]:
        _log.warning(
            "No number is common enough to be a frequent item in %s. Group the numbers into ranges, with --cut %s or "
            "--quantiles %s, or leave an id out with --ignore_column.",
            listed(barren),
            quoted(f"{barren[0]}=10,20"),
            quoted(f"{barren[0]}=4"),
        )
    for column in consequent_columns:
        if not are_of_column(names, column).any():
            _log.warning(
                "--consequent_column %s has no frequent item. Check its name, or lower the support.", quoted(column)
            )
    return {}
