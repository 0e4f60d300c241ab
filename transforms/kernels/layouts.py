"""Stores a child node's tid-lists (see `nodes`), in the layout that is cheapest to search."""

import numpy as np

from transforms.kernels import costs
from transforms.kernels.bitmaps import compiled_width_of, mark_rows, store_compressed
from transforms.kernels.compiling import inlined
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS, count_common, store_common
from transforms.kernels.nodes import Arenas, Extension, Node, count_shared
from transforms.kernels.rows import END, keep_cells, list_rows

# A node's whole subtree intersects at least about this many times as often as the node does alone.
_SUBTREE_GROWTH = 2.0
_SPARED, _LEAST_JOINED = 1.4, 0.3


@inlined
def _sort_extensions(extensions: np.ndarray, by_item: bool) -> None:
    """Rising counts keep the tree shallow, and its intersections few. All omit as many tids."""
    for index in range(1, len(extensions)):
        item, count, place = extensions[index].item, extensions[index].count, extensions[index].place
        while index > 0 and (extensions[index - 1].item > item if by_item else extensions[index - 1].count > count):
            extensions[index] = extensions[index - 1]
            index -= 1
        extensions[index].item, extensions[index].count, extensions[index].place = item, count, place


@inlined
def _intersections(node: Node, with_witnesses: bool) -> float:
    """How many intersections it takes to open all the node's children."""
    size = node.stop - node.first
    return size * (node.witness_stop - node.first - 1) if with_witnesses else size * (size - 1) / 2


@inlined
def _pays_to_compress(
    arenas: Arenas, parent: Node, own: int, child: Node, min_count: int, with_witnesses: bool
) -> bool:
    """Whether shorter bitmaps would save the child's subtree more than it costs to make them.

    The extensions are sorted. Were they independent, `in_all` tids would hold them all. Real items are correlated, so
    the subtree's depth, `joinable`, is estimated with each extension lacking only half as many tids.
    """
    extensions = arenas.extensions[child.first : child.stop]
    in_all = in_most = float(child.count)
    joinable = 0
    for index in range(len(extensions) - 1, -1, -1):
        share = extensions[index].count / child.count
        in_all, in_most = in_all * share, in_most * (1 + share) / 2
        joinable += in_most >= min_count
    stored = child.witness_stop - child.first
    intersections = (1 << min(joinable, 40)) * (1 + stored - joinable)
    remaining = child.count - max(int(in_all), parent.omitted)
    if parent.heavy_width:
        tids = count_common(arenas.words, own, own, parent.width)
        remaining = remaining * tids // max(child.count - parent.omitted, 1) + 64 * VECTOR_WORDS
    saved_words = parent.width - compiled_width_of(remaining)
    saving = max(_SUBTREE_GROWTH * _intersections(child, with_witnesses), intersections) * saved_words * costs.VECTOR
    return saving > stored * parent.width * costs.COMPRESSED_VECTOR


@inlined
def choose_layout(
    arenas: Arenas, parent: Node, chosen: Extension, child: Node, min_count: int, with_witnesses: bool
) -> None:
    """Sets the child's layout, and how far the arenas must reach to hold it."""
    extensions = arenas.extensions[child.first : child.stop]
    if parent.as_rows:
        listed = cells = 0
        for index in range(child.first, child.witness_stop):
            cells += arenas.extensions[index].count
            listed = cells if index < child.stop else listed
        mean_length = cells / child.count
        # A child scans whole rows if it has witnesses, and otherwise suffixes, which are half as long.
        as_rows = costs.cost_as_rows(listed, mean_length if with_witnesses else mean_length / 2)
        # The nearer the counts are to the threshold, the sooner a join is given up (see `nodes.extend_by_bitmaps`).
        joined = 1.0 if with_witnesses else max(1 - _SPARED * min_count * len(extensions) / cells, _LEAST_JOINED)
        child.as_rows = as_rows < costs.cost_as_bitmaps(
            child.count, _intersections(child, with_witnesses), costs.VECTOR * joined
        )
        if child.as_rows:
            child.cells_stop += cells + child.count + listed
            return
    _sort_extensions(extensions, child.is_split)
    if not parent.as_rows and parent.width > VECTOR_WORDS:
        child.compresses = _pays_to_compress(arenas, parent, chosen.place, child, min_count, with_witnesses)
    child.width, child.heavy_width = parent.width, parent.heavy_width
    if parent.as_rows or (child.compresses and not parent.heavy_width):
        child.width = compiled_width_of(child.count - child.omitted)
    child.words_stop += (child.witness_stop - child.first) * child.width
    if child.compresses:  # Room for the mask of the tids that stay.
        child.words_stop += VECTOR_WORDS + parent.width


