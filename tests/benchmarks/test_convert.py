from collections import Counter

import pytest

from benchmarks.convert import convert
from benchmarks.generate import dense, write_baskets
from benchmarks.reading import load


def pair_counts(baskets):
    """They do not depend on what the items are called."""
    return sorted(Counter((a, b) for basket in baskets.as_lists() for a in basket for b in basket).values())


@pytest.mark.parametrize(
    "form",
    ["baskets.dat.gz", "baskets.tsv", "baskets.jsonl", "long.csv", "long.parquet", "onehot.csv", "categorical.csv"],
)
def test_peers_read_the_same_baskets_from_every_form(tmp_path, form):
    write_baskets(dense(baskets=60, columns=6), plain := tmp_path / "rows.dat")
    convert(plain, other := tmp_path / f"rows.{form}")
    assert load(other, 0).size == 60
    assert pair_counts(load(other, 0)) == pair_counts(load(plain, 0))
