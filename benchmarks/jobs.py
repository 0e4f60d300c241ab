"""The inputs that benchmarks run on. Each is generated once, into `benchmarks/data`."""

import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import ROOT

DATA = Path(__file__).parent / "data"


class Job(NamedTuple):
    title: str
    generator: str
    min_count: int

    def at(self, share: str, min_count: int) -> "Job":
        """The same input at another threshold."""
        return Job(f"{self.title.rpartition(',')[0]}, {share}", self.generator, min_count)

    def input(self) -> Path:
        path = DATA / f"{self.generator.replace(' --', '-').replace(' ', '')}.dat"
        if not path.exists():
            DATA.mkdir(exist_ok=True)
            # In a process of its own, since a child's peak memory starts from its parent's.
            generate = [sys.executable, "-m", "benchmarks.generate", *self.generator.split(), "--output", str(path)]
            subprocess.run(generate, cwd=ROOT, check=True)
        return path


T10 = Job("Quest T10 I4, 3M baskets, 0.01%", "quest --baskets 3000000", 300)
T40 = Job("Quest T40 I10, 300K baskets, 0.3%", "quest --baskets 300000 --basket_length 40 --pattern_length 10", 900)
DOCUMENTS = Job("1M documents, 15%", "documents --baskets 1000000", 150_000)
DENSE = Job("Dense table, 50K rows of 30 columns, 12%", "dense --baskets 50000", 6000)
ORDERS = Job("100K orders, 30 of them with 800 items, 0.01%", "orders --baskets 100000", 10)
T10_MILLION = Job("Quest T10 I4, 1M baskets, 0.01%", "quest --baskets 1000000", 100)
SMALL = Job("Quest T10 I4, 100K baskets, 0.1%", "quest --baskets 100000", 100)
