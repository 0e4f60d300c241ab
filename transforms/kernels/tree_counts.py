"""Counts the itemsets of a tree in any number of baskets, a block at a time, in memory that is reused."""

import numpy as np

from transforms.kernels import costs
from transforms.kernels.arrays import Lists, aligned, grown, offsets_of
from transforms.kernels.baskets import SORTING_SLACK, append_sorted, item_bits
from transforms.kernels.bitmaps import mark_rows, width_of
from transforms.kernels.compiling import kernel
from transforms.kernels.itemset_tree import ItemsetTree
from transforms.kernels.rows import cell_type, count_cells, list_rows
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
        self._bits, self._cells = item_bits(tree.item_count), 0
        self._space = Workspace(
            stack=np.zeros(tree.depth + 2, FRAME),
            root_rows=aligned(self._block_cells + by_item + SORTING_SLACK, cell_type(by_item)),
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
            room = self._space.root_rows, self._cells, self._block_cells
            done, self._cells = append_sorted(baskets, done, self._bits, self._tree.item_count, 1, *room)
            if self._cells >= self._block_cells:
                self._count_block()

    def counters(self) -> np.ndarray:
        """For all baskets so far. The array may change with the next `add`."""
        if self._cells:
            self._count_block()
        return self._carried + self._counters if len(self._carried) else self._counters

    def _count_block(self) -> None:
        tree, rows = self._tree, self._space.root_rows[: self._cells]
        count_cells(rows, counts := np.zeros(tree.item_count + 1, np.int32))
        counts, row_count, singles = counts[:-1], int(counts[-1]), slice(1, len(counts))
        self._counters[singles] += counts
        self._space.node_counts[singles] = counts
        branches = tree.branches[singles]
        first_dense = _first_dense(branches, counts, row_count, len(self._space.words) // 4)
        if (listed := counts[:first_dense] * (branches["joins"][:first_dense] > 0)).any():
            self._walk_in_rows(rows, listed)
        if branches["joins"][first_dense:].any():
            self._walk_in_bitmaps(rows, row_count, first_dense)
        self._cells = 0

    def _walk_in_rows(self, rows: np.ndarray, listed: np.ndarray) -> None:
        """For the first items. `listed` has their counts, or 0 where they start no itemset."""
        bounds, cursors = 1 + offsets_of(listed), np.zeros_like(self._space.cursors)
        cursors[: len(listed)] = bounds[:-1] * (listed > 0)
        cells = grown(self._space.cells, 3 * len(self._space.root_rows), 0)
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
def _mark_rows(rows: np.ndarray, places: np.ndarray, words: np.ndarray) -> None:
    words[:] = 0
    mark_rows(rows, places, words)
