"""One step of Eclat: from a node and one of its extensions to the child node.

The search keeps a stack of nodes. A node is an itemset, with the frequent items that may extend it and their
tid-lists. For closed and maximal itemsets it also has witnesses: items that are frequent with it but belong to an
earlier branch, and so can show that it is not closed or not maximal. It holds the tid-lists in whichever
layout is cheaper to search:

- as rows (see `rows`): the node's baskets, cut down to its items. An extension's `place` is where the list of its
  rows lies in `cells`.
- as bitmaps (see `bitmaps`): an item's `place` is where its bitmap lies in `words`.

A child's extensions, cells and words lie right after its parent's, so popping a node frees them.
"""

from typing import Any, NamedTuple

import numpy as np

from transforms.kernels.compiling import inlined
from transforms.kernels.families import Families
from transforms.kernels.intrinsics import VECTOR_WORDS, count_common, lowest_bit
from transforms.kernels.rows import END, count_cells, gather_suffixes

# An item's tid-list leaves out `omitted` of its `count` tids, since the search below has no need to tell them apart.
EXTENSION = np.dtype([(name, np.int64) for name in ("item", "count", "omitted", "place")])
NODE = np.dtype(
    [
        ("item", np.int64),  # The last item of the node's itemset.
        ("count", np.int64),
        ("first", np.int64),  # Its extensions are those from `first` to `stop`; `next` is the one to visit.
        ("stop", np.int64),
        ("next", np.int64),
        ("witness_stop", np.int64),  # Its witnesses follow them.
        ("perfect_stop", np.int64),  # Its perfect extensions, and its ancestors', are `perfect[:perfect_stop]`.
        ("is_split", np.int64),  # Other groups mine parts of it, so it keeps every extension, in item order.
        ("is_covered", np.int64),  # A witness is in all its baskets.
        ("as_rows", np.int64),
        ("rows_start", np.int64),
        ("rows_stop", np.int64),
        ("width", np.int64),
        ("heavy_width", np.int64),  # Its bitmaps' first words, whose tids count `weight` times (see `merging`).
        ("weight", np.int64),
        ("omitted", np.int64),  # How many of its tids are in every extension, and so are left out of the bitmaps.
        ("compresses", np.int64),  # Its bitmaps number the tids afresh.
        ("pairs_line", np.int64),  # For a child of a root that holds bitmaps: its line of `root_pairs`.
        ("next_subset", np.int64),  # If not 0, its subtree is being listed from a table (see `subset_table`).
        ("cells_stop", np.int64),  # Where the arenas are free again.
        ("words_stop", np.int64),
    ]
)
PROOF = np.dtype([("word", np.int64), ("tids", np.uint64)])
MOST_TABLED, MOST_UNLISTED = 16, 128
_FEWEST_JOINS_CUT, _LEAST_WIDTH_CUT = 8, 8 * VECTOR_WORDS
_SAFETY, _LUCK = 1.2, 0.04  # Items occur together more often than by chance, and tids are not spread evenly.
# Records of the first two types above.
type Node = Any
type Extension = Any


class Arenas(NamedTuple):
    """The search's memory. If the root holds rows, the first bitmap in `words` takes writes that are not wanted.

    `counts` and `places` are indexed by item, and are all zeros between steps. `digits` is scratch.
    `root_pairs` has the counts of a few prefixes with each later item, if the root holds bitmaps.
    `table`, `subsets` and `unlisted` serve `subset_table`: `unlisted[p, c]` counts the families of `c` core items and
    `p` perfect ones that were never reported. The last three serve `minimality`.
    """

    extensions: np.ndarray
    perfect: np.ndarray
    root_rows: np.ndarray
    cells: np.ndarray
    words: np.ndarray
    counts: np.ndarray
    places: np.ndarray
    digits: np.ndarray
    table: np.ndarray
    subsets: np.ndarray
    unlisted: np.ndarray
    root_pairs: np.ndarray
    root_places: np.ndarray
    path: np.ndarray
    proofs: np.ndarray


