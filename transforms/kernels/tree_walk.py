"""Counts the itemsets of a tree (see `itemset_tree`) in one block of baskets, depth first.

Visiting a node counts all its extensions at once. Its baskets are then kept for its children in one of three layouts:

- `ROWS` (see `rows`), cut down to the items of its descendants, and followed by a list of suffixes for each child.
- `BITMAPS` (see `bitmaps`) of its own baskets alone, one for each of those items, at `places[item]`.
- `MASK`: one bitmap that picks its baskets out of an ancestor's bitmaps.

A child's cells and words lie right after its parent's, so leaving a node frees them.
"""

from typing import Any, NamedTuple

import numpy as np

from transforms.kernels import costs
from transforms.kernels.bitmaps import compiled_width_of, mark_rows, store_compressed
from transforms.kernels.compiling import inlined, kernel, view
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS, count_common, store_common
from transforms.kernels.itemset_tree import ItemsetTree
from transforms.kernels.rows import END, count_cells, gather_suffixes, keep_cells, list_rows

ROWS, BITMAPS, MASK = range(3)
FRAME = np.dtype(
    [
        ("node", np.int64),
        ("next", np.int64),  # Its children from `next` to `stop` are still to be visited.
        ("stop", np.int64),
        ("layout", np.int64),
        ("rows_start", np.int64),
        ("rows_stop", np.int64),
        ("next_list", np.int64),  # Where in `cells` the next child's suffixes are listed.
        ("mask", np.int64),
        ("width", np.int64),
        ("in_all", np.int64),  # How many of its baskets hold every item, and so are left out of the bitmaps.
        ("moved_items", np.int64),  # The last cells hold these items and their old places, to restore on leaving.
        ("cells_stop", np.int64),  # Where the arenas are free again.
        ("words_stop", np.int64),
    ]
)
type Frame = Any
DONE = -1
# Descendants compress their bitmaps again, so a node's own serve only about so many joins each.
_MOST_JOINS_PER_BITMAP = 64


class Workspace(NamedTuple):
    """`node_counts` are for this block alone. The last four arrays are indexed by item, or by bucket.

    All of those but `places` hold zeros between steps.
    """

    stack: np.ndarray
    root_rows: np.ndarray
    cells: np.ndarray
    words: np.ndarray
    node_counts: np.ndarray
    places: np.ndarray
    counts: np.ndarray
    cursors: np.ndarray
    highest: np.ndarray


@inlined
def _join_in_rows(space: Workspace, parent: Frame, child: Frame) -> None:
    starts = space.cells[parent.next_list : parent.next_list + space.node_counts[child.node]]
    parent.next_list += len(starts)
    if parent.node == 0:
        child.rows_stop += gather_suffixes(space.root_rows, starts, space.cells[child.rows_start :])
    else:
        child.rows_stop += gather_suffixes(space.cells[parent.rows_start :], starts, space.cells[child.rows_start :])
    count_cells(space.cells[child.rows_start : child.rows_stop], space.counts)
    space.counts[END] = 0


@inlined
def _join_in_bitmaps(tree: ItemsetTree, space: Workspace, parent: Frame, child: Frame) -> None:
    child.layout, child.mask = MASK, space.places[tree.items[child.node]]
    if parent.layout == MASK:
        store_common(space.words, parent.mask, child.mask, child.width, child.words_stop)
        child.mask = child.words_stop
        child.words_stop += child.width
    first = child.node + 1 if tree.most_buckets else child.next
    mask, width, in_all = child.mask, child.width, child.in_all
    for item in tree.items[first : first + tree.branches[child.node].joins]:
        space.counts[np.uint32(item)] = in_all + count_common(space.words, mask, space.places[np.uint32(item)], width)


