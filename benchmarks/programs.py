"""Whole programs that a user might write on the Python interfaces. Each prints how many results it got.

python -m benchmarks.programs PROGRAM INPUT MIN_COUNT
"""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

RULE_CONFIDENCE = 0.5


def mine_path(path: str, min_count: int) -> None:
    from pipelines import mine

    print(len(mine(path, min_count=min_count).itemsets))


class Cart(NamedTuple):
    # On Python 3.14, Beam loses the imported names in the annotations of a script's own row type.
    items: list[str]


def batched_source(path: str) -> Any:
    """A source of single baskets that yields them as Beam's batched elements."""
    import apache_beam as beam
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.csv

    class ReadCarts(beam.DoFn):
        @beam.DoFn.yields_batches
        def process(self, name: str) -> Iterator[pa.Table]:
            for lines in pyarrow.csv.open_csv(name, pyarrow.csv.ReadOptions(column_names=["line"])):
                yield pa.table({"items": pc.split_pattern(lines["line"].cast(pa.string()), " ")})

        def infer_output_type(self, _: Any) -> Any:
            return Cart

    return beam.Create([path]) | beam.ParDo(ReadCarts())


def own_pipeline(
    miner: str | None, path: str, min_count: int, *, with_rules: bool = False, batched: bool = False
) -> None:
    """Baskets go in and rows come out one at a time. With no miner, it shows what Beam takes to read the baskets."""
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions

    import transforms

    with beam.Pipeline("FnApiRunner", PipelineOptions([], direct_num_workers=os.cpu_count())) as pipeline:
        rows: Any = pipeline | (batched_source(path) if batched else beam.io.ReadFromText(path) | beam.Map(str.split))
        if miner:
            rows |= getattr(transforms, miner)(min_count=min_count)
        if with_rules:
            rows |= transforms.AssociationRules(min_confidence=RULE_CONFIDENCE)
        rows | beam.combiners.Count.Globally() | beam.Map(print)


PROGRAMS: dict[str, Callable[[str, int], None]] = {
    "mine": mine_path,
    "ReadFromText": partial(own_pipeline, None),
    "MREclat": partial(own_pipeline, "MREclat"),
    "MREclat on batches": partial(own_pipeline, "MREclat", batched=True),
    "Apriori": partial(own_pipeline, "Apriori"),
    "AssociationRules": partial(own_pipeline, "MREclat", with_rules=True),
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]](sys.argv[2], int(sys.argv[3]))
