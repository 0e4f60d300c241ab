import pytest

from pipelines import UserError, mine
from pipelines.library import execution
from tests import oracle
from tests.running import as_counts


def test_nothing_is_left_in_temp_location(tmp_path, monkeypatch):
    monkeypatch.setattr(execution, "_shares_memory", lambda _: False)
    shared = {"temp_location": str(tmp_path / "shared")}
    result = mine(oracle.SHOP, min_count=2, pipeline_options=shared)
    assert as_counts(result.itemsets.itertuples(index=False)) == oracle.frequent(oracle.SHOP, 2)
    with pytest.raises(UserError, match="max_results"):
        mine(oracle.SHOP, min_count=1, max_results=2, pipeline_options=shared)
    assert list((tmp_path / "shared").iterdir()) == []
