"""`python -m pipelines.rules`: find rules in a saved result."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.commands", "RULES")

if __name__ == "__main__":
    run_as_process(run)
