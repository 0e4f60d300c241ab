"""Every step that flushes before its bundle ends gives the same result when it does."""

import apache_beam as beam
import pytest

from tests import oracle
from tests.running import as_counts, collect, write_baskets
from tests.segmented import itemsets_by_shop, itemsets_of, shops
from transforms import Apriori, MREclat, ReadBaskets


@pytest.mark.parametrize(
    ("limit", "miner"),
    [
        ("counting.item_counts._MOST_CELLS_HELD", MREclat),
        ("counting.item_counts._MOST_NAMES_HELD", MREclat),
        ("counting.item_counts._NAMES_PER_PART", MREclat),
        ("counting.ranking._ENOUGH_CELLS", MREclat),
        ("counting.blocks._CELLS_PER_BLOCK", MREclat),
        ("counting.pair_counts._MOST_BASKETS_TABLED", MREclat),
        ("levelwise.levels._MOST_BASKETS_HELD", Apriori),
        ("levelwise.levels._COUNTS_PER_PART", Apriori),
        ("rules.subsets._ITEMSETS_PER_PART", MREclat),
    ],
)
def test_a_flush_limit_that_is_reached(limit, miner, tmp_path, monkeypatch):
    for name in (limit, "counting.ranking._ENOUGH_BASKETS", "apriori._ENOUGH_CELLS"):
        monkeypatch.setattr(f"transforms.{name}", 40)
    baskets, min_count = oracle.random_baskets(3)
    options = {"min_count": min_count, "max_length": 4, "target": "generators" if "subsets" in limit else "all"}
    read = ReadBaskets(write_baskets(tmp_path / "in.dat", baskets), block_bytes=1500)

    def build(pipeline):
        blocks = pipeline | read
        return (blocks | "Single" >> beam.FlatMap(iter) if "blocks" in limit else blocks) | miner(**options)

    assert as_counts(collect(build)) == oracle.selected(baskets, **options)


@pytest.mark.parametrize("limit", ["segments.sizes.CELLS_PER_RUN", "segments.packs._ROWS_PER_BATCH"])
def test_a_flush_limit_that_keyed_baskets_reach(limit, monkeypatch):
    monkeypatch.setattr("transforms.counting.blocks._CELLS_PER_BLOCK", 40)
    monkeypatch.setattr(f"transforms.{limit}", 3)
    by_shop = shops(1)
    pairs = [(shop, basket) for shop, own in by_shop.items() for basket in own]
    found = collect(lambda p: p | beam.Create(pairs) | MREclat.PerKey(min_support=0.1))
    assert itemsets_of([{"segment": shop, **row._asdict()} for shop, row in found]) == itemsets_by_shop(by_shop)


def test_the_nearest_item_outlasts_a_flush_of_the_names(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("transforms.io.misreads.advice._MOST_NAMES_HELD", 40)
    path = write_baskets(tmp_path / "in.dat", [["POST"], *([f"i{item}"] for item in range(1000)), ["tea"]])
    read = ReadBaskets(path, exclude_item=["tea", "POSTAGE"], block_bytes=500)
    collect(lambda p: (p | read.with_summaries())[0], workers=1)
    assert [message for message in caplog.messages if "exclude" in message] == [
        '--exclude_item "POSTAGE" is in no basket. The nearest item is "POST".'
    ]
