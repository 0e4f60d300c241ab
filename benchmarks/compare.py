"""Times whole processes beside other miners, checks that the counts agree, and prints ratios and peak memory.

python -m benchmarks.compare                                # every suite
python -m benchmarks.compare mreclat sweep --only click
python -m benchmarks.compare sweep --scale 0.01             # a quick check that every case runs
"""

import argparse
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmarks import after, any_size, engines, layouts, mining, scaling, segments, sweep, tables
from benchmarks.bench import Bench, Case, Cases, show
from benchmarks.standings import ranking

SUITES: dict[str, Callable[[Bench], Cases]] = {
    suite.__name__: suite
    for suites in (
        (mining.mreclat, mining.start_up, mining.apriori, mining.pure_python, mining.rules, mining.recommend),
        (mining.beside_baseline, mining.counting, mining.targets, mining.top_k),
        (scaling.shuffle, scaling.huge_output, scaling.workers, scaling.balance),
        (tables.long_tables, tables.frames, tables.repeated_call),
        (any_size.billion, any_size.other_shapes, any_size.big_on_engines, any_size.projection),
        (layouts.layouts, segments.segments, after.score, after.evaluate, after.one_basket),
        (sweep.sweep, engines.engines, engines.mllib),
    )
    for suite in suites
}


def run_cases(cases: Iterable[Case]) -> int:
    """Runs every case, whatever becomes of the others, and returns an exit status."""
    standings, failures = {}, []
    for title, run in cases:
        print(f"\n{title}", flush=True)
        try:
            if standing := run():
                standings[title] = standing
                show("best peer", standing)
        except Exception as error:
            failures.append(title)
            show("FAILED", f"{type(error).__name__}: {error}")
    for line in ranking(standings):
        print(line)
    if failures:
        print("\nFailed", *failures, sep="\n  ")
    return 1 if failures else 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    add("--only", action="append", metavar="WORD", help="run the cases with this in their title; repeatable")
    add("--list", action="store_true", help="print the cases' titles, and run nothing")
    add("--repeats", type=int, default=3, help="runs of each of our processes, of which the quickest counts")
    add("--cap", type=float, default=Bench.cap, help="seconds after which a peer is stopped")
    add("--every_peer", action="store_true", help="let a peer run on after it is slower than another")
    add("--no_peers", action="store_true", help="time only this project")
    add("--scale", type=float, default=1, help="shrink every generated input by this factor")
    add("--fimi_folder", type=lambda path: Path(path).resolve(), help="holds FIMI's files, such as chess.dat")
    add("--baseline", type=lambda path: Path(path).resolve(), help="another checkout, which also runs each mining job")
    return parser


def main() -> int:
    parser = _parser()
    options = vars(parser.parse_args())
    names, words, only_list = options.pop("suites") or SUITES, options.pop("only") or [""], options.pop("list")
    if unknown := set(names) - set(SUITES):
        parser.error(f"there is no suite {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch), **options)
        cases = [Case(f"{name}: {title}", run) for name in names for title, run in SUITES[name](bench)]
        cases = [case for case in cases if any(word.lower() in case.title.lower() for word in words)]
        if not cases:
            parser.error("--only matches no case; --list without it prints their titles")
        if only_list:
            print(*(case.title for case in cases), sep="\n")
            return 0
        return run_cases(cases)


if __name__ == "__main__":
    sys.exit(main())
