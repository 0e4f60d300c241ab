"""A running total that all the bundles of one worker process add to, so that a limit holds for their sum."""

import functools
import secrets
from dataclasses import dataclass, field


@functools.lru_cache(maxsize=256)
def _parts_of(total: str) -> dict[int, int]:
    return {}


@dataclass(frozen=True)
class SharedTotal:
    """Made while a graph is built. A part that is tried again replaces its figure, and so is never counted twice."""

    name: str = field(default_factory=lambda: secrets.token_hex(8))

    def including(self, part: int, figure: int) -> int:
        """Notes how far one part has come, and returns the total."""
        parts = _parts_of(self.name)
        parts[part] = figure
        return sum(list(parts.values()))  # A copy, since other threads add parts.
