import random
from collections import defaultdict

import apache_beam as beam
import numpy as np
import pytest

from tests import oracle
from tests.running import collect
from transforms import AssociationRules, MREclat, Recommend
from transforms.kernels.arrays import Lists
from transforms.kernels.rule_trie import lexical_order


def recommend(baskets, carts, min_count, top_n, **options):
    def build(pipeline):
        itemsets = pipeline | "Baskets" >> beam.Create(baskets) | MREclat(min_count=min_count, max_length=4)
        return pipeline | "Carts" >> beam.Create(carts) | Recommend(itemsets | AssociationRules(**options), top_n=top_n)

    return collect(build)


@pytest.mark.parametrize("seed", range(8))
def test_equals_trying_every_rule(seed):
    rng = random.Random(seed)
    baskets, min_count = oracle.random_baskets(seed)
    baskets, min_count = baskets[:150], max(2, min_count // 10)
    carts = {f"cart {n}": [*rng.choice(baskets)[1:], *rng.choice(baskets)[:2], "new"] * 2 for n in range(60)}
    top_n, options = rng.choice([1, 3, 1000]), {"min_confidence": 0.1, "max_consequent_length": rng.choice([1, 2])}

    found = defaultdict(list)
    for row in sorted(recommend(baskets, list(carts.items()), min_count, top_n, **options)):
        found[row.basket].append((row.item, tuple(row.antecedent)))
        assert row.rank == len(found[row.basket])
    rules = oracle.rules(baskets, min_count, max_length=4, **options)
    wanted = {key: oracle.recommendations(rules, len(baskets), cart, top_n) for key, cart in carts.items()}
    assert found == {key: best for key, best in wanted.items() if best}
    assert found


def test_a_basket_with_no_key_is_labelled_with_its_items():
    (row,) = recommend(oracle.SHOP, [["pizza", "chicken"], []], 2, 5, min_confidence=0.5)
    assert row == ('["chicken", "pizza"]', 1, "coke", 2 / 3, 1.0, ["chicken"])


def test_no_rules_recommend_nothing():
    assert recommend(oracle.SHOP, [["beer"]], 2, 5, min_confidence=1) == []


@pytest.mark.parametrize("largest", [1, 300, 2**31 - 2])
def test_lists_are_ordered_across_several_sort_keys(largest):
    rng = random.Random(largest)
    lists = [[0] * rng.choice([0, 70]) + rng.choices([0, 1, largest], k=rng.randint(0, 6)) for _ in range(500)]
    coded = Lists.of(np.array([*map(len, lists)]), np.array([value for values in lists for value in values]))
    assert lexical_order(coded).tolist() == sorted(range(500), key=lists.__getitem__)
