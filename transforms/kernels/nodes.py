"""One step of Eclat: from a node and one of its extensions to the child node.

The search keeps a stack of nodes. A node is an itemset, with the frequent items that may extend it and their
tid-lists. It holds the tid-lists in whichever layout is cheaper to search:

- as rows (see `rows`): the node's baskets, cut down to its extensions. An extension's `place` is where its list of
  suffix starts lies in `cells`.
- as bitmaps (see `bitmaps`): an extension's `place` is where its bitmap lies in `words`.

A child's extensions, cells and words lie right after its parent's, so popping a node frees them.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from transforms.kernels import costs
from transforms.kernels.bitmaps import compiled_width_of, mark_rows, store_compressed
from transforms.kernels.compiling import inlined
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS, count_common, store_common
from transforms.kernels.rows import END, count_cells, gather_suffixes, keep_cells, list_suffixes

EXTENSION = np.dtype([(name, np.int64) for name in ("item", "count", "place")])
NODE = np.dtype(
    [
        ("item", np.int64),  # The last item of the node's itemset.
        ("count", np.int64),
        ("first", np.int64),  # Its extensions are those from `first` to `stop`; `next` is the one to visit.
        ("stop", np.int64),
        ("next", np.int64),
        ("perfect_stop", np.int64),  # Its perfect extensions, and its ancestors', are `perfect[:perfect_stop]`.
        ("is_split", np.int64),  # Other groups mine parts of it, so it keeps every extension, in item order.
        ("as_rows", np.int64),
        ("rows_start", np.int64),
        ("rows_stop", np.int64),
        ("width", np.int64),
        ("settled", np.int64),  # How many of its tids are in every extension, and so are left out of the bitmaps.
        ("compresses", np.int64),  # Its bitmaps number the tids afresh.
        ("cells_stop", np.int64),  # Where the arenas are free again.
        ("words_stop", np.int64),
    ]
)
# Records of the two types above.
Node: TypeAlias = Any
Extension: TypeAlias = Any

# A node's whole subtree intersects at least about this many times as often as the node does alone.
_SUBTREE_GROWTH = 2.0


class Arenas(NamedTuple):
    """`counts` and `places` are indexed by item, and are all zeros between steps. Bitmap 0 is spare."""

    extensions: np.ndarray
    perfect: np.ndarray
    cells: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    places: np.ndarray


@inlined
def open_child(parent: Node, chosen: Extension, child: Node) -> None:
    child.item, child.count = chosen.item, chosen.count
    child.first = child.stop = child.next = parent.stop
    child.perfect_stop = parent.perfect_stop
    child.as_rows = child.width = child.compresses = 0
    child.settled = parent.settled
    child.rows_start = child.rows_stop = child.cells_stop = parent.cells_stop
    child.words_stop = parent.words_stop


@inlined
def _add_extension(arenas: Arenas, child: Node, item: int, count: int, place: int) -> None:
    if count == child.count and not child.is_split:
        arenas.perfect[child.perfect_stop] = item
        child.perfect_stop += 1
    else:
        extension = arenas.extensions[child.stop]
        extension.item, extension.count, extension.place = item, count, place
        child.stop += 1


@inlined
def extend_by_bitmaps(arenas: Arenas, parent: Node, chosen: int, child: Node, min_count: int) -> int:
    """Intersects the chosen extension with each later one. Returns the work done."""
    own, width = arenas.extensions[chosen].place, parent.width
    for index in range(chosen + 1, parent.stop):
        other = arenas.extensions[index]
        count = parent.settled + count_common(arenas.words, own, other.place, width)
        if count >= min_count:
            _add_extension(arenas, child, other.item, count, other.place)
    return (parent.stop - chosen) * width // VECTOR_WORDS


@inlined
def extend_by_rows(arenas: Arenas, parent: Node, chosen: Extension, child: Node, min_count: int) -> int:
    """Gathers the chosen extension's suffixes as the child's rows, and counts their items. Returns the work done."""
    cells, counts = arenas.cells, arenas.counts
    starts = cells[chosen.place : chosen.place + chosen.count]
    child.rows_stop += gather_suffixes(cells[parent.rows_start :], starts, cells[child.rows_start :])
    rows = cells[child.rows_start : child.rows_stop]
    count_cells(rows, counts)
    counts[END] = 0
    # Either list names every counted item. Among 100,000 extensions, the rows are far shorter.
    by_rows = len(rows) < parent.stop - parent.first
    for index in range(len(rows) if by_rows else parent.stop - parent.first):
        item = rows[index] if by_rows else arenas.extensions[parent.first + index].item
        if counts[item] >= min_count:
            _add_extension(arenas, child, item, counts[item], 0)
        counts[item] = 0
    return len(rows)


@inlined
def _sort_extensions(extensions: np.ndarray, by_item: bool) -> None:
    """Rising counts keep the tree shallow, and its intersections few."""
    for index in range(1, len(extensions)):
        item, count, place = extensions[index].item, extensions[index].count, extensions[index].place
        while index > 0 and (extensions[index - 1].item > item if by_item else extensions[index - 1].count > count):
            extensions[index] = extensions[index - 1]
            index -= 1
        extensions[index].item, extensions[index].count, extensions[index].place = item, count, place


@inlined
def _pays_to_compress(extensions: np.ndarray, parent: Node, child: Node, min_count: int) -> bool:
    """Judges as if the extensions, which are sorted, were independent."""
    in_all, joinable = float(child.count), 0
    for index in range(len(extensions) - 1, -1, -1):
        in_all *= extensions[index].count / child.count
        joinable += in_all >= min_count
    size = len(extensions)
    intersections = max(_SUBTREE_GROWTH * size * (size - 1) / 2, (1 << min(joinable, 40)) * (1 + size - joinable))
    saved_words = parent.width - compiled_width_of(child.count - max(int(in_all), parent.settled))
    return intersections * saved_words * costs.VECTOR > size * parent.width * costs.COMPRESSED_VECTOR


@inlined
def choose_layout(arenas: Arenas, parent: Node, child: Node, min_count: int) -> None:
    """Sets the child's layout, and how far the arenas must reach to hold it."""
    extensions, size = arenas.extensions[child.first : child.stop], child.stop - child.first
    if parent.as_rows:
        suffixes = 0
        for index in range(size):
            suffixes += extensions[index].count
        as_rows = costs.cost_as_rows(suffixes, suffixes / child.count / 2)
        child.as_rows = as_rows < costs.cost_as_bitmaps(child.count, size * (size - 1) / 2, costs.VECTOR)
        if child.as_rows:
            child.cells_stop += 2 * suffixes + child.count
            return
    _sort_extensions(extensions, child.is_split)
    if not parent.as_rows and parent.width > VECTOR_WORDS:
        child.compresses = _pays_to_compress(extensions, parent, child, min_count)
    afresh = parent.as_rows or child.compresses
    child.width = compiled_width_of(child.count - child.settled) if afresh else parent.width
    child.words_stop += size * child.width + child.compresses * (VECTOR_WORDS + parent.width)


