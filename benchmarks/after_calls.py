"""What `benchmarks.after` runs in processes of its own: other ways to score, and recommending for one basket.

    python -m benchmarks.after_calls NAME RESULT BASKETS [EVERY]

Each prints a figure that can be checked, and its seconds. A scorer reads the whole input, but counts only one itemset
in EVERY, and the seconds of that part are multiplied to stand for all.
"""

import statistics
import sys
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import polars as pl

from benchmarks import reading

_SINGLE_BASKETS = 2000

Scorer = Callable[[pl.DataFrame], int]


def sampled_itemsets(result: Path, every: int) -> pl.DataFrame:
    itemsets = pl.read_parquet(result / "itemsets").with_columns(pl.col("items").cast(pl.List(pl.Int32)))
    return itemsets.sort(pl.col("items").list.len(), "items").gather_every(every)


def _numbered(baskets: Path) -> pl.DataFrame:
    return reading.read_lists(baskets).alias("held").to_frame().with_row_index("basket")


def _pyroaring(baskets: Path) -> Scorer:
    from array import array

    from pyroaring import BitMap

    by_item = _numbered(baskets).explode("held").group_by(item="held").agg("basket")
    bitmaps = {
        item: BitMap(array("I", tids.to_numpy().tobytes()))
        for item, tids in zip(by_item["item"], by_item["basket"], strict=True)
    }
    sizes = {item: len(bitmap) for item, bitmap in bitmaps.items()}

    def count(items: list[int]) -> int:
        *others, commonest = (bitmaps[item] for item in sorted(items, key=sizes.__getitem__))
        if not others:
            return len(commonest)
        return (others[0] if len(others) == 1 else BitMap.intersection(*others)).intersection_cardinality(commonest)

    return lambda itemsets: sum(map(count, itemsets["items"].to_list()))


def _duckdb(baskets: Path) -> Scorer:
    """Joins each itemset with the baskets of its rarest item, which is far quicker than a join for each item."""
    import duckdb

    database = duckdb.connect()
    database.register("given", _numbered(baskets).to_arrow())
    database.execute("CREATE TABLE baskets AS FROM given")
    database.execute(
        "CREATE TABLE sizes AS SELECT item, count(*) AS size FROM baskets, unnest(held) t(item) GROUP BY item"
    )
    query = """
        WITH sets AS MATERIALIZED (
            SELECT id, list(item) AS items, arg_min(item, size) AS rarest
            FROM (SELECT id, unnest(items) AS item FROM asked) JOIN sizes USING (item) GROUP BY id)
        SELECT count(*) FILTER (list_has_all(held, items))
        FROM (SELECT held, unnest(held) AS rarest FROM baskets) JOIN sets USING (rarest) GROUP BY id"""

    def count(itemsets: pl.DataFrame) -> int:
        database.register("asked", itemsets.with_row_index("id").to_arrow())
        return sum(found for (found,) in database.execute(query).fetchall())

    return count


SCORERS = {"pyroaring": _pyroaring, "duckdb": _duckdb}


def time_scorer(name: str, result: Path, baskets: Path, every: int) -> tuple[int, float]:
    """The sum of the sample's counts."""
    itemsets, started = sampled_itemsets(result, every), time.perf_counter()
    count = SCORERS[name](baskets)
    loaded = time.perf_counter()
    count(itemsets[-1:])
    fixed = time.perf_counter() - loaded  # What any number of itemsets costs, and so must not be multiplied.
    total = count(itemsets)
    sampled = time.perf_counter() - loaded - fixed
    return total, loaded - started + fixed + every * max(sampled - fixed, 0)


def time_single_baskets(method: str, result: Path, baskets: Path) -> tuple[int, float]:
    """The number of recommendations, and the median seconds of a call."""
    import warnings

    from pipelines import load

    warnings.simplefilter("ignore")  # Some baskets hold no item of any rule.
    call, found, seconds = getattr(load(result), method), 0, []
    with baskets.open() as lines:
        for basket in map(str.split, islice(lines, _SINGLE_BASKETS)):
            started = time.perf_counter()
            found += len(call(basket))
            seconds.append(time.perf_counter() - started)
    return found, statistics.median(seconds)


if __name__ == "__main__":
    name, result, baskets = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if name in SCORERS:
        print(*time_scorer(name, result, baskets, int(sys.argv[4])))
    else:
        print(*time_single_baskets(name, result, baskets))
