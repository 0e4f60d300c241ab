"""The suites for itemsets, rules and recommendations."""

import json
from itertools import islice

from benchmarks import jobs
from benchmarks.bench import Bench
from benchmarks.timing import time_module


def mreclat(bench: Bench) -> None:
    for job in (jobs.T10, jobs.T40, jobs.DOCUMENTS):
        bench.race("mreclat", job, ["pyfim-eclat", "pyfim-fpgrowth", "rusket-fpgrowth"])


def shuffle(bench: Bench) -> None:
    for job in (jobs.T10, jobs.T40, jobs.DOCUMENTS):
        print(f"\n{job.title}: {job.input().stat().st_size / 1e6:,.0f} MB of text")
        for groups in (2, 16, 256):
            timing = bench.mine("mreclat", job.input(), job.min_count, "--count_only", "--groups", groups)
            sizes = [group["shuffled_bytes"] / 1e6 for group in bench.summary()["groups"]]
            print(
                f"  {groups:3} groups: {sum(sizes):7,.0f} MB shuffled, largest {max(sizes):.1f} MB ({timing})",
                flush=True,
            )


def start_up(bench: Bench) -> None:
    small = "mreclat", bench.small_input or jobs.SMALL.input(), jobs.SMALL.min_count
    cold = bench.mine(*small, NUMBA_CACHE_DIR=str(bench.scratch / "kernels"))
    bench.mine(*small)
    time_module("benchmarks.bare_start")
    ours, bare = bench.mine(*small, repeats=9), time_module("benchmarks.bare_start", repeats=9)
    print(f"\n{small[1].name} at a count of {small[2]}\n  {'mreclat':22} {ours}, cold {cold.seconds:.1f} s")
    print(f"  {'bare start':22} {bare}; mreclat takes {ours.seconds / bare.seconds:.2f} times as long", flush=True)


def apriori(bench: Bench) -> None:
    for job in (jobs.T10, jobs.T40, jobs.DENSE):
        bench.race("apriori", job, ["pyfim-apriori"])


def pure_python(bench: Bench) -> None:
    """Apriori beside the usual pure-Python one. On the small job, start-up is most of this project's time."""
    for job in (jobs.SMALL, jobs.T10):
        bench.race("apriori", job, ["efficient-apriori"])


def rules(bench: Bench) -> None:
    """PyFIM finds only one-item consequents, and the others always find those of any length."""
    bench.race("mreclat", jobs.T40.at("0.5%", 1500), ["pyfim-eclat-rules", "pyfim-fpgrowth-rules"], confidence=0.8)
    any_length = "--max_consequent_length", 0
    bench.race("mreclat", jobs.T10, ["rusket-rules"], *any_length, confidence=0.5)
    bench.race("mreclat", jobs.SMALL.at("0.01%", 10), ["mlxtend-rules"], *any_length, confidence=0.5)


def recommend(bench: Bench) -> None:
    """MLlib tries every rule on every basket, so it is timed on a sample, without its start-up and its fitting."""
    training, carts, saved = jobs.SMALL.at("0.06%", 60), jobs.T10_MILLION.input(), bench.scratch / "rules"
    bench.mine("mreclat", training.input(), training.min_count, "--min_confidence", 0.5, "--output", saved)
    rule_count = json.loads((saved / "summary.json").read_text())["rules"]
    options = "--rules", saved, "--output", bench.scratch / "out", "--overwrite"
    ours = time_module("pipelines.recommend", *options, "--input", carts, repeats=bench.repeats + 1)
    print(f"\n1M baskets, {rule_count:,} rules: {bench.summary()['recommendations']:,} rows\n  {'recommend':22} {ours}")

    sample, size = bench.scratch / "sample.dat", 20_000
    with carts.open() as lines:
        sample.write_text("".join(islice(lines, size)))
    theirs = time_module("benchmarks.mllib_recommend", training.input(), training.min_count, 0.5, sample)
    their_rules, their_items, seconds = json.loads(theirs.stdout or "")
    time_module("pipelines.recommend", *options, "--input", sample, "--top_n", 1000)
    if (their_rules, their_items) != (wanted := (rule_count, bench.summary()["recommendations"])):
        raise SystemExit(f"MLlib has {their_rules:,} rules and {their_items:,} items for the sample, not {wanted}")
    whole = seconds * 1_000_000 / size
    ratio = whole / ours.seconds
    print(f"  {'mllib-transform':22} {seconds:.1f} s for {size:,}, so {whole:.0f} s, {ratio:.0f} times as long")


def targets(bench: Bench) -> None:
    for job in (jobs.T10, jobs.T40, jobs.DENSE, jobs.ORDERS):
        for target in ("closed", "maximal"):
            bench.race("mreclat", job, [f"pyfim-eclat-{target}", f"pyfim-fpgrowth-{target}"], "--target", target)


def top_k(bench: Bench) -> None:
    for job, k in ((jobs.T10, 1000), (jobs.T10, 300_000), (jobs.T40, 3_000_000), (jobs.DOCUMENTS, 1_000_000)):
        options = "--input", job.input(), "--output", bench.scratch / "out", "--overwrite"
        unaided = time_module("pipelines.mreclat", *options, "--top_k", k, repeats=bench.repeats)
        reached = bench.summary()["min_count"]
        handed = bench.mine("mreclat", job.input(), reached, repeats=bench.repeats)
        print(f"\n{job.title.rpartition(',')[0]}: the top {k:,} reach {reached:,}\n  {'--min_count':22} {handed}")
        print(f"  {'--top_k':22} {unaided}, {unaided.seconds / handed.seconds:.1f} times as long", flush=True)
