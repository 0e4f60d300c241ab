import pytest

from transforms import UserError, text
from transforms.rules.options import RuleOptions

OWN = ["Age (é)=old", "age (é)<-3.5", "30<=age (é)<1e+22", "age (é)>=50", "age (é)"]
OTHERS = ["page (é)=1", "age (é) group=1", "note=age (é)=1", "age (é)<x=1", "tea"]


def allowed(**options):
    names = text.strings(OWN + OTHERS)
    return names.filter(RuleOptions(min_confidence=0, **options).may_be_consequents(names)).to_pylist()


def test_a_column_allows_its_own_items_beside_those_that_are_named():
    assert allowed() == OWN + OTHERS
    assert allowed(consequent_column="AGE (É)") == OWN
    assert allowed(consequent_column="age (é)", consequent="tea") == [*OWN, "tea"]


def test_refuses_a_layout_whose_items_have_no_column():
    with pytest.raises(UserError, match="--layout categorical"):
        RuleOptions(min_confidence=0, consequent_column="age").check_layout("long")
