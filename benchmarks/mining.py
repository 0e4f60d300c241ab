"""The suites for itemsets, rules and recommendations."""

import json
from dataclasses import replace
from functools import partial
from itertools import islice

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, Peer, check_count, peers, show
from benchmarks.jobs import Job
from benchmarks.standings import Standing
from benchmarks.timing import Conditions, module_command, time_module, time_once

FIMI = "--output_format", "fimi"
ANY_CONSEQUENT = "--max_consequent_length", 0
MINERS = peers("rusket-fpgrowth", "pyfim-fpgrowth", "pyfim-eclat")

# Each threshold keeps PyFIM busy for ten seconds or more.
TARGET_JOBS = {
    "closed": (jobs.FRESH_T10, jobs.DENSE.at("9.5"), jobs.EQUAL_ROWS.at("8"), jobs.ORDERS, jobs.DOCUMENTS),
    "maximal": (jobs.FRESH_T10, jobs.DENSE.at("7.2"), jobs.EQUAL_ROWS, jobs.ORDERS, jobs.DOCUMENTS),
}
COUNTING_JOBS = (
    ("chess.dat", 200, "all"),
    ("chess.dat", 100, "all"),
    ("chess.dat", 900, "generators"),
    ("chess.dat", 700, "generators"),
    ("mushroom.dat", 1, "all"),
    ("mushroom.dat", 1, "generators"),
    ("retail.dat", 3, "all"),
    ("T10I4D100K.dat", 2, "all"),
)
TOP_K_JOBS = (
    (jobs.T10, 1000),
    (jobs.T10, 300_000),
    (jobs.T40, 3_000_000),
    (jobs.DOCUMENTS, 1_000_000),
    (jobs.HEAVY_CLICKS, 100_000),
    (jobs.HEAVY_DENSE, 5_000_000),
)

# Numba keeps the host's features unless they are named too. Arrow and NumPy choose their code as they start.
_AVX2 = Conditions(
    environment={
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx,+avx2,+bmi,+bmi2,+fma,+lzcnt,+popcnt",
        "ARROW_USER_SIMD_LEVEL": "AVX2",
        "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512F AVX512CD AVX512_SKX AVX512_CLX AVX512_CNL AVX512_ICL AVX512_SPR",
    }
)


def mreclat(bench: Bench) -> Cases:
    """The heavy jobs, with this processor's instructions and with AVX2 alone. Peers always have all of them."""

    def run(job: Job) -> Standing | None:
        standing = bench.race(job, MINERS, *FIMI)
        found = bench.summary()["itemsets"]
        narrow = bench.mine(bench.task(job), *FIMI, conditions=_AVX2)
        check_count("AVX2", narrow.found, found)
        against = f"; the best peer takes {standing._replace(seconds=narrow.seconds)}" if standing else ""
        show("mreclat with AVX2", f"{narrow.timing}{against}")
        return standing

    return (Case(job.title, partial(run, job)) for job in jobs.HEAVY)


def beside_baseline(bench: Bench) -> Cases:
    """The jobs that the `mreclat` suite lacks, for `--baseline`."""
    return (Case(job.title, partial(bench.race, job, [], *FIMI)) for job in (jobs.CATALOGUE, jobs.FRESH_T10))


def counting(bench: Bench) -> Cases:
    """FIMI's files at low thresholds, with `--count_only`. Without `--fimi_folder`, a generated table stands in."""

    def run(name: str, min_count: int, target: str) -> Standing | None:
        task = bench.fimi_task(name, min_count, jobs.CHESS_STAND_IN)
        ours = bench.mine(task, "--count_only", "--target", target, "--max_results", 0)
        show("mreclat", f"{ours.timing}, found {ours.found:,} in {task.path.name}")
        return bench.beside(task, ours, peers(*(f"pyfim-{one}-counting-{target}" for one in ("fpgrowth", "eclat"))))

    for name, min_count, target in COUNTING_JOBS:
        yield Case(f"{name} at {min_count}, {target}", partial(run, name, min_count, target))


