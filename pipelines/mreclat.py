"""`python -m pipelines.mreclat`: mine frequent itemsets, and rules if asked, with MREclat."""

from pipelines.process import run_as_process, runner_of

run = runner_of("pipelines.mining", "MRECLAT")

if __name__ == "__main__":
    run_as_process(run)
