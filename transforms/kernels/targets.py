"""The strategies by which the one search finds each target.

- all: every node is a family of results.
- closed: a node, with its perfect extensions, is a result unless a witness covers it. A witness that covers a node
  covers its whole subtree, which is skipped.
- maximal: a closed node with no extension and no witness. If a node is frequent with all its extensions at once, that
  is the only itemset of its subtree that could be maximal.
- generators: an extension that loses no tids leads to no generator. What remains are candidates, since other subsets'
  counts lie in other groups.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels import nodes
from transforms.kernels.compiling import inlined
from transforms.kernels.intrinsics import store_common
from transforms.kernels.nodes import Arenas, Node

TARGETS = ("all", "closed", "maximal", "generators")
ALL, CLOSED, MAXIMAL, GENERATORS = range(4)
_LONGEST = 2**31 - 1


class Limits(NamedTuple):
    """A search for the top itemsets also skips those under `bar`, and those on it that are longer than `tie_length`."""

    min_count: int
    min_length: int
    max_length: int
    target: int = ALL
    bar: int = 0
    tie_length: int = _LONGEST

    @property
    def lengths(self) -> tuple[int, int]:
        return self.min_length, self.max_length

    def raised_to(self, bar: int) -> "Limits":
        """What is maximal depends on the user's threshold, so for that target it stays."""
        return self._replace(bar=bar, min_count=self.min_count if self.target == MAXIMAL else max(bar, self.min_count))


def needs_whole_baskets(target: int) -> bool:
    return target in (CLOSED, MAXIMAL)


has_witnesses = inlined(needs_whole_baskets)


@inlined
def longest_allowed(limits: Limits, count: int) -> int:
    if count < max(limits.min_count, limits.bar):
        return 0
    return min(limits.max_length, limits.tie_length) if count == limits.bar else limits.max_length


@inlined
def _look_ahead(arenas: Arenas, parent: Node, own: int, child: Node, min_count: int) -> int:
    """Takes all the child's extensions at once if that is frequent. Returns where its tids are."""
    extensions, scratch = arenas.extensions[child.first : child.stop], parent.words_stop
    if child.is_split or len(extensions) == 0:
        return own
    tids, count = own, child.count
    for index in range(len(extensions)):
        count = parent.settled + nodes.count_shared(arenas.words, parent, tids, extensions[index].place)
        if count < min_count:
            return own
        store_common(arenas.words, tids, extensions[index].place, parent.width, scratch)
        tids = scratch
    for index in range(len(extensions)):
        nodes.add_perfect(arenas, child, extensions[index].item)
    child.count, child.stop, child.witness_stop = count, child.first, child.first
    return scratch


@inlined
def explore(arenas: Arenas, parent: Node, chosen: int, child: Node, length: int, limits: Limits) -> int:
    """Finds what the target needs to know of a child of `length` items. Returns the work done."""
    extension, whole, min_count = arenas.extensions[chosen], has_witnesses(limits.target), limits.min_count
    if not whole and length == longest_allowed(limits, child.count):
        return 0
    if parent.as_rows:
        work = nodes.extend_by_rows(arenas, parent, extension, child, min_count, whole)
    elif whole and nodes.is_covered_by_bitmap(arenas, parent, chosen):
        child.is_covered, work = True, parent.width
    else:
        work = nodes.extend_by_bitmaps(arenas, parent, chosen, child, min_count, limits.target == GENERATORS)
        if limits.target == MAXIMAL or (limits.target == CLOSED and child.stop > child.first):
            tids = np.int64(extension.place)
            if limits.target == MAXIMAL:
                tids = _look_ahead(arenas, parent, extension.place, child, min_count)
            work += nodes.witness_by_bitmaps(arenas, parent, chosen, tids, child, min_count, limits.target == CLOSED)
    if limits.target == GENERATORS:
        child.perfect_stop = 0
    return work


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
def leads_on(node: Node, length: int, limits: Limits) -> bool:
    """Whether the node's subtree may hold a result."""
    longest, size = length + node.perfect_stop, node.stop - node.first
    shortest_below = 1 + (longest if has_witnesses(limits.target) else length)
    fits = longest + size >= limits.min_length and shortest_below <= longest_allowed(limits, node.count)
    return size > 0 and fits and not node.is_covered
