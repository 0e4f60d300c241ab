from typing import NamedTuple

import apache_beam as beam
import pyarrow as pa
import pytest

from tests.running import collect, python
from tests.tables import baskets_of, save
from transforms import ToBaskets, UserError


class Line(NamedTuple):
    order: int
    product: str


LINES = [Line(1, "tea"), Line(2, "jam"), Line(1, "bun")]


def baskets_from(rows):
    to_baskets = ToBaskets(basket_column="order", item_column="product")
    return baskets_of(collect(lambda p: p | beam.Create(rows) | to_baskets))


@pytest.mark.parametrize(
    "form",
    [
        lambda line: line,
        Line._asdict,
        lambda line: beam.Row(**line._asdict()),
        lambda line: pa.Table.from_pylist([line._asdict()]),
    ],
    ids=["named tuples", "dicts", "rows", "tables"],
)
def test_rows_of_a_pcollection(form):
    assert baskets_from([*map(form, LINES)]) == [["bun", "tea"], ["jam"]]


def test_refuses_rows_without_names():
    with pytest.raises(UserError, match="A row must be a dict"):
        baskets_from([(1, "tea")])


def test_the_example_runs(tmp_path):
    lines = [["order", "product", "quantity"], [1, "Tea", 1], [2, "tea", 2], [1, "jam", 1], [2, "jam", -1]]
    done = python("examples/own_pcollection.py", save(tmp_path / "orders.parquet", lines), tmp_path / "rules")
    assert done.returncode == 0, done.stderr
    assert "".join(shard.read_text() for shard in tmp_path.glob("rules*.txt")) == "jam -> tea (100%)\n"
