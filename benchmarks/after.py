"""What follows mining: scoring, evaluating, and recommending for one basket."""

from pathlib import Path

from benchmarks import jobs
from benchmarks.after_calls import sampled_itemsets
from benchmarks.bench import Bench, Case, Cases, check_count, show

_CALLS = "benchmarks.after_calls"
# A peer counts one itemset in so many, since all would take it too long.
_SAMPLE_STEPS = {"pyroaring": 10, "duckdb": 300}


def score(bench: Bench) -> Cases:
    """A result is scored on the baskets that it was mined from, so every count is known."""
    job = jobs.T10.sized(10_000_000)

    def run() -> None:
        task = bench.task(job)
        mining = bench.mine(task)
        show("mreclat", f"{mining.timing}, found {mining.found:,}")
        mined = bench.keep_result()
        ours = bench.command("score", "--result", mined, "--input", task.path)
        show("score", f"{ours.timing}, {ours.seconds / mining.seconds:.2f} times as long as mining")
        scored = sampled_itemsets(bench.output, 1)
        check_count("score", int((scored["count"] == scored["saved_count"]).sum()), mining.found)
        for name, step in {} if bench.no_peers else _SAMPLE_STEPS.items():
            theirs = bench.counted(_CALLS, name, mined, task.path, step)
            check_count(name, theirs.found, int(sampled_itemsets(mined, step)["count"].sum()))
            ratio = theirs.seconds / ours.seconds
            show(name, f"{theirs.seconds:.1f} s, judged from 1 itemset in {step}, {ratio:.1f} times as long")

    yield Case(job.title, run)


def evaluate(bench: Bench) -> Cases:
    def run() -> None:
        flags = "--rules", _rules(bench), "--input", bench.task(jobs.T10_MILLION).path
        advice = bench.command("recommend", *flags)
        show("recommend", f"{advice.timing}, {advice.found:,} rows")
        ours = bench.command("evaluate", *flags)
        trials, ratio = bench.summary()["evaluation"]["trials"], ours.seconds / advice.seconds
        show("evaluate", f"{ours.timing}, {trials:,} trials, {ratio:.1f} times as long")

    yield Case(jobs.T10_MILLION.data_title, run)


def one_basket(bench: Bench) -> Cases:
    def run() -> None:
        paths = _rules(bench), bench.task(jobs.SMALL).path
        calls = {method: bench.counted(_CALLS, method, *paths) for method in ("recommend", "suggest")}
        for method, call in calls.items():
            show(f"result.{method}", f"{call.seconds * 1000:.3f} ms a call")
        check_count("suggest", calls["suggest"].found, calls["recommend"].found)

    yield Case(jobs.SMALL.data_title, run)


def _rules(bench: Bench) -> Path:
    found = bench.mine(bench.task(jobs.SMALL.at("0.06")), "--min_confidence", 0.5).found
    show("rules", f"{found:,}")
    return bench.keep_result()
