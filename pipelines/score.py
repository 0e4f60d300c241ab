"""`python -m pipelines.score`: count a result's itemsets and rules on other baskets."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.commands", "SCORE")

if __name__ == "__main__":
    run_as_process(run)