@view
def _counted_items(tree: ItemsetTree, space: Workspace, parent: Frame, child: Frame) -> np.ndarray:
    """The shorter of two lists that name every item that the child has counted."""
    others = tree.items[child.node + 1 : tree.branches[parent.node].items_stop]
    rows = space.cells[child.rows_start : child.rows_stop]
    return rows if parent.layout == ROWS and len(rows) < len(others) else others


@inlined
def _add_counts(tree: ItemsetTree, space: Workspace, parent: Frame, child: Frame, counters: np.ndarray) -> None:
    """Moves `space.counts` to the counters of the child's children and of its border."""
    counts = space.counts
    for node in range(np.uint64(child.next), np.uint64(child.stop)):
        item = np.uint32(tree.items[node])
        space.node_counts[node] = counts[item]
        counters[node] += counts[item]
        counts[item] = 0
    if not tree.most_buckets:
        if parent.layout == ROWS:
            # An earlier sibling's item never follows the child's in a row, so the list may leave them out.
            for other in _counted_items(tree, space, parent, child):
                counts[other] = 0
        return
    border = counters[tree.border_offsets[child.node] : tree.border_offsets[child.node + 1]]
    if tree.branches[child.node].joins == len(border):
        siblings = tree.items[child.node + 1 :]
        for index in range(len(border)):
            item = np.uint32(siblings[index])
            border[index] += counts[item]
            counts[item] = 0
        return
    for other in _counted_items(tree, space, parent, child):
        bucket = np.uint64(other & (len(border) - 1))
        space.highest[bucket] = max(space.highest[bucket], counts[other])
        counts[other] = 0
    for index in range(len(border)):
        border[index] += space.highest[index]
        space.highest[index] = 0


@inlined
def _list_items(tree: ItemsetTree, space: Workspace, node: int, listed: np.ndarray) -> None:
    """Lists the distinct items of the node's descendants, and sets their cursors to 1."""
    size = 0
    for item in tree.items[tree.branches[node].first : tree.branches[node].items_stop]:
        if not space.cursors[np.uint32(item)]:
            space.cursors[np.uint32(item)], listed[np.uint64(size)] = 1, item
            size += 1


@inlined
def _store_from_rows(tree: ItemsetTree, space: Workspace, frame: Frame) -> None:
    """Keeps the node's rows as rows or as bitmaps, whichever its children count faster in."""
    branch, cells, cursors = tree.branches[frame.node], space.cells, space.cursors
    suffixes = joins = 0
    for node in range(frame.next, frame.stop):
        if tree.branches[node].joins and space.node_counts[node]:
            suffixes += space.node_counts[node]
            joins += tree.branches[node].joins
    if not suffixes:
        frame.next = frame.stop
        return
    items = cells[len(cells) - branch.distinct_items :]
    _list_items(tree, space, frame.node, items)
    cursors[END] = 1
    rows = cells[frame.rows_start : frame.rows_stop]
    rows = rows[: keep_cells(rows, cursors)]
    cursors[END] = 0
    for item in items:
        cursors[np.uint32(item)] = 0

    count = space.node_counts[frame.node]
    width = compiled_width_of(count)
    words_stop = frame.words_stop + (1 + len(items)) * width
    as_bitmaps = costs.cost_as_bitmaps(count, joins + len(items), costs.VECTOR)
    if words_stop <= len(space.words) // 2 and as_bitmaps < costs.cost_as_rows(suffixes, len(rows) / count / 2):
        frame.layout, frame.width, space.places[END] = BITMAPS, width, frame.words_stop
        for index, item in enumerate(items):
            space.places[np.uint32(item)] = frame.words_stop + (1 + index) * width
        space.words[frame.words_stop : words_stop] = 0
        mark_rows(rows, space.places, space.words)
        frame.words_stop = words_stop
        return
    frame.rows_stop = frame.next_list = frame.cells_stop = frame.rows_start + len(rows)
    for node in range(frame.next, frame.stop):
        if tree.branches[node].joins:
            cursors[tree.items[node]] = frame.cells_stop
            frame.cells_stop += space.node_counts[node]
    list_rows(rows, cells, cursors, False)
    for item in tree.items[frame.next : frame.stop]:
        cursors[np.uint32(item)] = 0


