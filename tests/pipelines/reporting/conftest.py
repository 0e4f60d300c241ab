import json
import re

import pytest

from pipelines import mine
from tests.oracle import random_baskets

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
