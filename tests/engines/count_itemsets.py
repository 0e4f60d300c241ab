"""A small command that counts the itemsets of one basket file in another.

It runs as `__main__`, so its functions are pickled whole and workers need no copy of the tests.
"""

import json
import sys
from pathlib import Path

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from pipelines.engines.portable import configured
from transforms import CountItemsets, ReadBaskets


def write_rows(rows, path):
    Path(path).write_text(json.dumps([(list(row.items), row.count) for row in rows]))


def main():
    baskets, itemsets, output, *flags = sys.argv[1:]
    options = PipelineOptions(flags)
    with configured(options), beam.Pipeline(options=options) as pipeline:
        given = pipeline | "Itemsets" >> ReadBaskets(itemsets) | beam.FlatMap(iter)
        rows = pipeline | ReadBaskets(baskets) | CountItemsets(given)
        pipeline | beam.Impulse() | beam.Map(lambda _, rows: write_rows(rows, output), beam.pvalue.AsList(rows))


if __name__ == "__main__":
    main()
