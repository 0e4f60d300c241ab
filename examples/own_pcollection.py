"""Mines order lines that come from another Beam source, inside a pipeline of one's own.

python examples/own_pcollection.py ORDERS.parquet OUTPUT_PREFIX [BEAM OPTIONS]

The table needs the columns `order`, `product` and `quantity`. Any source of dicts or rows serves as well, such as
`ReadFromBigQuery` or `ReadFromJdbc`.
"""

import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from transforms import AssociationRules, MREclat, ToBaskets


def described(rule: beam.Row) -> str:
    return f"{', '.join(rule.antecedent)} -> {', '.join(rule.consequent)} ({rule.confidence:.0%})"


def main(orders: str, output: str, *flags: str) -> None:
    # Beam's default runner would first download Prism. A --runner among the flags overrides this one.
    with beam.Pipeline(options=PipelineOptions(["--runner=FnApiRunner", *flags])) as pipeline:
        (
            pipeline
            | beam.io.ReadFromParquet(orders)
            | ToBaskets(basket_column="order", item_column="product", where="quantity>0", ignore_case=True)
            | MREclat(min_support=0.05)
            | AssociationRules(min_confidence=0.6)
            | beam.Map(described)
            | beam.io.WriteToText(output, ".txt")
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
