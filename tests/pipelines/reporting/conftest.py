import json
import re

import pytest

from pipelines import mine
from tests.oracle import random_baskets
from tests.pipelines.reporting.browsing import open_pages, pages  # noqa: F401

BASKETS = [[str(item) for item in basket] for basket in random_baskets(3)[0]]
MIN_COUNT = len(BASKETS) // 20

AWKWARD_ITEMS = [
    "<script>",
    "</script>",
    "<b>x</b>",
    "=1+1",
    "<!--",
    "&amp;",
    "$a$ and $b$",
    "%{x}",
    "007",
    "2024-01-01",
    "حليب",
    "牛乳",
]
# Each item goes with its neighbour, and later pairs are commoner. Every pair has one rule that is certain.
AWKWARD_BASKETS = [
    basket
    for pair in range(len(AWKWARD_ITEMS) // 2)
    for basket in [AWKWARD_ITEMS[2 * pair : 2 * pair + 2]] * (pair + 2) + [[AWKWARD_ITEMS[2 * pair]]]
]

# Baskets of two periods. Between them, the rule from each "if" item takes the course that it is named for.
# Each entry: the baskets with both items and those with the "if" item alone, first before and then after.
COURSES = {
    "rose": (60, 40, 90, 10),
    "steady": (80, 20, 78, 22),
    "fell": (95, 5, 60, 40),
    "failed": (70, 30, 30, 70),
    "vanished": (65, 35, 0, 50),
    "untested": (75, 25, 0, 0),
}
BEFORE, AFTER = (
    [
        basket
        for name, counts in COURSES.items()
        for basket in [[f"if {name}", f"then {name}"]] * counts[start] + [[f"if {name}"]] * counts[start + 1]
    ]
    for start in (0, 2)
)


def data_in(path):
    """What the page's scripts are given."""
    return json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(encoding="utf-8"), re.DOTALL)[1])


def rows_in(data, table):
    return [dict(zip(data["tables"][table]["columns"], row, strict=True)) for row in data["tables"][table]["rows"]]


def prose_in(path):
    body = path.read_text(encoding="utf-8").partition("<body>")[2].partition("<script")[0]
    return " ".join(re.sub("<.*?>", "", body).split())


@pytest.fixture(scope="session")
def mined():
    return mine(BASKETS, min_count=MIN_COUNT, min_confidence=0.5, measure=["odds_ratio", "phi"], groups=3)


@pytest.fixture(scope="session")
def awkward():
    return mine(AWKWARD_BASKETS, min_count=2, min_confidence=0.5)


@pytest.fixture(scope="session")
def before():
    return mine(BEFORE, min_count=10, min_confidence=0.5, antecedent=[f"if {name}" for name in COURSES])


@pytest.fixture(scope="session")
def changed(before):
    return before.score(AFTER)