@inlined
def room_needed(node: Node) -> tuple[int, int, int]:
    """The extensions, cells and words that hold the node and let any child of it be opened."""
    gathered = node.rows_stop - node.rows_start if node.as_rows else 0
    cells = node.cells_stop + gathered + VECTOR_CELLS
    return 2 * node.witness_stop - node.first, cells, node.words_stop + node.width + VECTOR_WORDS


@inlined
def _store_in_all(words: np.ndarray, extensions: np.ndarray, own: int, target: int, width: int) -> None:
    """Writes at `target` the tids of `own` that every extension has."""
    store_common(words, own, extensions[0].place, width, target)
    for index in range(1, len(extensions)):
        store_common(words, target, extensions[index].place, width, target)


@inlined
def store_from_bitmaps(arenas: Arenas, parent: Node, chosen: Extension, child: Node) -> None:
    """In dense data most tids are in every extension, and compressing drops them, much as diffsets do."""
    entries, words = arenas.extensions[child.first : child.witness_stop], arenas.words
    mask_place, heavy = child.words_stop - parent.width, parent.heavy_width
    mask, own = words[mask_place : mask_place + parent.width], words[chosen.place :]
    if child.compresses:
        _store_in_all(words, entries[: child.stop - child.first], chosen.place, mask_place, parent.width)
        for index in range(parent.width):
            mask[index] ^= own[index]
        child.omitted = child.count - count_shared(words, parent, mask_place, mask_place)
        child.heavy_width = compiled_width_of(count_common(words, mask_place, mask_place, heavy))
        light_tids = count_common(words, mask_place + heavy, mask_place + heavy, parent.width - heavy)
        child.width = child.heavy_width + compiled_width_of(light_tids)
        child.words_stop = parent.words_stop + len(entries) * child.width
    for index in range(len(entries)):
        entry, place = entries[index], parent.words_stop + index * child.width
        if child.compresses:
            source, target = words[entry.place :], words[place : place + child.width]
            store_compressed(source, mask[:heavy], target[: child.heavy_width])
            store_compressed(source[heavy:], mask[heavy:], target[child.heavy_width :])
            entry.omitted = entry.count - count_shared(words, child, place, place)
        else:
            store_common(words, chosen.place, entry.place, child.width, place)
        entry.place = place


@inlined
def store_from_rows(arenas: Arenas, parent: Node, child: Node, with_witnesses: bool) -> None:
    entries, cells, places = arenas.extensions[child.first : child.witness_stop], arenas.cells, arenas.places
    for index in range(len(entries)):
        places[entries[index].item] = 1
    places[END] = 1
    child.rows_stop = child.rows_start + keep_cells(cells[child.rows_start : child.rows_stop], places)
    places[END] = 0

    place = child.rows_stop if child.as_rows else parent.words_stop
    for index in range(len(entries)):
        # A witness is never chosen, so its rows need no list.
        is_placed = not child.as_rows or child.first + index < child.stop
        entries[index].place = places[entries[index].item] = place if is_placed else 0
        place += entries[index].count if child.as_rows else child.width
    if child.as_rows:
        list_rows(cells[child.rows_start : child.rows_stop], cells, places, with_witnesses)
    else:
        arenas.words[parent.words_stop : child.words_stop] = 0
        mark_rows(cells[child.rows_start : child.rows_stop], places, arenas.words)
    for index in range(len(entries)):
        places[entries[index].item] = 0