def start_up(bench: Bench) -> Cases:
    def run() -> None:
        task = bench.fimi_task("T10I4D100K.dat", jobs.SMALL.min_count, jobs.SMALL)
        command = module_command("pipelines.mreclat", "--input", task.path, "--min_count", task.min_count)
        no_cache = Conditions(environment={"NUMBA_CACHE_DIR": str(bench.scratch / "kernels")})
        cold = time_once([*command, "--output", str(bench.scratch / "cold")], no_cache)
        ours, bare = replace(bench, repeats=9).mine(task), time_module("benchmarks.bare_start", repeats=9)
        show("mreclat", f"{ours.timing}, cold {cold.seconds:.1f} s, on {task.path.name}")
        show("bare start", f"{bare}; mreclat takes {ours.seconds / bare.seconds:.2f} times as long")

    yield Case(jobs.SMALL.title, run)


def apriori(bench: Bench) -> Cases:
    for job in (jobs.FRESH_T10, jobs.HEAVY_CLICKS, jobs.DENSE):
        yield Case(job.title, partial(bench.race, job, peers("pyfim-apriori"), *FIMI, command="apriori"))


def pure_python(bench: Bench) -> Cases:
    """Apriori beside the usual pure-Python one. On the small job, start-up is most of this project's time."""
    for job in (jobs.SMALL, jobs.T10):
        yield Case(job.title, partial(bench.race, job, peers("efficient-apriori"), *FIMI, command="apriori"))


def rules(bench: Bench) -> Cases:
    """PyFIM finds only one-item consequents, and the others always find those of any length."""
    for job, confidence, names, flags in (
        (jobs.T40.at("0.5"), 0.8, ["pyfim-eclat-rules", "pyfim-fpgrowth-rules"], ()),
        (jobs.FRESH_T10, 0.5, ["rusket-rules"], ANY_CONSEQUENT),
        (jobs.SMALL.at("0.01"), 0.5, ["mlxtend-rules"], ANY_CONSEQUENT),
    ):
        rivals = [Peer(name, confidence) for name in names]
        run = partial(bench.race, job, rivals, "--min_confidence", confidence, *flags)
        yield Case(f"{job.title}, confidence {confidence}", run)


def recommend(bench: Bench) -> Cases:
    """MLlib tries every rule on every basket, so it is timed on a sample, without its start-up and its fitting."""

    def run() -> None:
        training, carts = bench.task(jobs.SMALL.at("0.06")), bench.task(jobs.T10_MILLION).path
        rule_count = bench.mine(training, "--min_confidence", 0.5).found
        advise = partial(bench.command, "recommend", "--rules", bench.keep_result(), "--input")
        ours = advise(carts)
        show("recommend", f"{ours.timing}, {ours.found:,} rows from {rule_count:,} rules")
        if bench.no_peers:
            return
        sample, baskets = bench.scratch / "sample.dat", jobs.T10_MILLION.scaled(bench.scale).baskets
        with carts.open() as lines:
            sample.write_text("".join(islice(lines, size := baskets // 50)))
        theirs = time_module("benchmarks.mllib_recommend", training.path, training.min_count, 0.5, sample)
        their_rules, their_items, seconds = json.loads(theirs.stdout or "")
        check_count("MLlib's fit", their_rules, rule_count)
        check_count("MLlib's transform", their_items, advise(sample, "--top_n", 1000).found)
        whole = seconds * baskets / size
        ratio = whole / ours.seconds
        show("mllib-transform", f"{seconds:.1f} s for {size:,}, so {whole:.0f} s, {ratio:.0f} times as long")

    yield Case(jobs.T10_MILLION.data_title, run)


def targets(bench: Bench) -> Cases:
    for target, its_jobs in TARGET_JOBS.items():
        for job in its_jobs:
            rivals = peers(*(f"pyfim-{algorithm}-{target}" for algorithm in ("fpgrowth", "eclat", "ista")))
            yield Case(f"{job.title}, {target}", partial(bench.race, job, rivals, *FIMI, "--target", target))


def top_k(bench: Bench) -> Cases:
    return (Case(f"{job.data_title}, top {k:,}", partial(race_top_k, bench, job, k)) for job, k in TOP_K_JOBS)


def race_top_k(bench: Bench, job: Job, k: int) -> None:
    """No peer finds the top k, so the yardstick is a run that is handed the count that they reach."""
    task, k = bench.task(job), max(1, round(k * bench.scale))
    unaided = bench.command("mreclat", "--input", task.path, "--top_k", k)
    reached = bench.summary()["min_count"]
    handed = bench.mine(task._replace(min_count=reached))
    show(f"--min_count {reached}", handed.timing)
    show("--top_k", f"{unaided.timing}, {unaided.seconds / handed.seconds:.1f} times as long")
    check_count("--top_k", unaided.found, min(k, handed.found or 0))
