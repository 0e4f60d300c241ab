"""The options of rules and recommendations."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from transforms import option_types as types
from transforms import text
from transforms.errors import UserError
from transforms.option_types import Options, one_of, option, whole_number
from transforms.options import NO_LENGTH_LIMIT
from transforms.rules.measures import EXTRA_MEASURES


@dataclass(frozen=True, kw_only=True)
class RuleOptions(Options):
    """Rules"""

    min_confidence: Decimal | None = option(
        None, types.share, "SHARE", "Find rules that hold at least this often, such as 0.5 or 50%."
    )
    min_lift: Decimal | None = option(None, types.ratio, "X", "Keep rules with at least this lift.")
    max_consequent_length: int = option(
        1, whole_number(0, NO_LENGTH_LIMIT), "N", "The most items on a rule's right side. 0 means any number."
    )
    antecedent: tuple[str, ...] = option(
        (), types.item, "ITEM", "Only these items may stand on the left. Repeat it for more.", repeatable=True
    )
    consequent: tuple[str, ...] = option(
        (), types.item, "ITEM", "Only these items may stand on the right. Repeat it for more.", repeatable=True
    )
    consequent_column: tuple[str, ...] = option(
        (),
        types.column,
        "NAME",
        "Only the items of this categorical or onehot column may stand on the right. Repeat it for more.",
        repeatable=True,
    )
    prune_redundant: bool = option(
        False, types.switch, "", "Drop a rule if a part of its left side predicts its right side as confidently."
    )
    max_p_value: Decimal | None = option(
        None, types.share, "P", "Keep rules whose one-sided Fisher test gives at most this, and add a p_value column."
    )
    measure: tuple[str, ...] = option(
        (), one_of(*EXTRA_MEASURES), "NAME", f"Add a column: {', '.join(EXTRA_MEASURES)}. Repeatable.", repeatable=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, _, default in self.declared():
            if not self.wanted and getattr(self, name) != default:
                raise UserError(f"--{name} is about rules, which need --min_confidence. Give it, even if as 0.")

    @property
    def named_items(self) -> dict[str, tuple[str, ...]]:
        return {"antecedent": self.antecedent, "consequent": self.consequent}

    @property
    def wanted(self) -> bool:
        return self.min_confidence is not None

    @property
    def extra_measures(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.measure + (() if self.max_p_value is None else ("p_value",))))

    def may_be_consequents(self, names: pa.Array) -> np.ndarray:
        """Flags the items that `consequent` or `consequent_column` allows, or every item if neither is given."""
        allowed = np.array(pc.is_in(names, text.strings(self.consequent)))
        for column in self.consequent_column:
            allowed |= are_of_column(names, column)
        return allowed | (not self.consequent and not self.consequent_column)

    def check_layout(self, layout: str | None) -> None:
        """Refuses `consequent_column` if the baskets were read in a layout whose items do not name their column."""
        if self.consequent_column and layout not in ("categorical", "onehot"):
            raise UserError(
                "--consequent_column is for --layout categorical or onehot, in which each item belongs to a column. "
                "Give one of those, or name the items with --consequent."
            )


def are_of_column(names: pa.Array, column: str) -> np.ndarray:
    """Flags the items of a column such as `age`: `age=30`, `age<30`, `30<=age<50`, `age>=50`, or `age` if one-hot."""
    name, edge = re.escape(column), r"-?\d[\d.e+-]*"
    pattern = rf"(?s)^({name}(=.*|(<|>=){edge})?|{edge}<={name}<{edge})$"
    return np.array(pc.match_substring_regex(names, pattern, ignore_case=True))


@dataclass(frozen=True, kw_only=True)
class RecommendOptions(Options):
    """Recommendations"""

    top_n: int = option(5, whole_number(1, NO_LENGTH_LIMIT), "N", "The most items to recommend for a basket.")
