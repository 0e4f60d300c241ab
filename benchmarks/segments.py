"""The suite that mines each of many shops in one job, beside a loop over a peer on every core.

Run as a module, it writes the input, or is that loop:

python -m benchmarks.segments write t10.dat SEGMENTS TILT shops.parquet
python -m benchmarks.segments PEER shops.parquet PERCENT MIN_COUNT OUTPUT
"""

import gc
import math
import multiprocessing
import os
import signal
import sys
from fractions import Fraction
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, Measure, check_count, show
from benchmarks.jobs import Job
from benchmarks.timing import Conditions

_PEERS = ("pyfim-eclat", "pyfim-fpgrowth", "rusket")


class Shops(NamedTuple):
    """Shop `n` has a share of the baskets that is in proportion to `n ** -tilt`."""

    job: Job
    segments: int
    tilt: float
    min_count: int

    @property
    def title(self) -> str:
        return f"{self.job.title} and a count of {self.min_count}, in {self.segments:,} segments"

    def path(self, bench: Bench) -> Path:
        plain, segments = bench.task(self.job).path, max(2, round(self.segments * bench.scale))
        path = plain.with_suffix(f".{segments}shops{self.tilt}.parquet")
        jobs.make(path, __name__, "write", str(plain), str(segments), str(self.tilt))
        return path

    def mine(self, bench: Bench, *flags: object) -> Measure:
        thresholds = "--min_support", f"{self.job.scaled(bench.scale).percent}%", "--min_count", self.min_count
        return bench.command("mreclat", "--input", self.path(bench), "--segment_column", "shop", *thresholds, *flags)


def race_shops(bench: Bench, shops: Shops) -> None:
    ours, cap = shops.mine(bench), bench.cap
    show("mreclat", f"{ours.timing}, found {ours.found:,}")
    for peer in () if bench.no_peers else _PEERS:
        arguments = peer, shops.path(bench), shops.job.scaled(bench.scale).percent, shops.min_count
        theirs = bench.counted(__name__, *arguments, bench.scratch / "peer", conditions=Conditions(cap))
        show(peer, f"{theirs.timing.over}{theirs.seconds:.2f} s, {theirs.seconds / ours.seconds:.1f} times as long")
        check_count(peer, theirs.found, ours.found)
        cap = cap if bench.every_peer else min(cap, theirs.seconds)


def segments(bench: Bench) -> Cases:
    def spread(shops: Shops) -> None:
        one, two = (shops.mine(bench, "--direct_num_workers", workers) for workers in (1, 2))
        check_count("Two workers", two.found, one.found)
        show("one worker", f"{one.timing}, found {one.found:,}")
        show("two workers", f"{two.timing}, {one.seconds / two.seconds:.2f} times as fast")

    ten_million = jobs.HEAVY_T10.sized(10_000_000)
    for shops in (
        Shops(ten_million.at("0.2"), 2000, 1, 5),
        Shops(ten_million.sized(2_000_000).at("1"), 100_000, 0.5, 2),
    ):
        yield Case(shops.title, partial(race_shops, bench, shops))
    lopsided = Shops(ten_million, 2000, 3.7, 5)
    yield Case(f"{lopsided.title}, one of which has 90%", partial(spread, lopsided))


def _write(source: Path, count: int, tilt: float, target: Path) -> None:
    import numpy as np

    from benchmarks.reading import read_lists

    baskets, shares = read_lists(source), np.arange(1, count + 1) ** -tilt
    shops = np.random.default_rng(1).choice(count, len(baskets), p=shares / shares.sum())
    table = baskets.to_frame("items").with_columns(shop=shops)
    table.write_parquet(partial_file := target.with_name(f"_{target.name}"))
    partial_file.replace(target)


def _loop(peer: str, path: str, share: Fraction, least: int, output: str, worker: int) -> int:
    """Every worker reads the file, and takes each so many of the shops, by falling size."""
    import numpy as np
    import polars as pl

    from benchmarks import peers
    from benchmarks.reading import Baskets

    gc.disable()
    table, found = pl.read_parquet(path), 0
    own = (
        table["shop"]
        .value_counts()
        .sort("count", "shop", descending=True)["shop"]
        .gather_every(os.cpu_count() or 1, worker)
    )
    table = table.filter(pl.col("shop").is_in(own.implode())).sort("shop")
    shops, lists = table["shop"].to_numpy(), table["items"].rechunk().to_arrow()
    offsets, items = lists.offsets.to_numpy(), lists.values.to_numpy()
    names = [*map(str, range(items.max(initial=0) + 1))]
    spelled = np.array(names, object)
    with open(f"{output}-{worker}", "w") as file:
        for start, stop in pairwise([*np.flatnonzero(np.diff(shops, prepend=-1)).tolist(), len(shops)]):
            min_count, bounds = (
                max(least, math.ceil(share * (stop - start))),
                offsets[start : stop + 1] - offsets[start],
            )
            cells = items[offsets[start] : offsets[stop]]
            if min_count > stop - start:
                continue
            if peer == "rusket":
                found += len(peers.rusket_itemsets(Baskets(bounds, cells, names).as_matrix(), min_count, names))
                continue
            flat = spelled[cells].tolist()
            baskets: list[Any] = [flat[first:last] for first, last in pairwise(bounds.tolist())]
            itemsets = peers.pyfim_itemsets(peer.removeprefix("pyfim-"), baskets, min_count)
            file.writelines(f"{shops[start]},{' '.join(itemset)} ({count})\n" for itemset, count in itemsets)
            found += len(itemsets)
    return found


if __name__ == "__main__":
    if sys.argv[1] == "write":
        _write(Path(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4]), Path(sys.argv[5]))
    else:
        loop = partial(_loop, sys.argv[1], sys.argv[2], Fraction(sys.argv[3]) / 100, int(sys.argv[4]), sys.argv[5])
        with multiprocessing.Pool() as pool:
            signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Leaving the pool ends its processes.
            print(sum(pool.map(loop, range(os.cpu_count() or 1), chunksize=1)))
