import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from mlxtend.frequent_patterns import association_rules
from mlxtend.preprocessing import TransactionEncoder
from scipy import sparse

from pipelines import UserError, load, mine
from pipelines.library import execution
from tests import oracle
from tests.oracle import SHOP
from tests.running import as_counts, python, write_baskets

LONG = {"basket_column": "order", "item_column": "product"}
LINES = pd.DataFrame([(key, item) for key, basket in enumerate(SHOP) for item in basket], columns=["order", "product"])
_encoder = TransactionEncoder().fit(SHOP)
ONEHOT = pd.DataFrame(_encoder.transform(SHOP), columns=_encoder.columns_)

FORMS = {
    "lists": (SHOP, {}),
    "a generator of sets": ((set(basket) for basket in SHOP), {"algorithm": "apriori"}),
    "a series of lists": (pd.Series([*SHOP, np.nan]), {}),
    "a frame of lists": (pd.DataFrame({"id": range(6), "items": [*map(frozenset, SHOP)]}), {}),
    "padded rows": (pd.DataFrame([[*basket, None][:3] for basket in SHOP]), {"layout": "baskets"}),
    "pandas": (LINES.sample(frac=1, random_state=1), LONG),
    "pandas, objects": (LINES.astype(object), LONG),
    "pandas, categories": (LINES.astype("category"), LONG),
    "pandas, key in the index": (LINES.set_index("order"), LONG),
    "Polars": (pl.from_pandas(LINES), {"where": "product!=", **LONG}),
    "Polars, lazy categories": (
        pl.from_pandas(LINES).lazy().cast({"product": pl.Categorical}),
        {"where": "order<9", **LONG},
    ),
    "Polars, lists": (pl.DataFrame({"items": [*SHOP, None]}), {}),
    "Polars, a series": (pl.Series([*SHOP, None]), {}),
    "Arrow": (pa.table(LINES), LONG),
    "mlxtend": (ONEHOT, {}),
    "mlxtend, sparse": (ONEHOT.astype(pd.SparseDtype(bool, False)), {}),
    "zeros and ones": (pd.crosstab(LINES["order"], LINES["product"]), {}),
}


def counts(result):
    return as_counts(result.itemsets.itertuples(index=False))


@pytest.mark.parametrize("form", FORMS)
def test_data_in_any_form(form):
    data, options = FORMS[form]
    result = mine(data, min_count=2, **options)
    assert counts(result) == oracle.frequent(SHOP, 2)
    assert result.summary["baskets"] == len(SHOP)


