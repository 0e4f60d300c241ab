"""`python -m pipelines.mreclat`: mine frequent itemsets with MREclat."""

import sys
from collections.abc import Sequence

from pipelines.process import own_process


def run(argv: Sequence[str]) -> int:
    """Runs the command, and returns its exit status."""
    from pipelines.mining import MRECLAT

    return MRECLAT.run(argv)


if __name__ == "__main__":
    own_process()
    sys.exit(run(sys.argv[1:]))
