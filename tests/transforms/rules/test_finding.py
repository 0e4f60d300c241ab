import math
import random
from fractions import Fraction

import apache_beam as beam
import pytest
from apache_beam.typehints.schemas import named_fields_from_element_type
from scipy.stats import fisher_exact

from tests import oracle
from tests.running import collect, rule_counts
from transforms import AssociationRules, Itemset, MREclat, UserError
from transforms.rules.measures import EXTRA_MEASURES


def rules_of(counts, baskets, workers=2, **options):
    rows = [Itemset(list(items), count, count / baskets) for items, count in counts.items()]
    return collect(lambda p: p | beam.Create(rows) | AssociationRules(**options), workers)


def small_baskets(seed):
    rng = random.Random(seed)
    shares = [rng.choice([0.2, 0.5, 0.8, 0.95, 1]) for _ in range(7)]
    return [[item for item, share in zip("gfedcba", shares, strict=True) if rng.random() < share] for _ in range(40)]


@pytest.mark.parametrize("seed", range(40))
def test_equals_brute_force(seed):
    rng, baskets = random.Random(seed), small_baskets(seed)
    options = {
        "min_confidence": rng.choice([0, 0.3, 0.5, 0.8, 1]),
        "min_lift": rng.choice([0, 0, 1, 1.25]),
        "max_consequent_length": rng.choice([0, 0, 1, 2, 3]),
        "antecedent": rng.choice([(), (), rng.sample("abcdefg", 4)]),
        "consequent": rng.choice([(), (), rng.sample("abcdefg", 3)]),
        "prune_redundant": rng.random() < 0.4,
    }
    rows = rules_of(oracle.frequent(baskets, 2), len(baskets), rng.choice([1, 2, 5]), **options)
    assert rule_counts(rows) == oracle.rules(baskets, 2, **options)


def test_follows_mreclat_and_its_rows_have_a_schema():
    def build(pipeline):
        itemsets = pipeline | beam.Create(oracle.SHOP) | MREclat(min_count=2)
        rules = itemsets | AssociationRules(min_confidence=0.5, measure="phi", max_p_value=1)
        assert [name for name, _ in named_fields_from_element_type(rules.element_type)] == [
            *("antecedent", "consequent", "count", "antecedent_count", "consequent_count"),
            *("support", "confidence", "lift", "leverage", "conviction", "phi", "p_value"),
        ]
        return rules | beam.Reshuffle()

    assert rule_counts(collect(build)) == oracle.rules(oracle.SHOP, 2, 0.5)


def divided(numerator, denominator):
    return float(numerator / denominator) if denominator else math.inf if numerator else math.nan


def exact_measures(both, left, right, baskets):
    xy, x, y = (Fraction(count, baskets) for count in (both, left, right))
    table = [[both, left - both], [right - both, baskets - left - right + both]]
    expected = [[row * column * baskets for column in (y, 1 - y)] for row in (x, 1 - x)]
    cells = [(table[i][j], expected[i][j]) for i in (0, 1) for j in (0, 1)]
    return {
        "support": xy,
        "confidence": xy / x,
        "lift": xy / (x * y),
        "leverage": xy - x * y,
        "conviction": math.inf if xy == x else (1 - y) / (1 - xy / x),
        "jaccard": xy / (x + y - xy),
        "cosine": xy / math.sqrt(x * y),
        "kulczynski": (xy / x + xy / y) / 2,
        "imbalance": abs(x - y) / (x + y - xy),
        "certainty": divided(xy / x - y, 1 - y),
        "zhang": divided(xy - x * y, max(xy * (1 - x), x * (y - xy))),
        "phi": divided(xy - x * y, math.sqrt(x * y * (1 - x) * (1 - y))),
        "odds_ratio": divided(Fraction(table[0][0] * table[1][1]), table[0][1] * table[1][0]),
        "chi_squared": sum(divided((seen - mean) ** 2, mean) for seen, mean in cells),
        "p_value": fisher_exact(table, alternative="greater").pvalue,
    }


