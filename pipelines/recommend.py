"""`python -m pipelines.recommend`: rank items for each basket by saved rules."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.commands", "RECOMMEND")

if __name__ == "__main__":
    run_as_process(run)
