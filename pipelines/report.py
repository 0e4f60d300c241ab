"""`python -m pipelines.report`: one self-contained page about a saved result."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.reporting.command", "REPORT")

if __name__ == "__main__":
    run_as_process(run)