@inlined
def open_child(parent: Node, chosen: Extension, child: Node) -> None:
    child.item, child.count = chosen.item, chosen.count
    child.first = child.stop = child.next = child.witness_stop = parent.witness_stop
    child.perfect_stop = parent.perfect_stop
    child.as_rows = child.width = child.heavy_width = child.compresses = child.is_covered = child.next_subset = 0
    child.omitted, child.weight = parent.omitted, parent.weight
    child.rows_start = child.rows_stop = child.cells_stop = parent.cells_stop
    child.words_stop = parent.words_stop


@inlined
def report(arenas: Arenas, stack: np.ndarray, length: int, subset: int, count: int, found: Families, size: int) -> None:
    """Appends the family of the node `stack[length]`, together with the extensions whose bits are set in `subset`."""
    node, items, core = stack[length], found.items.values[found.items.offsets[size] :], length
    for index in range(length):
        items[index] = stack[index + 1].item
    while subset:
        items[core] = arenas.extensions[node.first + lowest_bit(subset)].item
        core, subset = core + 1, subset & (subset - 1)
    for index in range(node.perfect_stop):
        items[core + index] = arenas.perfect[index]
    found.items.offsets[size + 1] = found.items.offsets[size] + core + node.perfect_stop
    found.core_lengths[size], found.counts[size] = core, count


@inlined
def count_shared(words: np.ndarray, node: Node, left: int, right: int) -> int:
    """How many baskets two of the node's bitmaps share, not counting the omitted."""
    count = count_common(words, left, right, node.width)
    if node.heavy_width:
        count += (node.weight - 1) * count_common(words, left, right, node.heavy_width)
    return count


@inlined
def _append(arenas: Arenas, child: Node, item: int, count: int, omitted: int, place: int) -> None:
    entry = arenas.extensions[child.witness_stop]
    entry.item, entry.count, entry.omitted, entry.place = item, count, omitted, place
    child.witness_stop += 1


@inlined
def add_perfect(arenas: Arenas, child: Node, item: int) -> None:
    arenas.perfect[child.perfect_stop] = item
    child.perfect_stop += 1


@inlined
def _add_extension(arenas: Arenas, child: Node, item: int, count: int, omitted: int, place: int) -> None:
    if count == child.count and not child.is_split:
        add_perfect(arenas, child, item)
    else:
        _append(arenas, child, item, count, omitted, place)
        child.stop += 1


