"""Every feature and interface on a small and a large input, one factor at a time. Each process runs once.

The heaviest job of each shape is in the `mreclat` suite. Name both suites to have them ranked together.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from benchmarks import jobs, layouts
from benchmarks.bench import Bench, Case, Cases, Measure, Peer, peers, show
from benchmarks.jobs import Job
from benchmarks.mining import ANY_CONSEQUENT, FIMI, MINERS, race_top_k
from benchmarks.programs import RULE_CONFIDENCE
from benchmarks.segments import Shops, race_shops
from benchmarks.standings import Standing
from benchmarks.tables import race_call
from benchmarks.timing import time_module

Sizes = tuple[Job, Job]
Feature = tuple[str, Sizes, Callable[[Job], Standing | None]]


def _sizes(job: Job, small: tuple[int, str], large: tuple[int, str]) -> Sizes:
    """Each size is a number of baskets and a percentage."""
    return job.sized(small[0]).at(small[1]), job.sized(large[0]).at(large[1])


def _saved_as(form: str, sizes: Sizes) -> Sizes:
    return sizes[0].saved_as(form), sizes[1].saved_as(form)


_QUEST = _sizes(jobs.HEAVY_T10, (50_000, "0.1"), (1_000_000, "0.01"))
_CLICKS = _sizes(jobs.HEAVY_CLICKS, (50_000, "0.1"), (1_000_000, "0.01"))
_DENSE = _sizes(jobs.HEAVY_DENSE, (10_000, "20"), (300_000, "12"))
_FRESH = _sizes(
    Job("Quest T12 I5", "quest --basket_length 12 --pattern_length 5 --seed 32", 0, ""),
    (50_000, "0.2"),
    (1_000_000, "0.05"),
)
_SHAPES = (
    _QUEST,
    _CLICKS,
    _DENSE,
    _sizes(jobs.HEAVY_T40, (20_000, "1"), (200_000, "0.5")),
    _sizes(jobs.HEAVY_DOCUMENTS, (10_000, "30"), (200_000, "20")),
    _sizes(Job("Zipf catalogue", "catalogue --items 30000 --seed 31", 0, ""), (50_000, "0.1"), (1_000_000, "0.01")),
    _sizes(jobs.MANY_ITEMS, (100_000, "0.005"), (1_000_000, "0.001")),
    _sizes(jobs.LONG_BASKETS, (1000, "15"), (4000, "10")),
)
# A sheet has at most a million rows.
_SHEET = _sizes(jobs.HEAVY_T10, (2000, "0.5"), (50_000, "0.1"))
_FORMS = (
    (_CLICKS, "baskets", ("dat.gz", "csv", "tsv", "parquet", "jsonl")),
    (_QUEST, "long", ("csv", "tsv", "parquet", "jsonl")),
    (_SHEET, "long", ("xlsx",)),
    (_DENSE, "onehot", ("csv", "parquet")),
    (_DENSE, "categorical", ("csv", "parquet")),
)
_HELD = (
    ("pandas", _saved_as("long.parquet", _QUEST)),
    ("polars", _saved_as("long.parquet", _QUEST)),
    ("pandas", _saved_as("onehot.parquet", _DENSE)),
    ("sparse", _QUEST),
    ("lists", _CLICKS),
)

# PyFIM's Eclat is its quicker algorithm on sparse data, and FP-growth on dense.
_SPARSE_MINERS = peers("rusket-fpgrowth", "pyfim-eclat")
_DENSE_MINERS = peers("pyfim-fpgrowth", "rusket-fpgrowth")
_CONFIDENCE = "--min_confidence", RULE_CONFIDENCE
_RULE_MINERS = [Peer(f"pyfim-{algorithm}-rules", RULE_CONFIDENCE) for algorithm in ("eclat", "fpgrowth")]


def sweep(bench: Bench) -> Cases:
    for name, sizes, run in features(replace(bench, repeats=1)):
        for size, job in zip(("small", "large"), sizes, strict=True):
            yield Case(f"{name}, {size}: {job.title}", partial(run, job))


def features(bench: Bench) -> Iterator[Feature]:
    def race(rivals: list[Peer], *flags: object, command: str = "mreclat") -> Callable[[Job], Standing | None]:
        return lambda job: bench.race(job, rivals, *flags, command=command)

    for sizes in _SHAPES:
        yield "shape", sizes, race(MINERS, *FIMI)
    for sizes, layout, file_types in _FORMS:
        rivals = _DENSE_MINERS if sizes == _DENSE else _SPARSE_MINERS
        for file_type in file_types:
            yield "input", _saved_as(f"{layout}.{file_type}", sizes), race(rivals)
    for title, form, options in layouts.WAYS:
        sizes = _saved_as("baskets.csv", _FRESH)
        yield f"input with {title}", sizes, partial(layouts.beside_plain, bench, form=form, options=options)
    yield "segments", _FRESH, lambda job: race_shops(bench, Shops(job.at("0.5"), 300, 0.8, 4))
    yield "through a sample", _FRESH, partial(_with_little_memory, bench)
    for output_format in ("parquet", "csv", "jsonl"):
        yield f"output as {output_format}", _DENSE, race(_DENSE_MINERS, "--output_format", output_format)
    for sizes in (_CLICKS, _DENSE):
        for target in ("closed", "maximal", "generators"):
            rivals = peers(f"pyfim-fpgrowth-{target}", f"pyfim-eclat-{target}")
            yield f"target {target}", sizes, race(rivals, *FIMI, "--target", target)
    yield "top k", _CLICKS, lambda job: race_top_k(bench, job, job.baskets // 10)
    yield "apriori", _CLICKS, race(peers("pyfim-apriori"), *FIMI, command="apriori")
    yield "rules", _CLICKS, race(_RULE_MINERS, *_CONFIDENCE)
    yield "rules, any consequent", _QUEST, race([Peer("rusket-rules", RULE_CONFIDENCE)], *_CONFIDENCE, *ANY_CONSEQUENT)
    yield "rules, from a result", _QUEST, partial(_saved_rules, bench)
    for command, flag in (("recommend", "--rules"), ("evaluate", "--rules"), ("score", "--result")):
        yield command, _CLICKS, partial(_after_mining, bench, command, flag)
    yield "report", _CLICKS, partial(_report, bench)
    yield "mine, on a path", _CLICKS, partial(_program, bench, "mine", _SPARSE_MINERS)
    for holder, sizes in _HELD:
        yield f"mine, on {holder}", sizes, partial(race_call, bench, holder=holder)
    yield "transform MREclat", _CLICKS, partial(_program, bench, "MREclat", _SPARSE_MINERS)
    yield "transform MREclat, on batches", _CLICKS, partial(_program, bench, "MREclat on batches", _SPARSE_MINERS)
    yield "transform Apriori", _CLICKS, partial(_program, bench, "Apriori", peers("pyfim-apriori"))
    yield "transform AssociationRules", _CLICKS, partial(_program, bench, "AssociationRules", _RULE_MINERS)
    yield "Beam alone, under those transforms", _CLICKS, partial(_program, bench, "ReadFromText", [])


def _saved_rules(bench: Bench, job: Job) -> Standing | None:
    bench.mine(task := bench.task(job))
    ours = bench.command("rules", "--input", bench.keep_result(), *_CONFIDENCE, *ANY_CONSEQUENT)
    show("rules", f"{ours.timing}, found {ours.found:,}")
    return bench.beside(task, ours, [Peer("rusket-saved-rules", RULE_CONFIDENCE)])


def _with_little_memory(bench: Bench, job: Job) -> Standing | None:
    ours = bench.mine(task := bench.task(job), *FIMI, "--memory", "600M")
    show("mreclat", f"{ours.timing}, found {ours.found:,} by the route {bench.summary()['route']}")
    return bench.beside(task, ours, _SPARSE_MINERS)


def _after_mining(bench: Bench, command: str, flag: str, job: Job) -> None:
    """Their peers are in the suites of the same names."""
    rule_count = bench.mine(task := bench.task(job), *_CONFIDENCE).found
    ours = bench.command(command, flag, bench.keep_result(), "--input", task.path)
    show(command, f"{ours.timing}, {ours.found:,} rows from {rule_count:,} rules")


def _report(bench: Bench, job: Job) -> None:
    rule_count = bench.mine(bench.task(job), *_CONFIDENCE).found
    (page := bench.scratch / "report.html").unlink(missing_ok=True)
    timing = time_module("pipelines.report", "--input", bench.output, "--output", page)
    show("report", f"{timing}, {page.stat().st_size / 1e6:.1f} MB from {rule_count:,} rules")


def _program(bench: Bench, name: str, rivals: list[Peer], job: Job) -> Standing | None:
    def run(sized: Job) -> Measure:
        return bench.counted("benchmarks.programs", name, *bench.task(sized)[:2])

    start_up = bench.start_up(name, run)  # Comes first, to fill the kernel cache.
    ours = run(job)
    show(name, f"{ours.timing}, found {ours.found:,}")
    return bench.beside(bench.task(job), ours, rivals, lambda: start_up)
