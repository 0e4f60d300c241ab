import math

import apache_beam as beam
import pytest

from tests import oracle
from tests.running import as_counts, collect
from transforms import CountItemsets, Itemset, MREclat, UserError


def counted(baskets, itemsets):
    return collect(lambda pipeline: pipeline | beam.Create(baskets) | CountItemsets(itemsets))


def test_every_listed_itemset_comes_back_with_its_items_cleaned_and_sorted():
    itemsets = [["coke", " beer", "coke"], {"pizza"}, ("beer", "caviar"), [7], Itemset(["beer", "coke"], 9, 0.9)]
    assert sorted(counted([*oracle.SHOP, ["7"], [7.0]], iter(itemsets))) == [
        (["7"], 2, 0.25),
        (["beer", "caviar"], 0, 0),
        (["beer", "coke"], 2, 0.25),
        (["beer", "coke"], 2, 0.25),
        (["pizza"], 1, 0.125),
    ]


def test_itemsets_mined_from_some_baskets_are_counted_in_others():
    baskets, min_count = oracle.random_baskets(3)
    earlier, later = baskets[::2], baskets[1::2]

    def build(pipeline):
        mined = pipeline | "Earlier" >> beam.Create(earlier) | MREclat(min_count=min_count)
        return pipeline | "Later" >> beam.Create(later) | CountItemsets(mined)

    every = oracle.frequent(later, 1)
    assert as_counts(collect(build)) == {items: every.get(items, 0) for items in oracle.frequent(earlier, min_count)}


@pytest.mark.parametrize(
    ("itemsets", "counts"),
    [([], {}), ([["coke", "beer"]], {("beer", "coke"): 2}), ([{"items": ["coke"], "count": 1}], {("coke",): 4})],
)
def test_a_pcollection_may_hold_lists_or_dicts_or_nothing(itemsets, counts):
    def build(pipeline):
        return pipeline | beam.Create(oracle.SHOP) | CountItemsets(pipeline | "Given" >> beam.Create(itemsets))

    assert as_counts(collect(build)) == counts


def test_no_itemsets_give_no_rows_and_no_baskets_give_no_support():
    assert counted(oracle.SHOP, []) == []
    ((items, count, support),) = counted([], [["beer"]])
    assert (items, count, math.isnan(support)) == (["beer"], 0, True)


@pytest.mark.parametrize("itemsets", ["beer", None, ["beer", "coke"], [None], [{"item": "beer"}]])
def test_what_is_no_list_of_itemsets_is_refused_at_once(itemsets):
    with pytest.raises(UserError, match="list"):
        CountItemsets(itemsets)


def test_an_empty_itemset_is_refused():
    with pytest.raises(Exception, match="at least one item"):
        counted(oracle.SHOP, [["beer"], [" "]])