@inlined
def _deciding_width(arenas: Arenas, parent: Node, chosen: int, min_count: int) -> int:
    """How many words should show that most joins with the chosen extension are infrequent, whatever the rest hold."""
    later = parent.stop - chosen - 1
    if later < _FEWEST_JOINS_CUT or parent.width < _LEAST_WIDTH_CUT or parent.heavy_width or parent.first == 0:
        return parent.width
    usual = _SAFETY * arenas.extensions[parent.stop - 1 - later // 8].count / parent.count
    needed = (min_count - parent.omitted) / max(arenas.extensions[chosen].count - parent.omitted, 1)
    spared = (needed - usual) / (1 - usual) - _LUCK if usual < needed else 0.0
    return parent.width - (int(max(spared, 0.0) * parent.width) & -VECTOR_WORDS)


@inlined
def extend_by_bitmaps(arenas: Arenas, parent: Node, chosen: int, child: Node, min_count: int, strictly: bool) -> int:
    """Intersects the chosen extension with each later one. Returns the work done.

    If `strictly`, it leaves out an extension whose count the chosen item does not lower.
    """
    own, width, words = arenas.extensions[chosen].place, parent.width, arenas.words
    head = _deciding_width(arenas, parent, chosen, min_count)
    in_tail = count_common(words, own + head, own + head, width - head)
    for index in range(chosen + 1, parent.stop):
        other = arenas.extensions[index]
        if parent.first == 0:
            count = arenas.root_pairs[child.pairs_line, index]
        elif head < width:
            count = parent.omitted + count_common(words, own, other.place, head)
            if count + in_tail >= min_count:
                count += count_common(words, own + head, other.place + head, width - head)
        else:
            count = parent.omitted + count_shared(words, parent, own, other.place)
        if count >= min_count and not (strictly and count == other.count):
            _add_extension(arenas, child, other.item, count, parent.omitted, other.place)
    return (parent.stop - chosen) * (1 + width // VECTOR_WORDS)


@inlined
def _earlier(parent: Node, chosen: int, step: int) -> int:
    """Steps through the chosen extension's possible witnesses: earlier extensions, then the parent's witnesses."""
    return chosen - 1 - step if step < chosen - parent.first else parent.stop + step - (chosen - parent.first)


@inlined
def is_covered_by_bitmap(arenas: Arenas, parent: Node, chosen: int) -> bool:
    own = arenas.extensions[chosen]
    for step in range(chosen - parent.first + parent.witness_stop - parent.stop):
        other = arenas.extensions[_earlier(parent, chosen, step)]
        may_cover = other.count >= own.count and other.omitted == parent.omitted
        if may_cover and other.omitted + count_shared(arenas.words, parent, own.place, other.place) == own.count:
            return True
    return False


@inlined
def witness_by_bitmaps(
    arenas: Arenas, parent: Node, chosen: int, bitmap: int, child: Node, min_count: int, only_covering: bool
) -> int:
    """Finds the witnesses of the child, whose tids are at `bitmap`. A leaf needs only one. Returns the work done.

    A witness that lacks one of the omitted tids can cover no node below, so `only_covering` drops it.
    """
    candidates = chosen - parent.first + parent.witness_stop - parent.stop
    for step in range(candidates):
        other = arenas.extensions[_earlier(parent, chosen, step)]
        if not (only_covering and other.omitted < parent.omitted):
            count = other.omitted + count_shared(arenas.words, parent, bitmap, other.place)
            if count >= min_count:
                _append(arenas, child, other.item, count, other.omitted, other.place)
                if child.stop == child.first:
                    break
    return candidates * (1 + parent.width // VECTOR_WORDS)


@inlined
def count_rows(arenas: Arenas, parent: Node, chosen: Extension, child: Node, needed: int) -> int:
    """Gathers the chosen extension's rows as the child's, and counts their items. Returns the work done.

    Rows with fewer than `needed` later items are left out, also from the child's count (see `lengths`).
    """
    cells, counts = arenas.cells, arenas.counts
    starts = cells[chosen.place : chosen.place + chosen.count - chosen.omitted]
    is_root = parent.first == 0  # Only the root's extensions start there.
    if is_root:
        size = gather_suffixes(arenas.root_rows, starts, cells[child.rows_start :], needed, child.item)
    else:
        size = gather_suffixes(cells[parent.rows_start :], starts, cells[child.rows_start :], needed, child.item)
    child.rows_stop += size
    count_cells(cells[child.rows_start : child.rows_stop], counts)
    if needed:
        child.count = counts[END]
    counts[END] = counts[child.item] = 0
    return size


@inlined
def extend_by_rows(arenas: Arenas, parent: Node, child: Node, min_count: int, with_witnesses: bool) -> None:
    """Makes extensions of the frequent items that `count_rows` counted, and witnesses of any earlier ones."""
    rows, counts = arenas.cells[child.rows_start : child.rows_stop], arenas.counts
    # The rows and the parent's items both name every counted item, so the shorter list is scanned.
    by_rows = len(rows) < parent.witness_stop - parent.first
    scanned = len(rows) if by_rows else parent.witness_stop - parent.first
    for index in range(scanned):
        item = rows[index] if by_rows else arenas.extensions[parent.first + index].item
        if with_witnesses and item < child.item:
            continue
        if counts[item] >= min_count:
            _add_extension(arenas, child, item, counts[item], 0, 0)
        counts[item] = 0
    for index in range(scanned if with_witnesses else 0):
        item = rows[index] if by_rows else arenas.extensions[parent.first + index].item
        if counts[item] >= min_count:
            _append(arenas, child, item, counts[item], 0, 0)
            child.is_covered |= counts[item] == child.count
        counts[item] = 0
