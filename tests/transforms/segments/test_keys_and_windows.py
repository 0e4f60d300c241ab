"""The transforms in a user's own pipeline: for each key, in each window, on streams, and to and from a folder."""

from collections import defaultdict
from functools import partial
from importlib import resources
from typing import NamedTuple

import apache_beam as beam
import pytest
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.test_stream import TestStream as Stream
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import trigger
from apache_beam.transforms.window import FixedWindows, Sessions, SlidingWindows, TimestampedValue

from pipelines import load, mine
from tests import oracle
from tests.running import ROOT, collect, python, rule_counts
from tests.segmented import itemsets_by_shop, itemsets_of, rules_by_shop, rules_of, shops, write_lines
from transforms import (
    Apriori,
    AssociationRules,
    MREclat,
    ReadBaskets,
    ReadRules,
    Recommend,
    SaveResult,
    ToBaskets,
    UserError,
)

BASKETS = shops(0)["big"][:90]


def with_window(element, window=beam.DoFn.WindowParam):
    return int(window.start), element


def stamped(pipeline, timed):
    return pipeline | beam.Create(timed) | beam.MapTuple(lambda at, value: TimestampedValue(value, at))


def counts_by_window(rows):
    found = defaultdict(dict)
    for start, row in rows:
        assert found[start].setdefault(tuple(row.items), row) is row, "a row is repeated"
    return {start: {items: row.count for items, row in own.items()} for start, own in found.items()}


def pairs_of(by_shop):
    return [(shop, basket) for shop, own in by_shop.items() for basket in own]


@pytest.mark.parametrize(("miner", "memory"), [(MREclat, None), (MREclat, "64K"), (Apriori, None)])
def test_per_key_equals_brute_force_and_keeps_its_keys(miner, memory):
    keys = [1, "1", (1, "x"), None, b"\0", "a\0b", 2.5]
    by_shop = dict(zip(keys, shops(1).values(), strict=False))
    mined = miner.PerKey(min_support=0.1, max_length=3, memory=memory)
    found = collect(lambda p: p | beam.Create(pairs_of(by_shop)) | mined)
    assert {(key, tuple(row.items)): row.count for key, row in found} == itemsets_by_shop(by_shop, max_length=3)
    assert all(row.support == row.count / len(by_shop[key]) for key, row in found)


class Cart(NamedTuple):
    shop: str
    items: list[str]


def test_rules_per_key_from_rows_with_a_schema_to_a_folder(tmp_path):
    by_shop = shops(2)
    with beam.Pipeline("FnApiRunner") as pipeline:
        itemsets = pipeline | beam.Create([Cart(*pair) for pair in pairs_of(by_shop)]) | MREclat.PerKey(min_support=0.1)
        rules = itemsets | AssociationRules.PerKey(min_confidence=0.6, measure="phi")
        {"itemsets": itemsets, "rules": rules} | SaveResult(tmp_path / "out")
    result = load(tmp_path / "out")
    assert itemsets_of(result.to_arrow("itemsets").to_pylist()) == itemsets_by_shop(by_shop)
    assert rules_of(result.to_arrow("rules").to_pylist()) == rules_by_shop(by_shop, 0.6)
    assert "phi" in result.rules
    assert dict(result.segments[["segment", "baskets"]].values) == {shop: len(own) for shop, own in by_shop.items()}


def test_a_saved_result_serves_the_commands(command, tmp_path):
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | beam.Create(BASKETS) | MREclat(min_count=9) | SaveResult(tmp_path / "out", output_format="csv")
    expected = mine(BASKETS, min_count=9, min_confidence=0.6)
    assert load("out").itemsets.equals(expected.itemsets)
    command("rules --input out --min_confidence 0.6 --output rules")
    assert load("rules").rules.equals(expected.rules)
    command("report --input out --output report.html")
    with pytest.raises(UserError, match="overwrite"):
        beam.Pipeline("FnApiRunner") | beam.Create(BASKETS) | MREclat(min_count=9) | SaveResult(tmp_path / "out")


def test_blocks_with_segments_go_to_per_key_and_never_to_a_plain_miner(tmp_path):
    path = write_lines(tmp_path / "in.csv", by_shop := shops(3))
    read = partial(ReadBaskets, path, basket_column="order", item_column="item", segment_column="shop")
    found = collect(lambda p: p | read() | MREclat.PerKey(min_support=0.1))
    assert {(key, tuple(row.items)): row.count for key, row in found} == itemsets_by_shop(by_shop)
    with pytest.raises(UserError, match="PerKey"):
        collect(lambda p: p | read() | MREclat(min_support=0.1))


@pytest.mark.parametrize(
    ("windows", "spans"),
    [
        (FixedWindows(40), {0: (0, 40), 40: (40, 80), 80: (80, 90)}),
        (SlidingWindows(60, 30), {-30: (0, 30), 0: (0, 60), 30: (30, 90), 60: (60, 90)}),
    ],
)
def test_each_window_has_its_own_itemsets_and_rules(windows, spans):
    def itemsets(pipeline):
        return stamped(pipeline, enumerate(BASKETS)) | beam.WindowInto(windows) | MREclat(min_count=4)

    found = collect(lambda p: itemsets(p) | beam.Map(with_window))
    assert counts_by_window(found) == {at: oracle.frequent(BASKETS[slice(*span)], 4) for at, span in spans.items()}
    rules = collect(lambda p: itemsets(p) | AssociationRules(min_confidence=0.7) | beam.Map(with_window))
    for at, span in spans.items():
        assert rule_counts(row for start, row in rules if start == at) == oracle.rules(BASKETS[slice(*span)], 4, 0.7)