def assert_measures_are_exact(rows, baskets, p_value_tolerance=1e-9):
    assert rows
    for row in rows:
        for name, value in exact_measures(row.count, row.antecedent_count, row.consequent_count, baskets).items():
            tolerance = p_value_tolerance if name == "p_value" else 1e-12
            assert getattr(row, name) == pytest.approx(float(value), rel=tolerance, abs=0, nan_ok=True), name


@pytest.mark.parametrize("seed", range(3))
def test_every_measure_equals_exact_arithmetic(seed):
    baskets = small_baskets(seed)
    options = {"min_confidence": 0, "max_consequent_length": 0, "measure": list(EXTRA_MEASURES)}
    assert_measures_are_exact(rules_of(oracle.frequent(baskets, 2, 1, 3), len(baskets), **options), len(baskets))


def test_thresholds_are_inclusive():
    counts = {("a",): 100, ("b",): 55, ("a", "b"): 55}
    assert len(rules_of(counts, 180, min_confidence=0.55, min_lift=1.8)) == 2
    assert len(rules_of(counts, 180, min_confidence=0.5500000000000002)) == 1
    assert len(rules_of(counts, 180, min_confidence=0, min_lift=1.8000000000000003)) == 0
    one_in_twenty = {("a",): 3, ("b",): 3, ("a", "b"): 3}
    assert len(rules_of(one_in_twenty, 6, min_confidence=0, max_p_value=0.05)) == 2
    assert len(rules_of(one_in_twenty, 6, min_confidence=0, max_p_value=0.0499999)) == 0


def test_counts_of_a_billion_baskets_do_not_overflow():
    billion = 10**9
    counts = {("a",): billion // 2, ("b",): billion // 5, ("a", "b"): billion // 10 + 1}
    assert len(rules_of(counts, billion, min_confidence="0.200000002", min_lift="1.00000001")) == 2
    assert len(rules_of(counts, billion, min_confidence="0.200000002000001")) == 1
    assert len(rules_of(counts, billion, min_confidence=0, min_lift="1.000000010000001")) == 0
    rows = rules_of(counts, billion, min_confidence=0, measure=list(EXTRA_MEASURES))
    assert_measures_are_exact(rows, billion, p_value_tolerance=1e-5)


@pytest.mark.parametrize(("extra", "kept"), [(0, False), (1, True)])
def test_redundancy_is_exact_where_products_pass_64_bits(extra, kept):
    unit = 10**12
    counts = {"a": 8, "b": 16, "c": 9, "ab": 4, "ac": 4, "bc": 2, "abc": 2}
    counts = {tuple(items): count * unit for items, count in counts.items()}
    counts["a", "b"] -= extra
    rows = rules_of(counts, 20 * unit, min_confidence=0, consequent="c", prune_redundant=True)
    assert ((("a", "b"), ("c",)) in rule_counts(rows)) == kept


@pytest.mark.parametrize("missing", [("a",), ("a", "b"), ("b", "c")])
def test_a_missing_subset_is_named(missing):
    counts = oracle.frequent([list("abc")], 1)
    del counts[missing]
    with pytest.raises(UserError, match="that of {" + ", ".join(f'"{item}"' for item in missing) + "} is missing"):
        rules_of(counts, 1, min_confidence=0.5)


@pytest.mark.parametrize("row", [["a"], {"items": "ab", "count": 1, "support": 1.0}, {"items": ["a"], "count": 1}])
def test_refuses_what_is_no_itemset(row):
    with pytest.raises(UserError, match="Each row must have items"):
        collect(lambda p: p | beam.Create([row]) | AssociationRules(min_confidence=0.5))


def test_no_itemsets_give_no_rules():
    assert rules_of({}, 1, min_confidence=0.5, max_consequent_length=0) == []


@pytest.mark.parametrize("options", [{}, {"max_consequent_length": 0}, {"min_lift": 1}, {"prune_redundant": True}])
def test_the_limit_is_on_the_rules_that_pass(options):
    baskets = small_baskets(1)
    counts, total = oracle.frequent(baskets, 2), len(oracle.rules(baskets, 2, 0.5, **options))
    assert len(rules_of(counts, 40, min_confidence=0.5, max_results=total, **options)) == total
    with pytest.raises(UserError, match=f"more than {total - 1:,} rules"):
        rules_of(counts, 40, min_confidence=0.5, max_results=total - 1, **options)
