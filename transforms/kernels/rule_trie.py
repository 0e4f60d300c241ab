"""An index of rules by antecedent, and the searches in it that recommend items and that test recommendations.

Rules are numbered from the best on. The trie's nodes lie in depth-first order, so a node's subtree is the nodes up to
its `skip`. A basket passes over a subtree whose item it lacks, or whose best rule is worse than all that it has found.

After the rules in the trie come the popular items, commonest first, as rules with an empty antecedent.
"""

from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at, offsets_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import ABSENT
from transforms.kernels.formatting import sorted_lists

# A node's own rules are `rules[first:stop]`, best first.
_NODE = np.dtype([(name, np.int32) for name in ("item", "skip", "best", "first", "stop")])
# What a search notes about an item: whether the basket holds it and, if so, the best rule that leads to it.
_MARK = np.dtype([("is_held", np.int32), ("rule", np.int32)])
_NO_RULE = 2**31 - 1
TRIAL_COUNTS = np.dtype([(name, np.int64) for name in ("trials", "covered", "popular_hits")])


class RuleTrie(NamedTuple):
    nodes: np.ndarray
    root_of_item: np.ndarray
    rules: np.ndarray
    consequents: np.ndarray

    @classmethod
    def of(cls, antecedents: Lists, consequents: np.ndarray, item_count: int) -> RuleTrie:
        """The last `consequents` have no antecedent: they are the popular items."""
        # Rare items go first, so that a basket enters few subtrees.
        uses = np.zeros(item_count, np.int64)
        np.add.at(uses, antecedents.values, 1)
        by_rarity = np.argsort(uses, kind="stable").astype(np.int32)
        paths = sorted_lists(antecedents, np.argsort(by_rarity).astype(np.int32))
        roots = np.full(item_count, ABSENT, np.int32)
        trie = cls(np.empty(len(paths.values), _NODE), roots, lexical_order(paths), consequents)
        size = _build(paths, by_rarity, trie, np.empty(paths.lengths.max(initial=0), np.int64))
        return trie._replace(nodes=trie.nodes[:size])  # The rest was never written to, so it takes no memory.

    def rule_count(self, fill: bool) -> int:
        """How many rules a search may use: with `fill`, the popular items too."""
        return len(self.consequents if fill else self.rules)


