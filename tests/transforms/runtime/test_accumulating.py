"""Every step that flushes before its bundle ends gives the same result when it does."""

import apache_beam as beam
import pytest

from tests import oracle
from tests.running import as_counts, collect, write_baskets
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
