"""A `min_length` that few baskets reach."""

import random
from itertools import combinations, islice

import pytest

from tests import oracle
from tests.running import itemsets_in, write_baskets


@pytest.mark.parametrize("target", ["all", "closed", "maximal", "generators"])
@pytest.mark.parametrize(("items", "size", "top_k"), [(13, 300, None), (13, 300, 9), (150, 400, None), (150, 400, 40)])
def test_equals_brute_force(items, size, top_k, target, command, tmp_path):
    rng = random.Random(items)
    names, weights = [*map(str, range(items))], [1 / rank for rank in range(1, items + 1)]
    baskets = [sorted({*rng.choices(names, weights, k=rng.choice([2, 3, 5, 11]))}) for _ in range(size)]
    write_baskets(tmp_path / "in.dat", baskets)
    top, shortest = f"--top_k {top_k}" if top_k else "", 5 if target == "generators" else 6
    command(f"mreclat --input in.dat --min_count 1 --min_length {shortest} --target {target} {top} --output out")
    wanted = oracle.selected(baskets, target=target, min_length=shortest, top_k=top_k)
    assert wanted
    assert itemsets_in(tmp_path / "out") == wanted


def test_the_top_k_among_thousands_of_vast_families_that_tie(command, tmp_path):
    rng = random.Random(1)
    baskets = [sorted(map(str, rng.sample(range(3000), 60))) for _ in range(1000)]
    write_baskets(tmp_path / "in.dat", baskets)
    command("mreclat --input in.dat --top_k 40 --min_length 31 --output out")
    firsts = sorted(items for basket in baskets for items in islice(combinations(basket, 31), 40))
    assert itemsets_in(tmp_path / "out") == dict.fromkeys(firsts[:40], 1)
