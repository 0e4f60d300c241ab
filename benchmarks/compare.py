"""Times whole processes beside other miners, checks that the counts agree, and prints ratios and peak memory.

python -m benchmarks.compare             # every suite
python -m benchmarks.compare start_up
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks import engines, mining, tables
from benchmarks.bench import Bench

SUITES: dict[str, Callable[[Bench], None]] = {
    suite.__name__: suite
    for suites in (
        (mining.mreclat, mining.shuffle, mining.start_up, mining.apriori, mining.rules, mining.recommend),
        (mining.pure_python, mining.targets, mining.top_k),
        (tables.long_tables, tables.frames, tables.repeated_call),
        (engines.engines, engines.mllib),
    )
    for suite in suites
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    parser.add_argument("--repeats", type=int, default=3, help="runs of each process, of which the quickest counts")
    parser.add_argument("--cap", type=float, default=120, help="seconds after which a peer is stopped")
    parser.add_argument("--small_input", type=Path, help="a file for start_up, such as FIMI's T10I4D100K.dat")
    options = parser.parse_args()
    if unknown := set(options.suites) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(
            Path(scratch), options.repeats, options.cap, options.small_input and options.small_input.resolve()
        )
        for name in options.suites or SUITES:
            SUITES[name](bench)


if __name__ == "__main__":
    main()
