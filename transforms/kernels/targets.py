"""The strategies by which the one search finds each target.

- all: every node is a family of results.
- closed: a node, with its perfect extensions, is a result unless a witness covers it. A witness that covers a node
  covers its with_witnesses subtree, which is skipped.
- maximal: a closed node with no extension and no witness. If a node is frequent with all its extensions at once, that
  is the only itemset of its subtree that could be maximal.
- generators: an extension that loses no tids leads to no generator. Where the root holds bitmaps, `minimality` decides
  on the rest. From rows they are only candidates, since the baskets that lack the prefix lie in other groups.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels import lengths, nodes
from transforms.kernels.compiling import inlined
from transforms.kernels.intrinsics import store_common
from transforms.kernels.nodes import Arenas, Node

TARGETS = ("all", "closed", "maximal", "generators")
ALL, CLOSED, MAXIMAL, GENERATORS = range(4)
_LONGEST = 2**31 - 1
_FEWEST_NEEDED = 3  # Pruning the baskets that lack fewer items than this saves less than it costs.


class Limits(NamedTuple):
    """Which itemsets a search reports.

    A search for the top k also skips those whose count is under `top_threshold`, and those with just that count that
    are longer than `tie_length`. With `count_only`, a search may tally families instead of reporting them.
    """

    min_count: int
    min_length: int
    max_length: int
    target: int = ALL
    top_threshold: int = 0
    tie_length: int = _LONGEST
    count_only: bool = False

    @property
    def lengths(self) -> tuple[int, int]:
        return self.min_length, self.max_length

    def raised_to(self, threshold: int) -> Limits:
        """What is maximal depends on the user's `min_count`, so for that target it does not rise."""
        min_count = self.min_count if self.target == MAXIMAL else max(threshold, self.min_count)
        return self._replace(top_threshold=threshold, min_count=min_count)


def needs_whole_baskets(target: int) -> bool:
    return target in (CLOSED, MAXIMAL)


has_witnesses = inlined(needs_whole_baskets)


@inlined
def longest_allowed(limits: Limits, count: int) -> int:
    if count < max(limits.min_count, limits.top_threshold):
        return 0
    return min(limits.max_length, limits.tie_length) if count == limits.top_threshold else limits.max_length


@inlined
def _look_ahead(arenas: Arenas, parent: Node, own: int, child: Node, min_count: int) -> int:
    """Takes all the child's extensions at once if that is frequent. Returns where its tids are."""
    extensions, scratch = arenas.extensions[child.first : child.stop], parent.words_stop
    if child.is_split or len(extensions) == 0:
        return own
    tids, count = own, child.count
    for index in range(len(extensions)):
        count = parent.omitted + nodes.count_shared(arenas.words, parent, tids, extensions[index].place)
        if count < min_count:
            return own
        store_common(arenas.words, tids, extensions[index].place, parent.width, scratch)
        tids = scratch
    for index in range(len(extensions)):
        nodes.add_perfect(arenas, child, extensions[index].item)
    child.count, child.stop, child.witness_stop = count, child.first, child.first
    return scratch


@inlined
def _items_needed(node: Node, length: int, limits: Limits) -> int:
    """How many of the node's extensions a basket must hold to count towards a result, or 0 if too few to prune by."""
    if limits.min_length - length < _FEWEST_NEEDED:  # The usual case, and worth a shortcut.
        return 0
    # Whether an itemset is a generator also depends on the baskets that lack one of its items.
    needed = limits.min_length - length - (1 if limits.target == GENERATORS else node.perfect_stop)
    return needed if needed >= _FEWEST_NEEDED else 0


@inlined
def explore(arenas: Arenas, parent: Node, chosen: int, child: Node, length: int, limits: Limits) -> int:
    """Finds what the target needs to know of a child of `length` items. Returns the work done."""
    extension, with_witnesses, min_count = arenas.extensions[chosen], has_witnesses(limits.target), limits.min_count
    if not with_witnesses and length == longest_allowed(limits, child.count):
        return 0
    if parent.as_rows:
        work = nodes.count_rows(arenas, parent, extension, child, _items_needed(child, length, limits))
        nodes.extend_by_rows(arenas, parent, child, min_count, with_witnesses)
    elif with_witnesses and nodes.is_covered_by_bitmap(arenas, parent, chosen):
        child.is_covered, work = True, parent.width
    else:
        work = nodes.extend_by_bitmaps(arenas, parent, chosen, child, min_count, limits.target == GENERATORS)
        needed = _items_needed(child, length, limits)
        if needed:
            work += lengths.drop_rare_extensions(arenas, parent, extension.place, child, needed, min_count)
        if limits.target == MAXIMAL or (limits.target == CLOSED and child.stop > child.first):
            tids = np.int64(extension.place)
            if limits.target == MAXIMAL:
                tids = _look_ahead(arenas, parent, extension.place, child, min_count)
            work += nodes.witness_by_bitmaps(arenas, parent, chosen, tids, child, min_count, limits.target == CLOSED)
    if limits.target == GENERATORS:
        child.perfect_stop = 0
    return work


@inlined
def wants_whole_subtree(node: Node, length: int, limits: Limits) -> bool:
    """Whether every frequent itemset below the node is a result, or else hardly shorter than one."""
    fits = length + node.stop - node.first <= limits.max_length and not _items_needed(node, length, limits)
    return fits and limits.target == ALL and not limits.top_threshold and not node.is_split


@inlined
def is_result(arenas: Arenas, node: Node, length: int, limits: Limits) -> bool:
    longest = length + node.perfect_stop
    if not has_witnesses(limits.target):
        return longest >= limits.min_length
    if node.is_covered or not limits.min_length <= longest <= longest_allowed(limits, node.count):
        return False
    if limits.target == MAXIMAL:
        return node.witness_stop == node.first
    is_closed = True
    for index in range(node.first, node.stop if node.is_split else node.first):
        is_closed &= arenas.extensions[index].count < node.count
    return is_closed


@inlined
def may_hold_results(node: Node, length: int, limits: Limits) -> bool:
    """Whether the node's subtree may hold a result."""
    longest, size = length + node.perfect_stop, node.stop - node.first
    shortest_below = 1 + (longest if has_witnesses(limits.target) else length)
    fits = longest + size >= limits.min_length and shortest_below <= longest_allowed(limits, node.count)
    if size == 0 or not fits or node.is_covered:
        return False
    # Each further item of a generator loses a basket.
    return limits.target != GENERATORS or node.count - _items_needed(node, length, limits) >= limits.min_count
