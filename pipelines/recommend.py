"""`python -m pipelines.recommend`: rank items for each basket by saved rules."""

from pipelines.process import run_as_process, runner_of

run = runner_of("pipelines.saved_jobs", "RECOMMEND")

if __name__ == "__main__":
    run_as_process(run)
