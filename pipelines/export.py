"""`python -m pipelines.export`: write a saved result as a workbook or a CSV file."""

from pipelines.cli.process import run_as_process, runner_of

run = runner_of("pipelines.cli.export_command", "EXPORT")

if __name__ == "__main__":
    run_as_process(run)
