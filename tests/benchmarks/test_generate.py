import numpy as np
import pytest

from benchmarks.generate import bundles, clicks, dense, documents, quest, write_baskets
from tests.oracle import frequent


def baskets_of(generator, **options):
    return [basket for chunk in generator(**options) for basket in chunk.to_pylist()]


@pytest.mark.parametrize("generator", [quest, documents, clicks, bundles])
def test_a_seed_fixes_the_baskets(generator):
    first, again, other = (baskets_of(generator, baskets=200, items=500, seed=seed) for seed in (1, 1, 2))
    assert first == again != other
    assert len(first) == 200
    assert all(basket and basket == sorted(set(basket)) and basket[-1] < 500 for basket in first)


def test_quest_baskets_have_the_asked_length_and_hold_patterns():
    baskets = baskets_of(quest, baskets=3000, basket_length=6, patterns=50)
    assert np.mean([*map(len, baskets)]) == pytest.approx(6, rel=0.15)
    assert frequent(baskets, 30, 4, 4)


def test_documents_are_long_with_a_few_common_words_and_many_rare():
    counts = np.unique(np.concatenate(baskets_of(documents, baskets=1000)), return_counts=True)[1]
    assert counts.sum() / 1000 == pytest.approx(160, rel=0.1)
    assert counts.max() > 950
    assert np.median(counts) == 1


def test_a_dense_table_has_one_value_in_each_column_and_repeats_rows():
    baskets = baskets_of(dense, baskets=500, columns=12, values=3)
    assert all([item // 3 for item in basket] == list(range(12)) for basket in baskets)
    assert 40 < len(set(map(tuple, baskets))) < 300


def test_writes_one_basket_a_line(tmp_path):
    write_baskets(quest(baskets=20), tmp_path / "q.dat")
    lines = (tmp_path / "q.dat").read_text().splitlines()
    assert [[*map(int, line.split())] for line in lines] == baskets_of(quest, baskets=20)


def test_clicks_are_skewed_in_length_and_popularity_and_keep_to_sections():
    visits = baskets_of(clicks, baskets=3000, items=10_000, sections=50)
    lengths = [*map(len, visits)]
    assert max(lengths) > 10 * np.median(lengths)
    counts = np.unique(np.concatenate(visits), return_counts=True)[1]
    assert counts.max() > 100 * np.median(counts)
    assert sum(len({page % 50 for page in visit}) for visit in visits) < 0.4 * sum(lengths)


def test_bundles_make_baskets_of_thousands_of_items():
    baskets = baskets_of(bundles, baskets=20, items=100_000, bundle_length=8, mean_bundles=400)
    assert len(baskets) == 20
    assert all(2000 < len(basket) < 4000 for basket in baskets)
