"""All that a mining job is asked."""

from dataclasses import dataclass, field

from transforms.options import Grouping, Selection, Threshold
from transforms.results.itemsets import ITEMSETS
from transforms.results.tables import Table
from transforms.rules.batches import rules_table
from transforms.rules.options import RuleOptions


@dataclass(frozen=True)
class Query:
    threshold: Threshold
    selection: Selection
    rules: RuleOptions = field(default_factory=RuleOptions)
    grouping: Grouping = field(default_factory=Grouping)

    def __post_init__(self) -> None:
        if self.rules.wanted:
            self.threshold.require("--min_confidence")
        self.selection.check_threshold(self.threshold)

    @property
    def tables(self) -> list[Table]:
        return [ITEMSETS, rules_table(self.rules.extra_measures)] if self.rules.wanted else [ITEMSETS]
