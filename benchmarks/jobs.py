"""The inputs that benchmarks run on. Each is generated once, into `benchmarks/data`."""

import math
import subprocess
import sys
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import ROOT

DATA = Path(__file__).parent / "data"
PLAIN = "baskets.dat"

_FEWEST_BASKETS = 1000
_LEAST_SCALED_COUNT = 20


class Task(NamedTuple):
    """What a miner is handed."""

    path: Path
    min_count: int
    layout: str = "baskets"


class Job(NamedTuple):
    """`generator` is the arguments of `benchmarks.generate`, and `form` a layout and a file type, as `long.csv`."""

    shape: str
    generator: str
    baskets: int
    percent: str
    form: str = PLAIN

    @property
    def data_title(self) -> str:
        size = f"{self.baskets / 1e6:g}M" if self.baskets >= 1_000_000 else f"{self.baskets / 1e3:g}K"
        return f"{self.shape}, {size} baskets" + ("" if self.form == PLAIN else f" as {self.form}")

    @property
    def title(self) -> str:
        return f"{self.data_title}, {self.percent}%"

    @property
    def min_count(self) -> int:
        return math.ceil(Fraction(self.percent) * self.baskets / 100)

    def at(self, percent: str) -> Job:
        return self._replace(percent=percent)

    def sized(self, baskets: int) -> Job:
        return self._replace(baskets=baskets)

    def saved_as(self, form: str) -> Job:
        return self._replace(form=form)

    def scaled(self, scale: float) -> Job:
        """Fewer baskets at a higher support, since chance makes far more itemsets frequent in a small sample."""
        if scale >= 1:
            return self.sized(round(self.baskets * scale))
        baskets = max(round(self.baskets * scale), min(self.baskets, _FEWEST_BASKETS))
        share = max((float(self.percent) / 100) ** 0.75, _LEAST_SCALED_COUNT / baskets)
        return self.sized(baskets).at(f"{100 * share:.3g}")

    def task(self) -> Task:
        kind, *options = self.generator.split()
        arguments = [kind, "--baskets", str(self.baskets), *options]
        path = DATA / f"{''.join(arguments).replace('--', '-')}.dat"
        make(path, "benchmarks.generate", *arguments, "--output")
        if self.form != PLAIN:
            plain, path = path, path.with_suffix(f".{self.form}")
            make(path, "benchmarks.convert", str(plain))
        return Task(path, self.min_count, self.form.partition(".")[0])


def make(path: Path, module: str, *arguments: str) -> None:
    if not path.exists():
        DATA.mkdir(exist_ok=True)
        # In a process of its own, since a child's peak memory starts from its parent's.
        subprocess.run([sys.executable, "-m", module, *arguments, str(path)], cwd=ROOT, check=True)


_T40 = "quest --basket_length 40 --pattern_length 10"

T10 = Job("Quest T10 I4", "quest", 3_000_000, "0.01")
T40 = Job("Quest T40 I10", _T40, 300_000, "0.3")
DOCUMENTS = Job("Documents", "documents", 1_000_000, "15")
DENSE = Job("Dense table", "dense", 50_000, "12")
EQUAL_ROWS = Job("Dense table of equal rows", "dense --kinds 200 --noise_percent 1", 2_500_000, "4.5")
ORDERS = Job("Orders, 30 of 800 items", "orders", 300_000, "0.0033")
T10_MILLION = T10.sized(1_000_000)
SMALL = T10.sized(100_000).at("0.1")
TINY = T10.sized(1000).at("2")

HEAVY_T10 = Job("Quest T10 I4", "quest --seed 21", 6_000_000, "0.01")
FRESH_T10 = HEAVY_T10.sized(3_000_000)
HEAVY_T40 = Job("Quest T40 I10", f"{_T40} --seed 22", 600_000, "0.3")
HEAVY_DOCUMENTS = Job("Documents", "documents --seed 23", 1_700_000, "15")
HEAVY_CLICKS = Job("Click streams", "clicks --seed 24", 4_000_000, "0.01")
HEAVY_DENSE = Job("Dense table", "dense --columns 32 --noise_percent 20 --seed 25", 2_000_000, "7")
MANY_ITEMS = Job("Many frequent items", "bundles --items 250000 --seed 26", 2_000_000, "0.001")
LONG_BASKETS = Job(
    "Baskets of 2,700 items", "bundles --items 100000 --bundle_length 8 --mean_bundles 400 --seed 27", 10_000, "6"
)
CATALOGUE = Job("60,000 Zipf items", "catalogue --seed 29", 4_000_000, "0.01")
CHESS_STAND_IN = Job("Dense table", "dense --columns 37 --values 2 --noise_percent 30 --seed 28", 3200, "13")
HEAVY = HEAVY_T10, HEAVY_T40, HEAVY_CLICKS, HEAVY_DOCUMENTS, HEAVY_DENSE, MANY_ITEMS, LONG_BASKETS
