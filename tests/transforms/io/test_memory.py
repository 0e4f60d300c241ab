from typing import NamedTuple

import apache_beam as beam
import pyarrow as pa
import pytest
from apache_beam.testing.util import assert_that, equal_to

from tests.running import collect, python
from tests.tables import baskets_of, save
from transforms import ReadBaskets, ToBaskets, UserError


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


def _items_in(block):
    return [sorted(basket) for basket in block]


def test_readers_pass_beams_check_of_types(tmp_path):
    path = save(tmp_path / "in.csv", [["order", "product"], *LINES])
    long = {"basket_column": "order", "item_column": "product", "item_map": {"jam": "Jam"}, "exclude_item": "bun"}
    with beam.Pipeline("FnApiRunner", argv=["--runtime_type_check"]) as pipeline:
        ranges = {"layout": "categorical", "quantiles": "order=2", "ignore_column": "product"}
        for name, blocks, wanted in [
            ("rows", pipeline | beam.Create(LINES) | ToBaskets(**long), [["Jam"], ["tea"]]),
            ("lines", (pipeline | "Long" >> ReadBaskets(path, **long).with_summaries())[0], [["Jam"], ["tea"]]),
            ("ranges", pipeline | "Ranges" >> ReadBaskets(path, **ranges), [["order<2"], ["order<2"], ["order>=2"]]),
            ("text", pipeline | "Text" >> ReadBaskets(save(tmp_path / "in.dat", "a b\n")), [["a", "b"]]),
        ]:
            assert_that(blocks | f"List {name}" >> beam.FlatMap(_items_in), equal_to(wanted), label=name)


def test_refuses_rows_without_names():
    with pytest.raises(UserError, match="A row must be a dict"):
        baskets_from([(1, "tea")])


def test_the_example_runs(tmp_path):
    lines = [["order", "product", "quantity"], [1, "Tea", 1], [2, "tea", 2], [1, "jam", 1], [2, "jam", -1]]
    done = python("examples/own_pcollection.py", save(tmp_path / "orders.parquet", lines), tmp_path / "rules")
    assert done.returncode == 0, done.stderr
    assert "".join(shard.read_text() for shard in tmp_path.glob("rules*.txt")) == "jam -> tea (100%)\n"
