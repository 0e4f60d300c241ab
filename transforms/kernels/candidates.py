"""Apriori's candidates: how a level is stored, joined and pruned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Lists, list_at
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import ABSENT
from transforms.kernels.set_index import SetIndex, find_subset, item_hash, set_hash


class Runs(NamedTuple):
    """Sorted itemsets of one length. Run `i` is line `i` of the int32 `prefixes`, followed by each of `lasts[i]`."""

    prefixes: np.ndarray
    lasts: Lists

    @classmethod
    def joining(cls, parts: Sequence[Runs]) -> Runs:
        if len(parts) == 1:
            return parts[0]
        return cls(np.concatenate([part.prefixes for part in parts]), Lists.joining([part.lasts for part in parts]))

    @property
    def itemset_count(self) -> int:
        return len(self.lasts.values)

    @property
    def joins(self) -> np.ndarray:
        """How many candidates each run makes before pruning."""
        lengths = self.lasts.lengths.astype(np.int64)
        return lengths * (lengths - 1) // 2

    def take(self, runs: np.ndarray) -> Runs:
        return Runs(self.prefixes[runs], self.lasts.take(runs))

    def keep(self, kept: np.ndarray) -> Runs:
        """The itemsets whose flag is set."""
        lengths = np.add.reduceat(kept, self.lasts.offsets[:-1], dtype=np.int32)
        return Runs(self.prefixes[lengths > 0], Lists.of(lengths[lengths > 0], self.lasts.values[kept]))

    def itemsets(self, start: int, stop: int) -> np.ndarray:
        """A line for each of these itemsets."""
        first, last = np.searchsorted(self.lasts.offsets, [start, stop - 1], side="right") - 1
        repeats = np.diff(self.lasts.offsets[first : last + 2].clip(start, stop))
        return np.column_stack([self.prefixes[first : last + 1].repeat(repeats, axis=0), self.lasts.values[start:stop]])


def join_and_prune(frequent: Runs, first_run: int, stop_run: int) -> Runs:
    """The next level's candidates from some runs: each two of a run joined, if all other subsets are frequent too."""
    most_runs = int(frequent.lasts.offsets[stop_run] - frequent.lasts.offsets[first_run])
    prefixes = np.empty((most_runs + 1, frequent.prefixes.shape[1] + 1), np.int32)
    lasts = Lists(np.zeros(most_runs + 1, np.int32), np.empty(frequent.joins[first_run:stop_run].sum(), np.int32))
    index = SetIndex.of(Lists.of_matrix(frequent.prefixes))
    size = _join_and_prune(index, frequent.lasts, first_run, stop_run, Runs(prefixes, lasts))
    return Runs(prefixes[:size], Lists(lasts.offsets[: size + 1], lasts.values[: lasts.offsets[size]]))


@inlined
def _keep_common(items: np.ndarray, others: np.ndarray) -> int:
    """Moves the items that are among `others` to the front, and returns how many they are. Both are sorted."""
    kept = position = other = np.uint64(0)
    while position < len(items) and other < len(others):
        item, other_item = items[position], others[other]
        if item == other_item:
            items[kept] = item
            kept += np.uint64(1)
        position += np.uint64(item <= other_item)
        other += np.uint64(item >= other_item)
    return int(np.int64(kept))


@kernel
def _join_and_prune(index: SetIndex, lasts: Lists, first_run: int, stop_run: int, candidates: Runs) -> int:
    """The candidates that share a prefix are pruned together, by the runs of that prefix's subsets."""
    size = 0
    for run in range(first_run, stop_run):
        shared, siblings = list_at(index.sets, run), list_at(lasts, run)
        shared_hash = set_hash(shared)
        for sibling in range(len(siblings) - 1):
            prefix, joined = candidates.prefixes[size], candidates.lasts.values[candidates.lasts.offsets[size] :]
            for position in range(len(shared)):
                prefix[position] = shared[position]
            prefix[len(shared)] = siblings[sibling]
            count = len(siblings) - sibling - 1
            for position in range(count):
                joined[position] = siblings[sibling + 1 + position]

            prefix_hash = shared_hash + item_hash(siblings[sibling])
            for position in range(len(shared) - 1, -1, -1):
                other = find_subset(index, prefix, 1 << position, prefix_hash - item_hash(shared[position]))
                count = 0 if other == ABSENT else _keep_common(joined[:count], list_at(lasts, other))
                if count == 0:
                    break
            candidates.lasts.offsets[size + 1] = candidates.lasts.offsets[size] + count
            size += count > 0
    return size
