"""Counts the itemsets of a tree in any number of baskets, a block at a time, in memory that is reused."""

import numpy as np

from transforms.kernels import costs
from transforms.kernels.arrays import Lists, aligned, grown, list_at, offsets_of
from transforms.kernels.baskets import TALLY
from transforms.kernels.bitmaps import mark_rows, width_of
from transforms.kernels.compiling import kernel
from transforms.kernels.intrinsics import VECTOR_CELLS, copy_cells, find_below, popcount
from transforms.kernels.itemset_tree import ItemsetTree
from transforms.kernels.rows import END, list_rows, row_end
from transforms.kernels.tree_walk import BITMAPS, DONE, FRAME, ROWS, Workspace, walk

BLOCK_CELLS = 1 << 23
_MOST_BLOCK_CELLS = 1 << 27  # Places in the arenas are int32.
_MOST_NARROW_COUNT = np.iinfo(np.int32).max
_LEAST_WORDS = 1 << 16
# A block is long enough once the walk over the counters is a small part of its cost. Longer ones only miss the cache.
_CELLS_PER_COUNTER, _CACHED_CELLS = 4, 1 << 21


class TreeCounter:
    """Give it baskets with `add`, then take `counters()`, which can be summed with those of other baskets.

    It joins baskets into blocks of up to `block_cells` items. Beside the tree, it needs about 20 bytes for each of
    those items, and 4 for each node and each counter.
    """

    def __init__(self, tree: ItemsetTree, block_cells: int = BLOCK_CELLS) -> None:
        enough = max(_CELLS_PER_COUNTER * tree.counter_count, _CACHED_CELLS)
        self._tree, self._block_cells = tree, min(max(block_cells, 1), enough, _MOST_BLOCK_CELLS)
        by_item = tree.item_count + 1
        self._counters, self._carried = np.zeros(tree.counter_count, np.int32), np.zeros(0, np.int64)
        self._tallies, self._cells = np.zeros(by_item, TALLY), 0
        self._space = Workspace(
            stack=np.zeros(tree.depth + 2, FRAME),
            root_rows=aligned(self._block_cells + by_item + VECTOR_CELLS, np.int16 if by_item < 1 << 15 else np.int32),
            cells=aligned(0, np.int32),
            words=aligned(max(self._block_cells // 2, _LEAST_WORDS), np.uint64),
            node_counts=np.empty(tree.node_count, np.int32),
            places=np.zeros(by_item, np.int64),
            counts=np.zeros(by_item, np.int32),
            cursors=np.zeros(by_item, np.int64),
            highest=np.zeros(tree.most_buckets, np.int32),
        )

    def add(self, baskets: Lists) -> None:
        """Baskets are lists of ranks, in any order and with repeats."""
        # No counter exceeds the first, which counts the baskets.
        if int(self._counters[0]) + baskets.size > _MOST_NARROW_COUNT:
            self._carried = self.counters().astype(np.int64)
            self._counters[:] = 0
        self._counters[0] += baskets.size
        done = 0
        while done < baskets.size:
            rows = self._space.root_rows
            done, self._cells = _append_rows(baskets, done, self._tallies, rows, self._cells, self._block_cells)
            if self._cells >= self._block_cells:
                self._count_block()

    def counters(self) -> np.ndarray:
        """For all baskets so far. The array may change with the next `add`."""
        if self._cells:
            self._count_block()
        return self._carried + self._counters if len(self._carried) else self._counters

    def _count_block(self) -> None:
        tree, counts = self._tree, self._tallies["count"][:-1]
        singles, row_count = slice(1, 1 + len(counts)), self._cells - int(counts.sum())
        self._counters[singles] += counts
        self._space.node_counts[singles] = counts
        rows, branches = self._space.root_rows[: self._cells], tree.branches[singles]
        first_dense = _first_dense(branches, counts, row_count, len(self._space.words) // 4)
        if (listed := counts[:first_dense] * (branches["joins"][:first_dense] > 0)).any():
            self._walk_in_rows(rows, listed)
        if branches["joins"][first_dense:].any():
            self._walk_in_bitmaps(rows, row_count, first_dense)
        self._tallies[:], self._cells = 0, 0

    def _walk_in_rows(self, rows: np.ndarray, listed: np.ndarray) -> None:
        """For the first items. `listed` has their counts, or 0 where they start no itemset."""
        bounds, cursors = 1 + offsets_of(listed), np.zeros_like(self._space.cursors)
        cursors[: len(listed)] = bounds[:-1] * (listed > 0)
        cells = grown(self._space.cells, 3 * len(self._space.root_rows), 0)
        _sort_rows(rows, cells)
        list_rows(rows, cells, cursors, False)
        self._space = self._space._replace(cells=cells)
        self._walk(layout=ROWS, next=1, stop=1 + len(listed), rows_stop=len(rows), next_list=1, cells_stop=bounds[-1])

    def _walk_in_bitmaps(self, rows: np.ndarray, row_count: int, first_item: int) -> None:
        """Bitmap 0 takes the bits of earlier items."""
        width, places = width_of(row_count), self._space.places
        size = width * (len(places) - first_item)
        places[:] = 0
        places[first_item:-1] = np.arange(width, size, width)
        _mark_rows(rows, places, self._space.words[:size])
        self._walk(layout=BITMAPS, next=1 + first_item, stop=len(places), width=width, words_stop=size)

    def _walk(self, **root: int) -> None:
        stack, depth = self._space.stack, 0
        stack[0] = tuple(root.get(field, 0) for field in FRAME.names or ())
        while depth != DONE:
            space = self._space
            depth, cells, words = walk(self._tree, space, depth, self._counters)
            self._space = space._replace(
                cells=grown(space.cells, cells, stack["cells_stop"][depth]),
                words=grown(space.words, words, stack["words_stop"][depth]),
            )


def _first_dense(branches: np.ndarray, counts: np.ndarray, row_count: int, most_words: int) -> int:
    """The first item whose itemsets are counted in bitmaps of the whole block. Those of earlier items use rows.

    It is the cheapest choice whose bitmaps fit `most_words`, by the block's own counts, so no estimate can mislead it.
    """
    later_cells = (counts.sum() - np.cumsum(counts)) / row_count
    as_rows = (branches["joins"] > 0) * counts * (2 * costs.DISTANT_ROW + 3 * costs.CELL * later_cells)
    below = np.minimum(branches["joins_below"] * costs.VECTOR, branches["distinct_items"] * costs.COMPRESSED_VECTOR)
    as_bitmaps = counts + ((1 + branches["joins"]) * costs.VECTOR + below) * (4 + row_count / 512)
    first = max(0, len(counts) + 1 - most_words // width_of(row_count))
    return min(len(counts), first + int(np.argmin(offsets_of((as_rows - as_bitmaps)[first:], np.float64))))


@kernel
def _append_rows(
    baskets: Lists, first: int, tallies: np.ndarray, rows: np.ndarray, size: int, enough: int
) -> tuple[int, int]:
    """Appends baskets, unsorted but without repeats, until the rows are long enough. Returns how far both came."""
    while first < len(baskets.offsets) - 1 and size < enough:
        number = size + 1
        for item in list_at(baskets, first):
            tally = tallies[np.uint32(item)]
            is_new = tally.last_basket != number
            tally.last_basket, rows[np.uint64(size)] = number, item
            tally.count += is_new
            size += is_new
        rows[np.uint64(size)] = END
        size += size >= number
        first += 1
    return first, size


@kernel
def _sort_rows(rows: np.ndarray, spare: np.ndarray) -> None:
    """An item's place is the number of lower items in its row, which takes no branch that depends on the items."""
    start = 0
    while start < len(rows):
        length = row_end(rows, start) - start
        for offset in range(0, length, VECTOR_CELLS):
            copy_cells(rows, start + offset, spare, offset)
        last = max(length - 1, 0) // VECTOR_CELLS * VECTOR_CELLS
        in_row = (1 << (length - last)) - 1
        for item in spare[:length]:
            place = start + popcount(find_below(spare, last, item) & in_row)
            for offset in range(0, last, VECTOR_CELLS):
                place += popcount(find_below(spare, offset, item))
            rows[np.uint64(place)] = item
        start += length + 1


@kernel
def _mark_rows(rows: np.ndarray, places: np.ndarray, words: np.ndarray) -> None:
    words[:] = 0
    mark_rows(rows, places, words)