def test_a_frame_is_not_copied_into_the_graph():
    frame = pd.DataFrame(
        {"order": np.arange(2_000_000) // 2, "product": pd.array(["tea", "jam"] * 1_000_000, "string")}
    )
    mine(frame[:2], min_count=1, **LONG)
    tracemalloc.start()
    try:
        assert counts(mine(frame, min_count=1, **LONG))["jam", "tea"] == 1_000_000
        assert tracemalloc.get_traced_memory()[1] < 4 * frame.memory_usage(deep=True).sum()
    finally:
        tracemalloc.stop()


def test_a_frame_reaches_workers_that_share_no_memory(monkeypatch):
    monkeypatch.setattr(execution, "_shares_memory", lambda _: False)
    for data, options in [(LINES, LONG), (SHOP, {}), (ONEHOT, {})]:
        result = mine(data, min_count=2, pipeline_options={"direct_num_workers": 3}, **options)
        assert counts(result) == oracle.frequent(SHOP, 2)


def test_paths(tmp_path):
    paths = [write_baskets(tmp_path / f"{name}.csv", SHOP, ",") for name in "ab"]
    assert counts(mine(str(paths[0]), min_count=2)) == oracle.frequent(SHOP, 2)
    assert counts(mine(paths, min_count=4, output=tmp_path / "out")) == oracle.frequent(SHOP * 2, 4)
    assert counts(load(tmp_path / "out")) == oracle.frequent(SHOP * 2, 4)


def test_a_matrix_names_items_by_column_and_is_left_alone():
    matrix = sparse.csr_array(([2, 0, 1, 1], [2, 1, 0, 2], [0, 3, 3, 4]), shape=(3, 3))
    for data in (matrix, matrix.toarray() > 0):
        result = mine(data, min_count=1)
        assert (counts(result), result.summary["baskets"]) == ({("0",): 1, ("2",): 2, ("0", "2"): 1}, 3)
    assert (matrix.data.tolist(), matrix.indices.tolist()) == ([2, 0, 1, 1], [2, 1, 0, 2])


def test_mixed_objects_are_read_as_text():
    frame = pd.DataFrame({"order": [1, "1", 1.0, "01"], "product": [17.0, "007", None, 17]})
    assert counts(mine(frame, min_count=1, **LONG)) == {("17",): 2, ("007",): 1, ("007", "17"): 1}


def test_bins_keep_their_text():
    frame = pd.DataFrame({"age": pd.cut([5, 30, 99], [0, 18, 65])})
    assert counts(mine(frame, min_count=1, layout="categorical")) == {("age=(0, 18]",): 1, ("age=(18, 65]",): 1}


@pytest.fixture(scope="module")
def result():
    return mine(SHOP, min_count=2, min_confidence=0.5, measure=["jaccard"], ignore_case=True)


def test_tables_are_sorted(result):
    assert result.itemsets["items"][:3].tolist() == [["coke"], ["beer"], ["chicken"]]
    assert result.rules["lift"].is_monotonic_decreasing


def test_mlxtend_finds_the_same_rules(result):
    theirs = association_rules(result.to_mlxtend(), len(SHOP), min_threshold=0.5)
    ours = zip(*(result.rules[side].map(frozenset) for side in ("antecedent", "consequent")), strict=True)
    assert set(ours) == set(zip(theirs["antecedents"], theirs["consequents"], strict=True))


def test_recommend(result):
    assert result.recommend(["CRACKER"])["item"].tolist() == ["beer", "coke"]
    assert result.recommend([["cracker"], ["chicken"], []], top_n=1)["item"].tolist() == ["beer", "coke"]
    with pytest.raises(UserError, match="must be a list"):
        result.recommend("cracker")


@pytest.mark.parametrize("output_format", ["parquet", "csv", "jsonl"])
def test_save_and_load(output_format, result, tmp_path, command):
    result.save(tmp_path / "out", output_format=output_format)
    loaded = load(tmp_path / "out")
    pd.testing.assert_frame_equal(loaded.itemsets, result.itemsets)
    pd.testing.assert_frame_equal(loaded.rules, result.rules)
    assert command("rules --input out --min_confidence 0.5").stdout.startswith(f"{len(result.rules)} rules")
    with pytest.raises(UserError, match="already holds a result"):
        result.save(tmp_path / "out")


@pytest.mark.parametrize(("data", "options"), [([], {}), (LINES[:0], LONG)], ids=["lists", "frame"])
def test_an_empty_result_keeps_its_columns(data, options, tmp_path):
    mine(data, min_count=1, **options).save(tmp_path, output_format="fimi")
    empty = load(tmp_path)
    assert (len(empty.itemsets), list(empty.itemsets)) == (0, ["items", "count", "support"])
    with pytest.warns(UserWarning, match="holds no rules. Mine with `min_confidence`"):
        assert "lift" in empty.rules


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (["tea", "jam"], {}, "A basket must be a list"),
        (SHOP, {"min_suport": 0.1}, "Did you mean `min_support`"),
        (SHOP, {"pipeline_options": ["--runer=x"]}, "no option `runer`"),
        (SHOP, {"sheet": "March"}, "`sheet` is for files"),
        (SHOP, LONG, "have no columns"),
        (LINES, {}, "`basket_column`"),
        (LINES.assign(order=[1, None] * 7), LONG, 'row 1: the key "order" is empty'),
        (sparse.csr_array([[1], [-1]]), {}, "row 1: a negative number"),
        (7, {}, "Cannot mine int"),
    ],
)
def test_faults_are_raised(data, options, message):
    with pytest.raises(UserError, match=message):
        mine(data, min_count=1, **options)


def test_the_callers_process_is_left_alone():
    script = """
import logging, sys, warnings
import pipelines
assert "apache_beam" not in sys.modules
def state():
    return logging.root.handlers[:], logging.root.level, logging.root.manager.disable, warnings.filters[:]
before = state()
pipelines.mine([["a"]], min_count=1)
assert state() == before, state()
"""
    done = python("-c", script)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_an_interrupted_call_leaves_no_worker_mining():
    script = """
import os, signal, sys, threading, time, traceback
from pipelines import mine

def is_mining():
    workers = [top for thread, top in sys._current_frames().items() if thread != threading.main_thread().ident]
    return any("eclat_per_group" in frame.filename for top in workers for frame in traceback.extract_stack(top))

def interrupt():
    while not is_mining():
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGINT)

threading.Thread(target=interrupt, daemon=True).start()
try:
    mine([[item for item in range(70) if item != missing] for missing in range(70)], min_count=1, count_only=True)
except KeyboardInterrupt:
    deadline = time.monotonic() + 120
    while is_mining() and time.monotonic() < deadline:
        time.sleep(0.05)
    time.sleep(0.2)  # Beam logs a worker's end just after it.
    print("mining" if is_mining() else "stopped", flush=True)
os._exit(0)
"""
    done = python("-c", script)
    assert done.stdout == "stopped\n"
    assert "Traceback" not in done.stderr
