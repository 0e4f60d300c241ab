"""The suites for long tables, in files and in frames, and for the Python call."""

from functools import partial

from benchmarks import jobs
from benchmarks.bench import Bench, Case, Cases, Measure, Peer, peers, show
from benchmarks.jobs import Job
from benchmarks.standings import Standing

_CALLS = "benchmarks.calls"
# A peer that takes the data as it is held comes first. The others get it through Polars or NumPy.
_HOLDER_PEERS = {
    "pandas": ("rusket-frame", "rusket-fpgrowth"),
    "polars": ("rusket-frame", "rusket-fpgrowth"),
    "sparse": ("rusket-fpgrowth",),
    "lists": ("pyfim-lists", "rusket-fpgrowth"),
}


def long_tables(bench: Bench) -> Cases:
    """About 30M shuffled order lines."""

    def run(job: Job) -> Standing | None:
        show("mreclat, on a tenth", bench.mine(bench.task(job.sized(job.baskets // 10))).timing)
        return bench.race(job, peers("rusket-fpgrowth", "pyfim-fpgrowth"))

    for job in (jobs.T10.saved_as("long.csv"), jobs.T10.saved_as("long.parquet")):
        yield Case(job.title, partial(run, job))


def frames(bench: Bench) -> Cases:
    """About 10M order lines."""
    job = jobs.T10_MILLION.saved_as("long.parquet")
    yield Case(f"{job.title}, held by pandas", partial(race_call, bench, job, "pandas"))


def repeated_call(bench: Bench) -> Cases:
    """As many baskets as arules' Groceries data has."""
    job = Job("Quest T5 I4", "quest --basket_length 5", 10_000, "0.1")

    def run() -> None:
        ours = bench.counted(_CALLS, "mine", *bench.task(job)[:2], "path", repeats=bench.repeats)
        show("mine, called again", f"{ours.timing}, found {ours.found:,}")

    yield Case(job.title, run)


def race_call(bench: Bench, job: Job, holder: str) -> Standing | None:
    """Times the call alone. Peak memory is that of the process, which holds the data."""

    def call(sized: Job) -> Measure:
        return bench.counted(_CALLS, "mine", *bench.task(sized.saved_as(job.form))[:2], holder, repeats=bench.repeats)

    ours = call(job)
    show("mine", f"{ours.timing}, found {ours.found:,}")
    rivals = [Peer(name, holder=holder) for name in _HOLDER_PEERS[holder]]
    return bench.beside(bench.task(job), ours, rivals, partial(bench.start_up, f"{holder} {job.form}", call))
