"""`python -m pipelines.evaluate`: measure how well saved rules recommend."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.commands", "EVALUATE")

if __name__ == "__main__":
    run_as_process(run)
