from collections.abc import Iterator, Sequence
from typing import NamedTuple

import apache_beam as beam
import numpy as np
import pyarrow as pa
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from tests.oracle import frequent
from transforms import MREclat
from transforms.counting.blocks import BlockBuilder

BASKETS = [
    [f"i{item}" for item in row[: 1 + tid % 5]]
    for tid, row in enumerate(np.random.default_rng(1).integers(9, size=(90, 5)))
]


class InLists(beam.DoFn):
    @beam.DoFn.yields_batches
    def process(self, start) -> Iterator[list[list[str]]]:
        yield BASKETS[start : start + 30]

    def infer_output_type(self, _):
        return list[str]


class Cart(NamedTuple):
    items: Sequence[str]


class InArrow(beam.DoFn):
    def __init__(self, extra=()):
        self.extra = list(extra)

    @beam.DoFn.yields_batches
    def process(self, start) -> Iterator[pa.Table]:
        yield pa.table({"items": [basket + self.extra for basket in BASKETS]}).slice(start, 30)

    def infer_output_type(self, _):
        return Cart


class InNumPy(beam.DoFn):
    @beam.DoFn.yields_batches
    def process(self, start) -> Iterator[np.ndarray]:
        yield np.arange(start, start + 30)

    def infer_output_type(self, _):
        return np.int64


def assert_mines_baskets(source):
    expected = frequent(BASKETS, 4)
    with beam.Pipeline(FnApiRunner()) as pipeline:
        rows = pipeline | beam.Create([0, 30, 60]) | source | MREclat(min_count=4)
        found = rows | beam.Map(lambda row: (tuple(row.items), row.count, row.support))
        assert_that(found, equal_to([(items, count, count / 90) for items, count in expected.items()]))


@pytest.mark.parametrize("source", [InLists(), InArrow(), InArrow([None]), InArrow([" "])])
def test_batches_of_baskets_equal_brute_force(source):
    assert_mines_baskets(beam.ParDo(source))


def test_batches_that_a_later_step_takes_apart_are_single_baskets():
    assert_mines_baskets(beam.ParDo(InNumPy()) | beam.Map(lambda tid: BASKETS[tid]))


def test_arrow_batches_are_never_taken_apart(monkeypatch):
    monkeypatch.setattr(BlockBuilder, "add", lambda *_: pytest.fail("A single basket was added."))
    assert_mines_baskets(beam.ParDo(InArrow()))
