"""`python -m pipelines.mreclat`: mine frequent itemsets with MREclat."""

from collections.abc import Sequence

from pipelines.process import run_as_process


def run(argv: Sequence[str]) -> int:
    """Runs the command, and returns its exit status."""
    from pipelines.mining import MRECLAT

    return MRECLAT.run(argv)


if __name__ == "__main__":
    run_as_process(run)
