import ast
import inspect
import pydoc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pipelines import Result, UserError, load, mine
from pipelines.cli.display import describe
from pipelines.library import signatures
from tests import oracle
from tests.oracle import SHOP
from tests.running import write_baskets

CARTS = [["Cracker"], ["soup"], ["chicken", "pizza"]]
LINES = pd.DataFrame({"order": ["x", "y", "z", "z"], "product": ["Cracker", "soup", "chicken", "pizza"]})
ONEHOT = pd.crosstab(LINES["order"], LINES["product"]).astype(bool)
LONG = {"basket_column": "order", "item_column": "product"}


@pytest.fixture(scope="module")
def result():
    return mine(SHOP, min_count=2, min_confidence=0.5, ignore_case=True)


@pytest.mark.parametrize(
    ("data", "options", "keys"),
    [
        (CARTS, {}, ['["cracker"]', '["chicken", "pizza"]']),
        (dict(zip("xyz", CARTS, strict=True)), {}, ["x", "z"]),
        (pd.Series([np.nan, *CARTS], [9, 8, 7, 8]), {}, [8, 8]),
        (pd.Series([None, *CARTS], [9, 8, 7, 6]), {"exclude_item": "pizza"}, [8, 6]),
        ({(1, "a"): CARTS[0], (1, "b"): CARTS[2]}, {}, [(1, "a"), (1, "b")]),
        (pd.Series(["Cracker", "chicken;pizza"], ["x", "z"]), {"item_separator": ";"}, ["x", "z"]),
        (pl.from_pandas(LINES).lazy(), LONG, ["x", "z"]),
        (ONEHOT, {}, ["x", "z"]),
        (pd.DataFrame({"items": [CARTS[0], None, *[[]] * 9, CARTS[2]]}), {}, [0, 11]),
        (ONEHOT.to_numpy(), {"item_map": dict(enumerate(ONEHOT.columns))}, [0, 2]),
    ],
)
def test_recommend_takes_what_mine_takes(data, options, keys, result):
    advice = result.recommend(data, top_n=1, **options)
    assert (advice["basket"].tolist(), advice["item"].tolist()) == (keys, ["beer", "coke"])


def test_recommend_takes_a_file_or_one_basket(result, tmp_path):
    assert result.recommend(write_baskets(tmp_path / "carts.dat", CARTS), 1)["item"].tolist() == ["beer", "coke"]
    for basket in ({"cracker"}, pd.Series(["cracker"]), np.array(["cracker"]), iter(["cracker"])):
        assert result.recommend(basket)["item"].tolist() == ["beer", "coke"]


@pytest.mark.parametrize(("data", "options"), [(["soup"], {}), (LINES[1:2], LONG)])
def test_unknown_items_are_pointed_out(data, options, result):
    with pytest.warns(UserWarning, match="know none of the baskets' items") as caught:
        assert result.recommend(data, **options).empty
    assert caught[0].filename == __file__


@pytest.mark.parametrize("fill", [None, "popular"])
def test_suggest_equals_recommend(fill):
    baskets, _ = oracle.random_baskets(3)
    result = mine(baskets[:300], min_count=3, min_confidence=0.3, ignore_case=True)
    for basket in baskets[:30]:
        basket = [f" {basket[0].upper()}", *basket[:-1], 7, None]
        rows = result.recommend(basket, 4, fill=fill)[["item", "confidence", "lift", "antecedent"]]
        assert [*map(list, result.suggest(basket, 4, fill=fill))] == rows.values.tolist()


def test_a_result_cannot_be_changed_through_its_frames(result):
    with pytest.raises(AttributeError, match="keep"):
        result.rules = result.rules.head(1)
    rules, itemsets = result.rules, result.itemsets
    rules.loc[len(rules)] = rules.loc[0]
    itemsets.loc[0, "support"] = 0
    assert len(result.rules) == result.summary["rules"]
    assert result.itemsets["support"][0] == result.to_mlxtend()["support"][0] == 4 / 6


