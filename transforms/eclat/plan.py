"""Which group mines what."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from transforms.counting.vocabulary import Vocabulary
from transforms.kernels.arrays import Lists
from transforms.runtime.coding import batch_element


@batch_element
@dataclass(frozen=True, eq=False)
class Plan:
    """Group `g` mines `tasks[g]`: classes, or ranges of a split class's second items (see `kernels.search.TASK`).

    `task_weights` mirrors `tasks`, and `predicted_bytes` has an entry for each group. No group is empty.
    """

    vocabulary: Vocabulary
    tasks: list[np.ndarray]
    task_weights: list[np.ndarray]
    predicted_bytes: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        """Of each group."""
        return np.array([weights.sum() for weights in self.task_weights])

    def task_shares(self, group: int) -> tuple[np.ndarray, np.ndarray]:
        """The prefix of each of the group's tasks, rising, and its share of all groups' weight."""
        return self.tasks[group]["prefix"], self.task_weights[group] / (self.weights.sum() or 1)

    def prefixes(self, group: int) -> list[str]:
        """The items whose classes the group mines, in whole or in part."""
        return self.vocabulary.names.take(np.unique(self.tasks[group]["prefix"])).to_pylist()

    def sparse_tasks(self, group: int) -> np.ndarray:
        return self.tasks[group][self.tasks[group]["prefix"] < self.vocabulary.first_dense]

    def dense_tasks(self, group: int) -> np.ndarray:
        return self.tasks[group][self.tasks[group]["prefix"] >= self.vocabulary.first_dense]

    @cached_property
    def first_columns(self) -> list[int]:
        """For each group, the first dense item whose bitmap it needs. It needs all later ones too."""
        if self.vocabulary.keeps_baskets_whole:
            return [self.vocabulary.first_dense] * len(self.tasks)
        return [int(self.dense_tasks(g)["prefix"].min(initial=len(self.vocabulary))) for g in range(len(self.tasks))]

    @cached_property
    def groups_of_sparse_prefix(self) -> Lists:
        prefixes = [np.unique(self.sparse_tasks(group)["prefix"]) for group in range(len(self.tasks))]
        groups = np.repeat(np.arange(len(prefixes)), np.array([*map(len, prefixes)], np.int64))
        flat = np.concatenate([np.empty(0, np.int32), *prefixes])
        return Lists.of(np.bincount(flat, minlength=len(self.vocabulary)), groups[np.argsort(flat, kind="stable")])
