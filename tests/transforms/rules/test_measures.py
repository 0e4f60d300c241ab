import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from transforms.rules.measures import Counts, has_lift, is_confident, measure


@pytest.mark.parametrize("baskets", [1000, 10**9 + 7, 10**13 + 1])
def test_a_rules_own_measure_is_the_highest_threshold_that_keeps_it(baskets):
    for numbers in np.sort(np.random.default_rng(1).integers(1, baskets, (200, 3))):
        rule = Counts(*numbers[:, None], baskets)
        both, left, right = numbers.tolist()
        confidence, lift = float(Fraction(both, left)), float(Fraction(both * baskets, left * right))
        assert (measure("confidence", rule)[0], measure("lift", rule)[0]) == (confidence, lift)
        assert is_confident(rule.both, rule.left, Decimal(str(confidence)))[0]
        assert not is_confident(rule.both, rule.left, Decimal(str(math.nextafter(confidence, 2))))[0]
        assert has_lift(rule, Decimal(str(lift)))[0]
        assert not has_lift(rule, Decimal(str(math.nextafter(lift, math.inf))))[0]
