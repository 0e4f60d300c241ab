"""The two forms in which a group holds its classes. Each can be mined, or spelled out as tid-lists."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from pyroaring import BitMap

from transforms.counting import roaring
from transforms.kernels.bitmaps import tids_of
from transforms.kernels.rows import END
from transforms.kernels.search import Search
from transforms.kernels.targets import Limits
from transforms.kernels.tasks import prefixes_of
from transforms.runtime import memory
from transforms.runtime.coding import bytes_in


class RowClasses(NamedTuple):
    """Classes of sparse prefixes, held as pieces of rows."""

    pieces: list[np.ndarray]
    item_counts: np.ndarray
    tasks: np.ndarray

    def search(self, limits: Limits) -> Search:
        listed = int(self.item_counts[prefixes_of(self.tasks)].sum())
        with memory.claim(bytes_in(self.pieces) + 4 * listed):
            return Search.in_rows(self.pieces, self.item_counts, self.tasks, limits)

    def item_tid_lists(self) -> dict[int, BitMap]:
        cells = np.concatenate(self.pieces)
        order = np.argsort(cells, kind="stable")
        items, starts = np.unique(cells[order], return_index=True)
        tid_lists = np.split(np.cumsum(cells == END)[order], starts)[1:]
        return {int(item): roaring.from_tids(tids) for item, tids in zip(items, tid_lists, strict=True) if item != END}


class ColumnClasses(NamedTuple):
    """Classes of dense prefixes, as pieces of a bitmap for each of `items`. A class has those after its prefix."""

    items: np.ndarray
    pieces: list[np.ndarray]
    tasks: np.ndarray

    def search(self, limits: Limits) -> Search:
        with memory.claim(bytes_in(self.pieces)):
            return Search.in_columns(self.items, self.pieces, self.tasks, limits)

    def item_tid_lists(self) -> dict[int, BitMap]:
        columns = np.concatenate(self.pieces, axis=1)
        return {int(item): roaring.from_tids(tids_of(bits)) for item, bits in zip(self.items, columns, strict=True)}


GroupClasses = RowClasses | ColumnClasses


def tid_lists_of(forms: Iterable[GroupClasses]) -> Iterator[tuple[tuple[int, int], BitMap]]:
    """Each pair of ranks that occurs in the classes, with its tid-list.

    Every part of a split class holds the whole class, so only the group that has its first part lists it.
    """
    for classes in forms:
        firsts = classes.tasks[(classes.tasks["first_second"] == 0) & (classes.tasks["share"] == 0)]
        prefixes = set(firsts["prefix"].tolist())
        in_order = list(classes.item_tid_lists().items())
        for position, (prefix, prefix_tids) in enumerate(in_order):
            for second, tids in in_order[position + 1 :] if prefix in prefixes else ():
                if common := prefix_tids & tids:
                    yield (prefix, second), common
