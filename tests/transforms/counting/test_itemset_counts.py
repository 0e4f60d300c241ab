import apache_beam as beam
import numpy as np
import pytest

from tests import oracle
from tests.running import collect
from transforms import text
from transforms.counting import itemset_counts
from transforms.counting.blocks import Block, BlockSource
from transforms.counting.itemset_counts import CountInBlocks, ItemsetQuery, count_in_blocks, counters_per_part
from transforms.kernels.arrays import Lists
from transforms.kernels.itemset_tree import ItemsetTree
from transforms.runtime import progress


class Unreadable(BlockSource):
    def coded_by(self, coder):
        raise AssertionError("The block was read.")


def query_with_border(baskets, itemsets):
    names = sorted({item for basket in baskets for item in basket})
    ranks = np.array([names.index(item) for items in itemsets for item in items])
    lists = Lists.of(np.array([len(items) for items in itemsets]), ranks)
    return ItemsetQuery(text.strings(names), ItemsetTree.of(lists, len(names), with_border=True), len(baskets))


def counted(blocks, queries, **options):
    def build(pipeline):
        query = pipeline | "Query" >> beam.Create(queries).with_output_types(ItemsetQuery)
        return pipeline | beam.Create(blocks).with_output_types(BlockSource) | CountInBlocks(query, **options)

    return collect(build)


@pytest.mark.parametrize(("seed", "part_size"), [(1, 1 << 18), (2, 1000), (4, 7)])
def test_shards_sum_to_exact_counts_and_to_the_highest_count_outside(seed, part_size, monkeypatch):
    monkeypatch.setattr(itemset_counts, "_MOST_COUNTERS_PER_PART", part_size)
    baskets, min_count = oracle.random_baskets(seed)
    every, given = oracle.frequent(baskets, 1), list(oracle.frequent(baskets[::2], min_count + 1))
    outside = [every[items] for items in every.keys() - set(given) if len(items) > 1]
    query = query_with_border(baskets, given)
    blocks, reports = [Block.of(baskets[start::5]) for start in range(5)], []

    with progress.listening(lambda *report: reports.append(report)):
        (in_beam,) = counted(blocks, [query], stage=progress.Stage("Verifying"), block_cells=500)

    for result in in_beam, count_in_blocks(blocks, query):
        assert result.counts.tolist() == [every[items] for items in given]
        assert result.item_counts.tolist() == [every[name,] for name in query.names.to_pylist()]
        assert (result.border_bound, result.baskets) == (max(outside, default=0), len(baskets))
    assert sum(done for _, done, _, _ in reports) == len(baskets)
    assert {(stage.name, total) for stage, _, total, _ in reports} == {("Verifying", len(baskets))}


def test_with_no_query_nothing_is_read_and_nothing_comes_out():
    assert counted([Unreadable()], []) == []


def test_with_no_baskets_every_count_is_zero():
    (result,) = counted([], [query_with_border([["a", "b"]], [["a", "b"]])])
    assert (result.counts.tolist(), result.border_bound, result.baskets) == ([0], 0, 0)


@pytest.mark.parametrize("workers", [1, 64, 1000])
def test_parts_and_shards_stay_small(workers):
    part_bytes, bundles = 8 * counters_per_part(workers), 4 * workers
    assert part_bytes <= 2 << 20
    assert part_bytes * bundles <= 256 << 20


def test_names_must_match_the_tree():
    with pytest.raises(ValueError, match="2 items, but there are 3 names"):
        ItemsetQuery(text.strings("abc"), query_with_border([["a", "b"]], [["a"]]).tree)
