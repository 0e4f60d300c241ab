"""How cases stand against their best peers."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from benchmarks.timing import Timing

# On a job that takes the peer less, start-up is too much of our time for a ratio to mean much.
SHORT_SECONDS = 15


class Standing(NamedTuple):
    seconds: float
    start_up: float
    peer: str
    theirs: Timing

    @property
    def ratio(self) -> float:
        return self.theirs.seconds / self.seconds

    def __str__(self) -> str:
        text = f"{self.theirs.over}{self.ratio:.1f} times our {self.seconds:.2f} s ({self.peer})"
        if self.theirs.seconds >= SHORT_SECONDS:
            return text
        excess = self.seconds - self.theirs.seconds - self.start_up
        return f"{text}, {f'{excess:.2f} s PAST' if excess > 0 else 'within'} its time plus our start-up"


def ranking(standings: Mapping[str, Standing]) -> Iterator[str]:
    """Lines with the worst case first, for long jobs and then for short ones."""
    ranked = sorted(standings.items(), key=lambda entry: entry[1].ratio)
    for is_short, heading in ((False, f"{SHORT_SECONDS} s or more"), (True, f"under {SHORT_SECONDS} s")):
        if chosen := [entry for entry in ranked if (entry[1].theirs.seconds < SHORT_SECONDS) == is_short]:
            yield f"\nCases that take the best peer {heading}, worst first"
            yield from (f"  {title}: {standing}" for title, standing in chosen)