def test_keep_goes_by_the_items_and_not_by_the_index(result, tmp_path):
    chosen = result.rules[result.rules["lift"] > 1].reset_index(drop=True)
    result.keep(pd.concat([chosen, chosen])[::-1].assign(lift=0)).save(tmp_path)
    kept = load(tmp_path)
    pd.testing.assert_frame_equal(kept.rules, chosen)
    assert "2 rules in at least 2 of 6 baskets" in repr(kept)
    assert kept.recommend(["cracker"], 2, fill="popular")["antecedent"].tolist() == [["cracker"], []]
    assert len(kept.score(SHOP).rules) == 2
    assert result.keep(chosen[:0]).recommend([]).empty
    with pytest.raises(UserError, match="Row 0 of the frame is no row"):
        kept.keep(result.rules[-1:])


def test_rules_need_the_subsets_of_kept_itemsets(result):
    pairs = result.keep(result.itemsets[result.itemsets["items"].map(len) == 2])
    assert pairs.summary["itemsets_by_length"] == {"2": 4}
    with pytest.raises(UserError, match="count of every subset"):
        pairs.derive_rules(min_confidence=0.5)


def test_derive_rules(result):
    derived = mine(SHOP, min_count=1).derive_rules(min_confidence=0.5, min_count=2)
    pd.testing.assert_frame_equal(derived.rules, result.rules)
    with pytest.raises(UserError, match=r"^This result was mined at a count of 2, so `min_support`"):
        result.derive_rules(min_confidence=0.5, min_count=1)


def test_new_baskets_are_mapped_as_the_mined_ones_were():
    mapped = mine(SHOP, min_count=5, item_map={"beer": "drink", "coke": "drink"})
    assert mapped.score([["beer"], ["tea"]]).itemsets["count"].tolist() == [1]


def test_new_rows_are_cut_at_the_saved_edges():
    people = pd.DataFrame({"age": [20, 30, 60, 70], "drink": ["cola", "cola", "tea", "tea"]})
    rules = mine(people, layout="categorical", quantiles="age=2", min_count=2).derive_rules(min_confidence=1)
    advice = rules.recommend(pd.DataFrame({"age": [1, 2]}), layout="categorical", quantiles="age=2")
    assert advice["item"].tolist() == ["drink=cola"] * 2


def test_the_generated_keywords_are_up_to_date():
    on_disk, wanted = (
        ast.dump(ast.parse(text)) for text in (signatures.GENERATED.read_text(), signatures.generated_source())
    )
    assert on_disk == wanted, "An option has changed. Run: ./run pipelines.library.signatures"


def test_help_shows_each_keyword():
    assert inspect.signature(mine).parameters["min_length"].default == 1
    shown = pydoc.render_doc(mine, renderer=pydoc.plaintext)
    assert "min_count: int | None = None" in shown
    assert "min_count: The least number of baskets" in shown
    assert "min_lift" in inspect.signature(Result.derive_rules).parameters


def test_errors_name_keywords_and_leave_the_users_text():
    with pytest.raises(UserError) as caught:
        mine(SHOP, min_support="a --b")
    assert str(caught.value).startswith("`min_support` must be")
    assert 'not "a --b". For a number of baskets, use `min_count`.' in str(caught.value)
    assert "Lower `min_support`" in repr(mine(SHOP, min_count=9))


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("max_confidence", None),
        ("max_lift", None),
        ("include_item", None),
        ("antecedents", "antecedent"),
        ("max_antecedent_length", None),
        ("max_len", "max_length"),
    ],
)
def test_no_opposite_is_offered(name, offered):
    with pytest.raises(UserError, match=f"Did you mean `{offered}`" if offered else f"(?m)`{name}`.$"):
        mine(SHOP, **{name: 1})


def test_a_count_of_any_length_is_shown(result):
    summary = result.summary | {"itemsets": 10**4500, "itemsets_by_length": {"1": 10**4500}}
    assert "1" + ",000" * 1500 + " itemsets" in describe(summary)


def test_a_report_with_no_path_is_for_a_notebook(result):
    assert result.report()._repr_html_().startswith("<iframe")


def test_progress_when_asked_for(capsys):
    mine(SHOP, min_count=1).score(SHOP, progress=True)
    assert "Counting itemsets" in capsys.readouterr().err
