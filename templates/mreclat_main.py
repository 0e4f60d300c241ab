"""The file that the template's launcher runs."""

from pipelines.cli.template import launch
from pipelines.mreclat import run

if __name__ == "__main__":
    launch(run)
