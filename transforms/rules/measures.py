"""The measures of a rule, worked out for many rules at once from their counts."""

import math
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np

# SciPy's p-values are good to about this, so one that close to a threshold is taken to sit on it.
_P_VALUE_TOLERANCE = 1e-11
_EXACT_IN_A_DOUBLE = 2**53


class Counts(NamedTuple):
    """For each rule, how many baskets hold both sides, the left side and the right side. Then the number of all."""

    both: np.ndarray
    left: np.ndarray
    right: np.ndarray
    baskets: int | np.ndarray

    @property
    def excess(self) -> np.ndarray:
        """N times the baskets beyond those that chance would give. In integers, since the two terms nearly cancel."""
        return (_product(self.both, self.baskets) - _product(self.left, self.right)).astype(float)

    @property
    def margins(self) -> np.ndarray:
        return _times(self.left, self.baskets - self.left) * _times(self.right, self.baskets - self.right)

    @property
    def either(self) -> np.ndarray:
        return self.left + self.right - self.both


def _product(*factors: np.ndarray | int) -> np.ndarray:
    """Exact: in Python's integers where 64 bits might not do."""
    bound = math.prod(max(1, factor if isinstance(factor, int) else int(factor.max(initial=0))) for factor in factors)
    return np.asarray(math.prod(np.asarray(factor, np.int64 if bound < 2**63 else object) for factor in factors))


def _times(first: np.ndarray, second: np.ndarray | int) -> np.ndarray:
    return first.astype(float) * second


def _lift(c: Counts) -> np.ndarray:
    """The double nearest to the exact ratio. Products too large for a double are divided as Python's integers."""
    above, below = _times(c.both, c.baskets), _times(c.left, c.right)
    lifts = above / below
    for row in np.flatnonzero((np.maximum(above, below) >= _EXACT_IN_A_DOUBLE) & (below > 0)):
        lifts[row] = (
            int(c.both[row]) * int(np.broadcast_to(c.baskets, len(lifts))[row]) / (int(c.left[row]) * int(c.right[row]))
        )
    return lifts


def _conviction(c: Counts) -> np.ndarray:
    finite = _times(c.left, c.baskets - c.right) / _times(c.left - c.both, c.baskets)
    return np.where((c.both == c.left) & (c.left > 0), np.inf, finite)


def _p_value(c: Counts) -> np.ndarray:
    """Fisher's one-sided exact test: the chance of at least this much overlap, were the sides independent."""
    from scipy.stats import hypergeom

    distinct, inverse = np.unique(np.column_stack(np.broadcast_arrays(*c)), axis=0, return_inverse=True)
    both, left, right, baskets = distinct.T
    return np.minimum(hypergeom.sf(both - 1, baskets, left, right), 1)[inverse.ravel()]


STANDARD_MEASURES: dict[str, Callable[[Counts], np.ndarray]] = {
    "support": lambda c: c.both / c.baskets,
    "confidence": lambda c: c.both / c.left,
    "lift": _lift,
    "leverage": lambda c: c.excess / np.square(c.baskets, dtype=float),
    "conviction": _conviction,
}
EXTRA_MEASURES: dict[str, Callable[[Counts], np.ndarray]] = {
    "jaccard": lambda c: c.both / c.either,
    "cosine": lambda c: c.both / np.sqrt(_times(c.left, c.right)),
    "kulczynski": lambda c: (c.both / c.left + c.both / c.right) / 2,
    "imbalance": lambda c: np.abs(c.left - c.right) / c.either,
    "certainty": lambda c: c.excess / _times(c.left, c.baskets - c.right),
    "zhang": lambda c: c.excess / np.maximum(_times(c.both, c.baskets - c.left), _times(c.left, c.right - c.both)),
    "phi": lambda c: c.excess / np.sqrt(c.margins),
    "odds_ratio": lambda c: _times(c.both, c.baskets - c.either) / _times(c.left - c.both, c.right - c.both),
    "chi_squared": lambda c: c.baskets * c.excess**2 / c.margins,
    "p_value": _p_value,
}


def measure(name: str, counts: Counts) -> np.ndarray:
    """A division by zero gives infinity, or NaN where the measure is undefined."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return (STANDARD_MEASURES | EXTRA_MEASURES)[name](counts)


def is_confident(both: np.ndarray, left: np.ndarray, threshold: Decimal) -> np.ndarray:
    """Compares doubles, as `has_lift` does, so that a rule's own measure, given as the threshold, keeps that rule."""
    return both / left >= float(threshold)


def has_lift(counts: Counts, threshold: Decimal) -> np.ndarray:
    return measure("lift", counts) >= float(threshold)


def is_significant(p_values: np.ndarray, threshold: Decimal) -> np.ndarray:
    return p_values <= float(threshold) * (1 + _P_VALUE_TOLERANCE)