@inlined
def room_needed(node: Node) -> tuple[int, int, int]:
    """The extensions, cells and words that hold the node and let any child of it be counted."""
    gathered = node.rows_stop - node.rows_start if node.as_rows else 0
    return 2 * node.stop - node.first, node.cells_stop + gathered + VECTOR_CELLS, node.words_stop + VECTOR_WORDS


@inlined
def _mask_unsettled(words: np.ndarray, extensions: np.ndarray, own: int, mask: int, width: int) -> int:
    """Writes at `mask` the tids of `own` that some extension lacks, and returns how many they are."""
    store_common(words, own, extensions[0].place, width, mask)
    for index in range(1, len(extensions)):
        store_common(words, mask, extensions[index].place, width, mask)
    in_all, own_bits = words[mask : mask + width], words[own : own + width]
    for index in range(width):
        in_all[index] ^= own_bits[index]
    return count_common(words, mask, mask, width)


@inlined
def store_from_bitmaps(arenas: Arenas, parent: Node, chosen: Extension, child: Node) -> None:
    """In dense data most tids are in every extension, and compressing drops them, much as diffsets do."""
    extensions, words = arenas.extensions[child.first : child.stop], arenas.words
    mask = child.words_stop - parent.width
    if child.compresses:
        unsettled = _mask_unsettled(words, extensions, chosen.place, mask, parent.width)
        child.settled, child.width = child.count - unsettled, compiled_width_of(unsettled)
        child.words_stop = parent.words_stop + len(extensions) * child.width
    for index in range(len(extensions)):
        source, place = extensions[index].place, parent.words_stop + index * child.width
        if child.compresses:
            store_compressed(words[source:], words[mask : mask + parent.width], words[place : place + child.width])
        else:
            store_common(words, chosen.place, source, child.width, place)
        extensions[index].place = place


@inlined
def store_from_rows(arenas: Arenas, parent: Node, child: Node) -> None:
    extensions, cells, places = arenas.extensions[child.first : child.stop], arenas.cells, arenas.places
    for index in range(len(extensions)):
        places[extensions[index].item] = 1
    places[END] = 1
    child.rows_stop = child.rows_start + keep_cells(cells[child.rows_start : child.rows_stop], places)
    places[END] = 0

    place = child.rows_stop if child.as_rows else parent.words_stop
    for index in range(len(extensions)):
        extensions[index].place = places[extensions[index].item] = place
        place += extensions[index].count if child.as_rows else child.width
    if child.as_rows:
        list_suffixes(cells, child.rows_start, child.rows_stop, places)
    else:
        arenas.words[parent.words_stop : child.words_stop] = 0
        mark_rows(cells[child.rows_start : child.rows_stop], places, arenas.words)
    for index in range(len(extensions)):
        places[extensions[index].item] = 0
