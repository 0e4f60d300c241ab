"""Right answers by brute force, and seeded baskets to ask about."""

import random
from collections import Counter
from fractions import Fraction
from itertools import combinations

SHOP = [
    ["cracker", "beer"],
    ["chicken", "pizza"],
    ["coke", "cracker", "beer"],
    ["coke", "cracker"],
    ["beer", "chicken", "coke"],
    ["chicken", "coke"],
]


def frequent(baskets, min_count, min_length=1, max_length=None):
    counts = Counter()
    for basket, repeats in Counter(tuple(sorted(set(basket))) for basket in baskets).items():
        for length in range(min_length, min(len(basket), max_length or len(basket)) + 1):
            for itemset in combinations(basket, length):
                counts[itemset] += repeats
    return {itemset: count for itemset, count in counts.items() if count >= min_count}


def condensed(counts, target):
    """The closed or maximal itemsets, or the generators, among all frequent ones."""
    steps = [(part, items) for items in counts for part in combinations(items, len(items) - 1) if part]
    level = [(part, items) for part, items in steps if counts[part] == counts[items]]
    unwanted = {
        "all": set(),
        "closed": {part for part, _ in level},
        "maximal": {part for part, _ in steps},
        "generators": {items for _, items in level},
    }[target]
    return {items: count for items, count in counts.items() if items not in unwanted}


def selected(baskets, min_count=1, target="all", min_length=1, max_length=None, require_item=(), top_k=None):
    kept = [
        (items, count)
        for items, count in condensed(frequent(baskets, min_count or 1), target).items()
        if min_length <= len(items) <= (max_length or len(items)) and set(require_item) <= set(items)
    ]
    return dict(sorted(kept, key=lambda row: (-row[1], len(row[0]), row[0]))[:top_k])


def random_baskets(seed):
    """Baskets of one of several shapes, with a threshold that leaves a fair number of itemsets."""
    rng = random.Random(seed)
    shape = ["dense", "sparse", "skewed", "patterns"][seed % 4]
    if shape == "dense":
        shares = [rng.choice([0.3, 0.6, 0.9, 1.0]) for _ in range(rng.randint(3, 10))]
        baskets = [[i for i, share in enumerate(shares) if rng.random() < share] for _ in range(rng.randint(5, 1500))]
        min_count = rng.randint(1, len(baskets) // 4 + 1)
    elif shape == "sparse":
        baskets = [rng.choices(range(150), k=rng.randint(1, 7)) for _ in range(rng.randint(50, 2500))]
        min_count = rng.randint(1, 3)
    elif shape == "skewed":
        weights = [1 / rank for rank in range(1, 300)]
        baskets = [rng.choices(range(299), weights, k=rng.randint(1, 8)) for _ in range(rng.randint(50, 2000))]
        min_count = rng.randint(2, 6)
    else:
        patterns = [rng.sample(range(120), rng.randint(2, 4)) for _ in range(60)]
        baskets = [
            [item for pattern in rng.sample(patterns, 2) for item in pattern if rng.random() < 0.9]
            for _ in range(rng.randint(50, 1500))
        ]
        min_count = rng.randint(2, 8)
    return [[f"i{item}" for item in basket] for basket in baskets if basket], min_count


def parts_of(items):
    """Every non-empty proper subset."""
    return [part for length in range(1, len(items)) for part in combinations(items, length)]


def rules(
    baskets,
    min_count,
    min_confidence,
    max_length=None,
    min_lift=0,
    max_consequent_length=1,
    antecedent=(),
    consequent=(),
    prune_redundant=False,
):
    """Maps (antecedent, consequent) to the counts of both, of the antecedent and of the consequent."""
    counts = frequent(baskets, min_count, 1, max_length)
    every = {}
    for items, both in counts.items():
        for right in parts_of(items):
            if len(right) <= (max_consequent_length or len(items)):
                left = tuple(item for item in items if item not in right)
                every[left, right] = both, counts[left], counts[right]

    def confidence(left, right):
        return Fraction(*every[left, right][:2])

    return {
        (left, right): numbers
        for (left, right), numbers in every.items()
        if confidence(left, right) >= Fraction(str(min_confidence))
        and confidence(left, right) * len(baskets) / counts[right] >= Fraction(str(min_lift))
        and set(left) <= set(antecedent or left)
        and set(right) <= set(consequent or right)
        and not (prune_redundant and any(confidence(p, right) >= confidence(left, right) for p in parts_of(left)))
    }


def recommendations(found_rules, baskets, basket, top_n):
    """The best (item, antecedent) pairs for one basket, from the result of `rules`."""
    fired = sorted(
        (-Fraction(both, left_count), -Fraction(both * baskets, left_count * right_count), right, len(left), left)
        for (left, right), (both, left_count, right_count) in found_rules.items()
        if len(right) == 1 and set(left) <= set(basket) and right[0] not in basket
    )
    best = {}
    for _, _, (item,), _, left in fired:
        best.setdefault(item, left)
    return list(best.items())[:top_n]
