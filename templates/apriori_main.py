"""The file that the template's launcher runs."""

from pipelines.apriori import run
from pipelines.cli.template import launch

if __name__ == "__main__":
    launch(run)
