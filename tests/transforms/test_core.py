"""The core, the Beam graph and brute force agree."""

import random

import pytest

from tests import oracle
from tests.running import as_counts, itemsets_in, rule_counts, summary_of, table_in, write_baskets
from tests.transforms.selection.test_selection import random_selection
from transforms import Block, UserError, core
from transforms.options import Selection, Threshold
from transforms.query import Query
from transforms.rules.options import RuleOptions


def by_core(baskets, options):
    blocks = [Block.of(baskets[::2]), Block.of(baskets[1::2])]
    result = core.mine(blocks, Query(*(kind.among(options) for kind in (Threshold, Selection, RuleOptions))))
    itemsets, rules = ([row for batch in batches for row in batch] for batches in (result.itemsets, result.rules))
    return as_counts(itemsets), rule_counts(rules), result.summary


@pytest.mark.parametrize("seed", range(200, 296))
def test_equals_brute_force(seed):
    baskets, options = random_selection(seed)
    itemsets, _, summary = by_core(baskets, options)
    assert itemsets == oracle.selected(baskets, **options)
    assert summary["itemsets"] == len(itemsets)


@pytest.mark.parametrize("seed", range(300, 316))
def test_equals_the_graph_with_rules(seed, command, tmp_path):
    baskets, options = random_selection(seed)
    rng, baskets = random.Random(seed), baskets[-200:]
    of_rules = {
        "min_confidence": rng.choice([0.3, 0.8]),
        "max_consequent_length": rng.choice([1, 1, 2]),
        "prune_redundant": rng.random() < 0.3,
        "min_lift": rng.choice([0, 1.1]),
    }
    options |= {"min_count": 12 if seed % 4 == 0 else 2, "max_length": options["max_length"] or 4}
    itemsets, rules, summary = by_core(baskets, options | of_rules)
    every_rule = oracle.rules(baskets, options["min_count"], max_length=options["max_length"], **of_rules)
    assert rules == {sides: n for sides, n in every_rule.items() if {*options["require_item"]} <= {*sum(sides, ())}}
    assert itemsets == oracle.selected(baskets, **options)

    write_baskets(tmp_path / "in.dat", baskets)
    given = {name: " ".join(value) if name == "require_item" else value for name, value in (options | of_rules).items()}
    command("mreclat --input in.dat --output out " + " ".join(f"--{name} {it}" for name, it in given.items() if it))
    assert (itemsets, rules) == (itemsets_in(tmp_path / "out"), rule_counts(table_in(tmp_path / "out", "rules")))
    saved = summary_of(tmp_path / "out")
    for key in ("baskets", "min_count", "itemsets", "itemsets_by_length", "rules", "best_confidence"):
        assert summary[key] == saved[key], key


@pytest.mark.parametrize("baskets", [[], [[]], [["a"], ["b"]]])
@pytest.mark.parametrize("options", [{}, {"top_k": 3}, {"target": "closed"}, {"target": "generators", "top_k": 3}])
def test_baskets_with_no_pair(baskets, options):
    itemsets, rules, _ = by_core(baskets, {"min_count": 1, "min_confidence": 0, **options})
    assert (itemsets, rules) == (oracle.selected(baskets, **options), {})


def test_a_top_k_past_the_limit_is_every_itemset_or_refused():
    assert by_core(oracle.SHOP, {"top_k": 10**9})[0] == oracle.frequent(oracle.SHOP, 1)
    for count_only in (False, True):
        with pytest.raises(UserError, match="max_results"):
            by_core([[*map(str, range(70))]], {"top_k": 10**9, "count_only": count_only})


def test_counting_rules_lists_no_more_itemsets_than_the_limit():
    with pytest.raises(UserError, match="max_results"):
        by_core([[*map(str, range(70))]], {"min_count": 1, "count_only": True, "min_confidence": 0.5})


@pytest.mark.parametrize(("count", "baskets"), [(5, 6), (10, 9835), (3, 49_613), (7, 100), (1, 3), (10**9, 3 * 10**9)])
def test_a_support_given_back_keeps_its_count(count, baskets):
    assert Threshold(min_support=count / baskets).count_among(baskets) == count
    assert Threshold(min_support=repr(count / baskets), min_count=1).count_among(baskets) == count
    assert Threshold(min_support=count / baskets, min_count=count + 1).count_among(baskets) == count + 1


@pytest.mark.parametrize("option", ["antecedent", "consequent"])
def test_an_unknown_item_is_named_with_the_nearest(option, caplog):
    by_core(oracle.SHOP, {"min_count": 2, "min_confidence": 0.5, option: ["Beeer", "coke"]})
    assert caplog.messages == [f'--{option} "Beeer" is not among the frequent items. The nearest item is "beer".']
