"""Which group mines what."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from transforms.counting.layout import Layout
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists
from transforms.kernels.tasks import prefixes_of, whole_classes
from transforms.runtime.coding import batch_element

_TRUSTED_QUANTILE = 0.9
_MOST_OF_THE_ROWS = 0.95


class Assignment(NamedTuple):
    """One group's part of a plan: the prefix of each of its tasks, rising, and each one's share of all work."""

    group: int = 0
    weight: float = 0.0
    prefixes: np.ndarray = np.empty(0)
    shares: np.ndarray = np.empty(0)

    def share_before(self, prefix: float) -> float:
        """The share of the classes of rarer prefixes, which are mined first."""
        return float(self.shares[: np.searchsorted(self.prefixes, prefix)].sum())


@batch_element
@dataclass(frozen=True, eq=False)
class Plan:
    """Group `g` mines `tasks[g]`: classes, or parts of split ones (see `kernels.tasks`).

    `task_weights` mirrors `tasks`, and `predicted_bytes` has an entry for each group. No group is empty.
    """

    layout: Layout
    tasks: list[np.ndarray]
    task_weights: list[np.ndarray]
    predicted_bytes: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """The predicted weight of each group."""
        return np.array([weights.sum() for weights in self.task_weights])

    @classmethod
    def of_one_group(cls, layout: Layout) -> Plan:
        """Every class in one group, which takes no pair counts to plan."""
        tasks = whole_classes(np.arange(len(layout.vocabulary)))
        return cls(layout, [tasks], [np.ones(len(tasks))], np.array([layout.ranked_bytes]))

    @property
    def vocabulary(self) -> Vocabulary:
        return self.layout.vocabulary

    @property
    def cuts_rows(self) -> bool:
        """Whether each group is sent only its part of a row. One or two groups that need most of each get it all."""
        return len(self.tasks) > 2 or self.predicted_bytes.min() < self.layout.ranked_bytes * _MOST_OF_THE_ROWS

    def assignment(self, group: int) -> Assignment:
        return Assignment(group, float(self.weights[group]), self.tasks[group]["prefix"], self._shares[group])

    @cached_property
    def _shares(self) -> list[np.ndarray]:
        """For showing progress. A vast prediction is usually wrong, and would make all other work look like none."""
        most = np.quantile(np.concatenate(self.task_weights), _TRUSTED_QUANTILE)
        weights = [np.minimum(own, most) for own in self.task_weights]
        total = sum(own.sum() for own in weights) or 1
        return [own / total for own in weights]

    def prefixes(self, group: int) -> list[str]:
        """The items whose classes the group mines, in whole or in part."""
        return self.vocabulary.names.take(prefixes_of(self.tasks[group])).to_pylist()

    def sparse_tasks(self, group: int) -> np.ndarray:
        return self.tasks[group][self.tasks[group]["prefix"] < self.layout.first_dense]

    def dense_tasks(self, group: int) -> np.ndarray:
        return self.tasks[group][self.tasks[group]["prefix"] >= self.layout.first_dense]

    @cached_property
    def first_columns(self) -> list[int]:
        """For each group, the first dense item whose bitmap it needs. It needs all later ones too."""
        if self.layout.whole_baskets:
            return [self.layout.first_dense] * len(self.tasks)
        return [int(self.dense_tasks(g)["prefix"].min(initial=len(self.vocabulary))) for g in range(len(self.tasks))]

    @cached_property
    def groups_of_sparse_prefix(self) -> Lists:
        prefixes = [prefixes_of(self.sparse_tasks(group)) for group in range(len(self.tasks))]
        groups = np.repeat(np.arange(len(prefixes)), np.array([*map(len, prefixes)], np.int64))
        flat = np.concatenate([np.empty(0, np.int32), *prefixes])
        return Lists.of(np.bincount(flat, minlength=len(self.vocabulary)), groups[np.argsort(flat, kind="stable")])
