"""`python -m pipelines.apriori`: mine frequent itemsets, and rules if asked, level by level."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.commands", "APRIORI")

if __name__ == "__main__":
    run_as_process(run)
