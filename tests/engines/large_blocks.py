"""A user's own pipeline, in which one bundle emits 1.6 GB of blocks. It fails unless the itemsets are right."""

import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to

from pipelines.engines.portable import configured
from transforms import Block, MREclat

BLOCKS, BASKETS = 160, 1000


def blocks(_):
    """Long names make a block large, and still quick to mine."""
    rare = [f"{number}{'x' * 10_000}" for number in range(BASKETS)]
    for _ in range(BLOCKS):
        yield Block.of(["a", "b", name] for name in rare)


def main():
    options, count = PipelineOptions(sys.argv[1:]), BLOCKS * BASKETS
    with configured(options), beam.Pipeline(options=options) as pipeline:
        rows = pipeline | beam.Impulse() | beam.FlatMap(blocks).with_output_types(Block) | MREclat(min_count=count)
        found = rows | beam.Map(lambda row: (" ".join(row.items), row.count))
        assert_that(found, equal_to([("a", count), ("b", count), ("a b", count)]))


if __name__ == "__main__":
    main()
