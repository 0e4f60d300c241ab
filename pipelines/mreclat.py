"""`python -m pipelines.mreclat`: mine frequent itemsets, and rules if asked, with MREclat."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.commands", "MRECLAT")

if __name__ == "__main__":
    run_as_process(run)