@inlined
def _compress_if_it_pays(tree: ItemsetTree, space: Workspace, frame: Frame) -> None:
    """Gives a masked node bitmaps of its own. They leave out the baskets that hold every item, as diffsets would."""
    branch, words, places, width = tree.branches[frame.node], space.words, space.places, frame.width
    size = np.int64(branch.distinct_items)
    saving_per_word = min(branch.joins_below, _MOST_JOINS_PER_BITMAP * size) * costs.VECTOR
    cost = size * width * costs.COMPRESSED_VECTOR
    if saving_per_word * (width - VECTOR_WORDS) <= cost:
        return
    moved, kept = space.cells[frame.cells_stop : frame.cells_stop + 2 * size], frame.words_stop
    _list_items(tree, space, frame.node, moved)
    for index in range(size):
        space.cursors[moved[index]], moved[size + index] = 0, places[moved[index]]
        store_common(words, kept if index else frame.mask, moved[size + index], width, kept)
    own, mask = words[frame.mask :], words[kept : kept + width]
    for index in range(width):
        mask[index] ^= own[index]
    kept_count = count_common(words, kept, kept, width)
    new_width = compiled_width_of(kept_count)
    words_stop = kept + width + size * new_width
    if saving_per_word * (width - new_width) <= cost or words_stop > len(words) // 2:
        return
    for index in range(size):
        place = places[moved[index]] = kept + width + index * new_width
        store_compressed(words[moved[size + index] :], mask, words[place : place + new_width])
    frame.layout, frame.width, frame.in_all = BITMAPS, new_width, space.node_counts[frame.node] - kept_count
    frame.moved_items, frame.words_stop = size, words_stop
    frame.cells_stop += 2 * size


@inlined
def _restore_places(space: Workspace, frame: Frame) -> None:
    moved = space.cells[frame.cells_stop - 2 * frame.moved_items : frame.cells_stop]
    for index in range(frame.moved_items):
        space.places[moved[index]] = moved[frame.moved_items + index]


@kernel
def walk(tree: ItemsetTree, space: Workspace, depth: int, counters: np.ndarray) -> tuple[int, int, int]:
    """Goes on from `space.stack[depth]`. Returns the depth reached, or `DONE`, and the cells and words to go on."""
    while depth != DONE:
        parent, child = space.stack[depth], space.stack[depth + 1]
        if parent.next == parent.stop:
            _restore_places(space, parent)
            depth -= 1
            continue
        node = parent.next
        branch = tree.branches[node]
        if not (branch.joins and space.node_counts[node]):
            parent.next += 1
            continue
        # The child's rows are at most the parent's, and so are its lists.
        cells = parent.cells_stop + 2 * (parent.rows_stop - parent.rows_start + branch.distinct_items + VECTOR_CELLS)
        words = parent.words_stop + 2 * parent.width + VECTOR_WORDS
        if cells > len(space.cells) or words > len(space.words):
            return depth, cells, words

        parent.next += 1
        child.node, child.next, child.stop, child.layout = node, branch.first, branch.stop, ROWS
        child.rows_start = child.rows_stop = child.cells_stop = parent.cells_stop
        child.width, child.in_all, child.words_stop = parent.width, parent.in_all, parent.words_stop
        child.moved_items = 0
        if parent.layout == ROWS:
            _join_in_rows(space, parent, child)
        else:
            _join_in_bitmaps(tree, space, parent, child)
        _add_counts(tree, space, parent, child, counters)
        if branch.joins_below:
            if parent.layout == ROWS:
                _store_from_rows(tree, space, child)
            else:
                _compress_if_it_pays(tree, space, child)
            depth += 1
    return DONE, 0, 0
