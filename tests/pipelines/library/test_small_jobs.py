"""Small data is mined with no graph, and gives the result that the graph would."""

import pandas as pd
import pytest

from pipelines import load, mine
from pipelines.library import small_jobs
from tests import oracle
from tests.running import as_counts
from transforms.io.output.run_facts import VARYING_KEYS

BASKETS, MIN_COUNT = oracle.random_baskets(3)
TABLE = pd.DataFrame({"age": [20, 35, 50, 35] * 5, "town": ["Ely", "ely", "Hull", None] * 5})


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (BASKETS, {"min_count": MIN_COUNT, "min_confidence": 0.8, "measure": "phi"}),
        (BASKETS, {"top_k": 30, "target": "closed", "count_only": True}),
        (
            TABLE,
            {
                "min_count": 5,
                "layout": "categorical",
                "cut": "age=30",
                "ignore_case": True,
                "item_map": {"town=hull": "x"},
            },
        ),
    ],
)
def test_equals_the_graph(data, options, tmp_path):
    small, whole = mine(data, **options), mine(data, **options, pipeline_options=["--direct_num_workers=2"])
    assert (small.summary["route"], whole.summary["route"]) == ("core", "direct")
    for key in whole.summary.keys() - {"route", "groups", "run_id", "shards", *VARYING_KEYS}:
        assert small.summary[key] == whole.summary[key], key
    if "min_confidence" in options:
        small.save(tmp_path / "out")
        assert load(tmp_path / "out").rules.equals(whole.rules)
        assert small.itemsets.equals(whole.itemsets)


def test_a_long_search_on_small_data_goes_to_the_graph(monkeypatch):
    monkeypatch.setattr(small_jobs, "MOST_STEPS", 1)
    monkeypatch.setattr(small_jobs, "MOST_SECONDS", 0)
    result = mine(BASKETS, min_count=MIN_COUNT)
    assert result.summary["route"] == "direct"
    assert as_counts(result.itemsets.values) == oracle.frequent(BASKETS, MIN_COUNT)