def test_each_key_has_sessions_of_its_own():
    timed = [(at + 100 * (at >= 50), ("north", basket)) for at, basket in enumerate(BASKETS)]
    timed += [(at * 9, ("south", basket)) for at, basket in enumerate(BASKETS[:20])]
    mined = beam.WindowInto(Sessions(10)) | Apriori.PerKey(min_count=4)
    found = collect(lambda p: stamped(p, timed) | mined | beam.Map(with_window))
    assert counts_by_window(((start, shop), row) for start, (shop, row) in found) == {
        (0, "north"): oracle.frequent(BASKETS[:50], 4),
        (150, "north"): oracle.frequent(BASKETS[50:], 4),
        (0, "south"): oracle.frequent(BASKETS[:20], 4),
    }


def test_clicks_become_a_basket_for_each_session_of_each_user():
    clicks = [(0, "ann", "a"), (5, "ann", "b"), (3, "bob", "a"), (12, "bob", "B"), (40, "ann", "c"), (45, "ann ", "a")]
    timed = [(at, {"User": user, "page": page}) for at, user, page in clicks]
    to_baskets = ToBaskets(basket_column="user", item_column="page", ignore_case=True)
    found = collect(lambda p: stamped(p, timed) | beam.WindowInto(Sessions(10)) | to_baskets | beam.FlatMap(list))
    assert sorted(map(sorted, found)) == [["a", "b"], ["a", "b"], ["a", "c"]]


def test_order_lines_in_windows_are_mined_for_each_shop():
    timed = [(at, {"shop": at % 2, "order": at // 2, "item": item}) for at, own in enumerate(BASKETS) for item in own]
    steps = ToBaskets(basket_column="order", item_column="item", segment_column="shop") | MREclat.PerKey(min_count=3)
    found = collect(lambda p: stamped(p, timed) | beam.WindowInto(FixedWindows(50)) | steps | beam.Map(with_window))
    assert counts_by_window(((start, shop), row) for start, (shop, row) in found) == {
        (start, str(shop)): oracle.frequent(BASKETS[start + shop : start + 50 : 2], 3)
        for start in (0, 50)
        for shop in (0, 1)
    }


def streaming():
    return beam.Pipeline("BundleBasedDirectRunner", PipelineOptions(["--streaming"]))


def timed_from(start, stop):
    return [TimestampedValue(BASKETS[at], at) for at in range(start, stop)]


def test_a_stream_counts_data_out_of_order_and_drops_what_comes_after_its_window():
    stream = Stream().add_elements(timed_from(20, 50)).advance_watermark_to(25).add_elements(timed_from(0, 20))
    stream = stream.advance_watermark_to(45).add_elements([TimestampedValue(["late"], 3)] * 9)
    stream = stream.add_elements(timed_from(50, 80)).advance_watermark_to_infinity()
    expected = [(at, *row) for at in (0, 40) for row in oracle.frequent(BASKETS[at : at + 40], 5).items()]
    with streaming() as pipeline:
        rows = pipeline | stream | beam.WindowInto(FixedWindows(40)) | MREclat(min_count=5) | beam.Map(with_window)
        assert_that(rows | beam.MapTuple(lambda at, row: (at, tuple(row.items), row.count)), equal_to(expected))


def test_a_stream_of_carts_is_served_from_saved_rules(tmp_path):
    (result := mine(BASKETS, min_count=9, min_confidence=0.5)).save(tmp_path / "out")
    carts = {"first": ["a"], "second": ["b", "c"], "third": ["unknown"]}
    expected = [
        (10 * [*carts].index(row.basket), row.basket, row.item) for row in result.recommend(carts, 2).itertuples()
    ]
    stream = Stream().add_elements([TimestampedValue(cart, 10 * at) for at, cart in enumerate(carts.items())])
    with streaming() as pipeline:
        rules = pipeline | ReadRules(tmp_path / "out")
        rows = pipeline | stream.advance_watermark_to_infinity() | Recommend(rules, top_n=2)
        timed = rows | beam.Map(lambda row, at=beam.DoFn.TimestampParam: (int(at), row.basket, row.item))
        assert_that(timed, equal_to(expected))
    assert len(expected) > 1


EARLY = {"trigger": trigger.AfterWatermark(early=trigger.AfterCount(5)), "accumulation_mode": 1}


@pytest.mark.parametrize(
    "transform",
    [MREclat(min_count=1), MREclat.PerKey(min_count=1), AssociationRules(min_confidence=1), ToBaskets(layout="onehot")],
)
@pytest.mark.parametrize(
    ("windows", "message"), [(EARLY, "fire once"), ({"allowed_lateness": 60}, "fire once"), (None, "WindowInto")]
)
def test_a_window_that_fires_again_or_never_is_refused_when_the_graph_is_built(transform, windows, message):
    stream = streaming() | Stream().add_elements([("key", ["a"])])
    with pytest.raises(UserError, match=message):
        (stream if windows is None else stream | beam.WindowInto(FixedWindows(10), **windows)) | transform


def test_the_yaml_example_runs(tmp_path):
    providers = resources.files("transforms") / "providers.yaml"
    variables = f'{{"providers": "{providers}", "output": "{tmp_path / "out"}"}}'
    flags = (
        "--yaml_pipeline_file",
        ROOT / "examples/pipeline.yaml",
        "--jinja_variables",
        variables,
        "--runner=FnApiRunner",
    )
    done = python("-m", "apache_beam.yaml.main", *flags)
    assert done.returncode == 0, done.stderr
    baskets = [["tea", "jam"], ["tea", "jam", "bread"], ["tea"]]
    assert rule_counts(load(tmp_path / "out").to_arrow("rules").to_pylist()) == oracle.rules(baskets, 2, 0.6)