def lexical_order(lists: Lists) -> np.ndarray:
    """The stable order of the lists, compared value by value. It packs several places into each 64-bit sort key."""
    bits = max(1, (int(lists.values.max(initial=0)) + 1).bit_length())
    order = np.arange(lists.size, dtype=np.int32)
    for first in reversed(range(0, lists.lengths.max(initial=0), 63 // bits)):
        keys = np.empty(lists.size, np.int64)
        _pack(lists, order, first, bits, keys)
        order = order[np.argsort(keys, kind="stable")]
    return order


def best_rules(trie: RuleTrie, baskets: Lists, top_n: int, fill: bool) -> Lists:
    """For each basket, the best rule for each of its best `top_n` items, best first."""
    top_n = min(top_n, len(trie.root_of_item))
    rules, sizes = np.empty((baskets.size, top_n), np.int32), np.zeros(baskets.size, np.int32)
    if top_n:
        _recommend(trie, baskets, trie.rule_count(fill), np.zeros(len(trie.root_of_item), _MARK), rules, sizes)
    return Lists(offsets_of(sizes, np.int32), rules[np.arange(top_n) < sizes[:, None]])


class _Trials(NamedTuple):
    """The buffers of `hide_each_item`. `needed` flags the items in the antecedents of a basket's best rules."""

    marks: np.ndarray
    needed: np.ndarray
    distinct: np.ndarray
    best: np.ndarray
    best_without: np.ndarray
    hits_by_rank: np.ndarray
    counts: np.ndarray


def hide_each_item(
    trie: RuleTrie, antecedents: Lists, baskets: Lists, top_n: int, fill: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Hides each item of each basket in turn, and recommends from the rest. Gives hits by rank, and `TRIAL_COUNTS`.

    Items that the rules do not know have codes beyond the trie's.
    """
    items = max(len(trie.root_of_item), int(baskets.values.max(initial=0)) + 1)
    top_n = min(top_n, items)
    trials = _Trials(
        np.zeros(items, _MARK),
        np.zeros(items, np.bool_),
        np.empty(items, np.int32),
        np.empty(top_n, np.int32),
        np.empty(top_n, np.int32),
        np.zeros(top_n, np.int64),
        np.zeros(1, TRIAL_COUNTS),
    )
    _evaluate(trie, antecedents, baskets, trie.rule_count(fill), trials)
    return trials.hits_by_rank, trials.counts[0]


@kernel
def _pack(lists: Lists, order: np.ndarray, first: int, bits: int, keys: np.ndarray) -> None:
    for row in range(len(order)):
        values, key = list_at(lists, order[row]), 0
        for place in range(first, first + 63 // bits):
            key = key << bits | (values[place] + 1 if place < len(values) else 0)
        keys[row] = key


@kernel
def _build(paths: Lists, by_rarity: np.ndarray, trie: RuleTrie, open_nodes: np.ndarray) -> int:
    size = depth = 0
    for row, rule in enumerate(trie.rules):
        path, shared = list_at(paths, rule), 0
        while shared < min(depth, len(path)) and trie.nodes[open_nodes[shared]].item == by_rarity[path[shared]]:
            shared += 1
        for depth in range(shared, len(path)):
            node = trie.nodes[size]
            node.item, node.best, node.first, node.stop = by_rarity[path[depth]], rule, row, row
            open_nodes[depth] = size
            size += 1
        depth = len(path)
        for number in open_nodes[:depth]:
            trie.nodes[number].skip, trie.nodes[number].best = size, min(trie.nodes[number].best, rule)
        trie.nodes[open_nodes[depth - 1]].stop = row + 1
        trie.root_of_item[by_rarity[path[0]]] = open_nodes[0]
    return size


@inlined
def _offer(rule: int, consequents: np.ndarray, marks: np.ndarray, best: np.ndarray, size: int) -> int:
    """Puts a rule among the sorted `best`, in place of a worse one for its item or else of the last."""
    mark = marks[np.uint64(consequents[rule])]
    if mark.is_held:
        mark.rule = min(mark.rule, rule)
        return size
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


@inlined
def _search(trie: RuleTrie, basket: np.ndarray, rule_count: int, marks: np.ndarray, best: np.ndarray) -> int:
    """Fills `best` for the items that are marked as held, and returns how many rules it has."""
    size, cutoff = 0, rule_count
    for item in basket:
        number = trie.root_of_item[item] if item < len(trie.root_of_item) else ABSENT
        stop = 0 if number == ABSENT else trie.nodes[number].skip
        while 0 <= number < stop:
            node = trie.nodes[np.uint64(number)]
            if not marks[np.uint64(node.item)].is_held or node.best >= cutoff:
                number = node.skip
                continue
            for rule in trie.rules[node.first : node.stop]:
                if rule >= cutoff:
                    break
                size = _offer(rule, trie.consequents, marks, best, size)
                cutoff = best[-1] if size == len(best) else cutoff
            number += 1
    for rule in range(len(trie.rules), rule_count):
        if size == len(best):
            break
        size = _offer(rule, trie.consequents, marks, best, size)
    return size


@kernel
def _recommend(
    trie: RuleTrie, baskets: Lists, rule_count: int, marks: np.ndarray, rules: np.ndarray, sizes: np.ndarray
) -> None:
    for row in range(len(sizes)):
        basket = list_at(baskets, row)
        for item in basket:
            marks[item].is_held = 1
        sizes[row] = _search(trie, basket, rule_count, marks, rules[row])
        for item in basket:
            marks[item].is_held = 0


@inlined
def _flag_antecedents(antecedents: Lists, rules: np.ndarray, flags: np.ndarray, value: bool) -> None:
    for rule in rules:
        for item in list_at(antecedents, rule):
            flags[item] = value


@inlined
def _popular_hits(trie: RuleTrie, marks: np.ndarray, top_n: int) -> int:
    """A held item would be listed, were it hidden, if fewer than `top_n` items that the basket lacks are commoner."""
    hits = lacked = 0
    for item in trie.consequents[len(trie.rules) :]:
        if lacked == top_n:
            break
        hits += marks[item].is_held
        lacked += 1 - marks[item].is_held
    return hits


@inlined
def _try_hiding(trie: RuleTrie, basket: np.ndarray, hidden: int, rule_count: int, size: int, trials: _Trials) -> None:
    """The whole basket has been searched, and `size` rules found. Hiding an item that none of them needs keeps them."""
    best, mark, counts = trials.best, trials.marks[hidden], trials.counts[0]
    if trials.needed[hidden]:
        mark.is_held = 0
        size = _search(trie, basket, rule_count, trials.marks, trials.best_without)
        mark.is_held = 1
        for rank in range(size):
            trials.hits_by_rank[rank] += trie.consequents[trials.best_without[rank]] == hidden
    else:
        rank = 0
        while rank < size and best[rank] < mark.rule:
            rank += 1
        if mark.rule != _NO_RULE and rank < len(best):
            trials.hits_by_rank[rank] += 1
            size += 1
    counts.trials += 1
    counts.covered += size > 0


@kernel
def _evaluate(trie: RuleTrie, antecedents: Lists, baskets: Lists, rule_count: int, trials: _Trials) -> None:
    marks = trials.marks
    for row in range(len(baskets.offsets) - 1):
        length = 0
        for item in list_at(baskets, row):
            if not marks[item].is_held:
                marks[item].is_held, marks[item].rule, trials.distinct[length] = 1, _NO_RULE, item
                length += 1
        basket = trials.distinct[:length]
        if length > 1:
            size = _search(trie, basket, rule_count, marks, trials.best)
            trials.counts[0].popular_hits += _popular_hits(trie, marks, len(trials.best))
            _flag_antecedents(antecedents, trials.best[:size], trials.needed, True)
            for hidden in basket:
                _try_hiding(trie, basket, hidden, rule_count, size, trials)
            _flag_antecedents(antecedents, trials.best[:size], trials.needed, False)
        for item in basket:
            marks[item].is_held = 0
