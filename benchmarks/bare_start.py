"""The least that any Beam and Numba program does: import both, call one cached kernel, run a trivial pipeline."""

import apache_beam as beam
from numba import njit


@njit(cache=True)
def double(number: int) -> int:
    return 2 * number


if __name__ == "__main__":
    with beam.Pipeline("FnApiRunner") as pipeline:
        pipeline | beam.Create([double(1)]) | beam.Map(print)
