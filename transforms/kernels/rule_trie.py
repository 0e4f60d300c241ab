"""An index of rules by antecedent, and the search in it for a basket's best rules.

Rules are numbered from the best on. The trie's nodes lie in depth-first order, so a node's subtree is the nodes up to
its `skip`. A basket passes over a subtree whose item it lacks, or whose best rule is worse than all that it has found.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at, offsets_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import ABSENT
from transforms.kernels.formatting import sorted_lists

# A node's own rules are `rules[first:stop]`, best first.
_NODE = np.dtype([(name, np.int32) for name in ("item", "skip", "best", "first", "stop")])


class RuleTrie(NamedTuple):
    nodes: np.ndarray
    root_of_item: np.ndarray
    rules: np.ndarray
    consequents: np.ndarray

    @classmethod
    def of(cls, antecedents: Lists, consequents: np.ndarray, item_count: int) -> "RuleTrie":
        # Rare items go first, so that a basket enters few subtrees.
        by_rarity = np.argsort(np.bincount(antecedents.values, minlength=item_count), kind="stable").astype(np.int32)
        paths = sorted_lists(antecedents, np.argsort(by_rarity).astype(np.int32))
        order = np.lexsort([np.arange(paths.size), *paths.padded().T[::-1]])
        paths = paths.take(order)
        trie = cls(np.empty(len(paths.values), _NODE), np.full(item_count, ABSENT, np.int32), order, consequents)
        size = _build(
            Lists(paths.offsets, by_rarity[paths.values]), trie, np.empty(paths.lengths.max(initial=0), np.int64)
        )
        return trie._replace(nodes=trie.nodes[:size].copy())


def best_rules(trie: RuleTrie, baskets: Lists, top_n: int) -> Lists:
    """For each basket, the best rule for each of its best `top_n` items, best first."""
    top_n = min(top_n, len(trie.root_of_item))
    rules, sizes = np.empty((baskets.size, top_n), np.int32), np.empty(baskets.size, np.int32)
    _search(trie, baskets, np.zeros(len(trie.root_of_item), np.int32), rules, sizes)
    return Lists(offsets_of(sizes, np.int32), rules[np.arange(top_n) < sizes[:, None]])


@kernel
def _build(paths: Lists, trie: RuleTrie, open_nodes: np.ndarray) -> int:
    size = depth = 0
    for row, rule in enumerate(trie.rules):
        path, shared = list_at(paths, row), 0
        while shared < min(depth, len(path)) and trie.nodes[open_nodes[shared]].item == path[shared]:
            shared += 1
        for depth in range(shared, len(path)):
            node = trie.nodes[size]
            node.item, node.best, node.first, node.stop = path[depth], rule, row, row
            open_nodes[depth] = size
            size += 1
        depth = len(path)
        for number in open_nodes[:depth]:
            trie.nodes[number].skip, trie.nodes[number].best = size, min(trie.nodes[number].best, rule)
        trie.nodes[open_nodes[depth - 1]].stop = row + 1
        trie.root_of_item[path[0]] = open_nodes[0]
    return size


@inlined
def _offer(rule: int, consequents: np.ndarray, best: np.ndarray, size: int) -> int:
    """Puts a rule among the sorted `best`, in place of a worse one for its item or else of the last."""
    place = 0
    while place < size and consequents[best[place]] != consequents[rule]:
        place += 1
    if place < size and best[place] < rule:
        return size
    place = min(place, len(best) - 1)
    size = max(size, place + 1)
    while place > 0 and best[place - 1] > rule:
        best[place] = best[place - 1]
        place -= 1
    best[place] = rule
    return size


@kernel
def _search(trie: RuleTrie, baskets: Lists, holders: np.ndarray, rules: np.ndarray, sizes: np.ndarray) -> None:
    """`holders` has, for each item, the number of the last basket that holds it."""
    for row in range(len(sizes)):
        for item in list_at(baskets, row):
            holders[item] = row + 1
        best, size, first_unwanted = rules[row], 0, len(trie.rules)
        for item in list_at(baskets, row):
            number = trie.root_of_item[item]
            stop = 0 if number == ABSENT else trie.nodes[number].skip
            while 0 <= number < stop:
                node = trie.nodes[np.uint64(number)]
                if holders[np.uint64(node.item)] != row + 1 or node.best >= first_unwanted:
                    number = node.skip
                    continue
                for rule in trie.rules[node.first : node.stop]:
                    if rule >= first_unwanted:
                        break
                    if holders[trie.consequents[rule]] != row + 1:
                        size = _offer(rule, trie.consequents, best, size)
                        first_unwanted = best[-1] if size == len(best) else first_unwanted
                number += 1
        sizes[row] = size
