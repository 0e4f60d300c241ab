"""Seeded baskets in segments of very different sizes, and their right answers."""

import csv
import random

from tests import oracle
from tests.running import rule_counts


def shops(seed):
    """Many have the same number of baskets, and so the same threshold."""
    rng = random.Random(seed)
    sizes = {"big": 400, "": 1, "007": 60, 'a "b",c': 25} | {
        f"s{number}": rng.choice([3, 8, 8, 20]) for number in range(12)
    }
    found = {}
    for shop, size in sizes.items():
        patterns = [rng.sample("abcdefghij", rng.randint(1, 4)) for _ in range(4)]
        found[shop] = [sorted({*rng.choice(patterns), rng.choice("abcdefghijkl")}) for _ in range(size)]
    return found


def write_lines(path, by_shop):
    """Orders have the same numbers in every shop, and their lines are shuffled."""
    rows = [(shop, order, item) for shop, own in by_shop.items() for order, basket in enumerate(own) for item in basket]
    random.Random(0).shuffle(rows)
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([("shop", "order", "item"), *rows])
    return path


def tenth_of(baskets):
    return -(-len(baskets) // 10)


def itemsets_by_shop(by_shop, **options):
    """At a support of 10%, unless the top k are asked for."""
    return {
        (shop, items): count
        for shop, own in by_shop.items()
        for items, count in oracle.selected(own, 1 if "top_k" in options else tenth_of(own), **options).items()
    }


def rules_by_shop(by_shop, confidence, **options):
    return {
        (shop, *sides): counts
        for shop, own in by_shop.items()
        for sides, counts in oracle.rules(own, tenth_of(own), confidence, **options).items()
    }


def itemsets_of(rows):
    found = {(row["segment"], tuple(row["items"])): row["count"] for row in rows}
    assert len(found) == len(rows), "a row is repeated"
    return found


def rules_of(rows):
    return rule_counts(rows, "segment")
