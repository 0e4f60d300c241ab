"""The paper's balanced group step."""

import heapq
from dataclasses import dataclass
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.pair_counts import PairCounts
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat import weighing
from transforms.eclat.plan import Plan
from transforms.errors import UserError
from transforms.kernels.arrays import members_of, narrowed
from transforms.kernels.search import TASK
from transforms.options import MOST_GROUPS, Grouping
from transforms.runtime import progress
from transforms.runtime.elements import Gather
from transforms.runtime.shuffling import worker_count

# All values of a key may travel as one element, which Beam caps at 2 GiB.
MOST_GROUP_BYTES = 1_900_000_000
COMFORTABLE_GROUP_BYTES = 600_000_000

# Several parts to a fair share, so that errors in their predicted weights cancel out.
_PARTS_PER_SHARE, _FEWEST_PARTS = 16, 512
_PARTS_PER_BATCH = 4096
_MAGNITUDE = 300


class PartitionGroups(beam.PTransform):
    """In: `PairCounts`. Out: one `Plan`.

    Weighs each prefix's class, gives the heaviest to the lightest group, and repeats. `balance="paper"` weighs by the
    paper's equation 1. `balance="cost"` predicts the time to mine, and splits heavy classes by their second item.
    Without `groups` there is one for each worker, or more if they would be too large. A plan with a group that no
    runner could carry is refused.
    """

    def __init__(self, vocabulary: beam.PCollection[Vocabulary], **grouping: Any) -> None:
        super().__init__()
        self._vocabulary, self._grouping = vocabulary, Grouping(**grouping)

    def expand(self, pair_counts: beam.PCollection[PairCounts]) -> beam.PCollection[Plan]:
        vocabulary = beam.pvalue.AsSingleton(self._vocabulary)
        parts = pair_counts | "Weigh" >> beam.Map(_weigh, vocabulary, self._grouping.balance)
        planner = _Planner(self._grouping, worker_count(pair_counts.pipeline))
        return (parts, self._vocabulary) | "Divide" >> Gather(planner, Plan)


def divide(weights: np.ndarray, group_count: int) -> np.ndarray:
    """The paper's `divide`: the group of each weight."""
    groups = np.empty(len(weights), np.int64)
    lightest = [(0.0, 0, group) for group in range(group_count)]
    order = np.argsort(-weights, kind="stable")
    for index, weight in zip(order.tolist(), weights[order].tolist(), strict=True):
        load, members, group = lightest[0]
        heapq.heapreplace(lightest, (load + weight, members + 1, group))
        groups[index] = group
    return groups


def _divide_by_magnitude(weights: np.ndarray, group_count: int) -> np.ndarray:
    """A vast prediction is often wrong. Were far lighter parts to make up for it, one group could get all real work."""
    magnitudes = np.log((1 + weights.max()) / (1 + weights)) // np.log(_MAGNITUDE)
    groups, dealt = np.empty(len(weights), np.int64), 0
    for magnitude in np.unique(magnitudes):
        alike = np.flatnonzero(magnitudes == magnitude)
        groups[alike] = (dealt + divide(weights[alike], group_count)) % group_count
        dealt += len(alike)
    return groups


def _weigh(pairs: PairCounts, vocabulary: Vocabulary, balance: str) -> Any:
    if balance == "paper":
        return weighing.paper_weights(pairs)
    return weighing.joined(weighing.cost_weights(pairs, vocabulary), _PARTS_PER_BATCH)


@dataclass(frozen=True)
class _Planner:
    grouping: Grouping
    workers: int

    def __call__(self, weighed: list[np.ndarray], vocabularies: list[Vocabulary]) -> Plan:
        (vocabulary,) = vocabularies
        parts = np.concatenate([np.empty(0, weighing.PART), *weighed])
        if vocabulary.keeps_baskets_whole:
            parts = weighing.with_every_item(parts, vocabulary, self.grouping.balance)
        if not len(parts):
            return Plan(vocabulary, [], [], np.empty(0, np.int64))
        progress.PLANNING.report()
        parts = parts[np.argsort(parts["prefix"], kind="stable")]
        if self.grouping.groups:
            plan = self._plan(parts, vocabulary, self.grouping.groups)
        else:
            plan = self._fewest_that_fit(parts, vocabulary)
        if (largest := plan.predicted_bytes.max()) > MOST_GROUP_BYTES:
            remedy = "Raise --groups or leave it out" if self.grouping.groups else "Mine a sample of the baskets"
            raise UserError(
                f"One group would need about {largest / 1e9:.1f} GB of baskets, and Beam can carry "
                f"{MOST_GROUP_BYTES / 1e9:.1f} GB. {remedy}, or raise --min_support or --min_count."
            )
        return plan

    def _fewest_that_fit(self, parts: np.ndarray, vocabulary: Vocabulary) -> Plan:
        """More groups shuffle more in all, and do not always make the largest smaller."""
        plans = [self._plan(parts, vocabulary, self.workers)]
        while plans[-1].predicted_bytes.max() > COMFORTABLE_GROUP_BYTES:
            group_count = self.workers << len(plans)
            if group_count > min(2 * len(parts), MOST_GROUPS):
                return next((plan for plan in plans if plan.predicted_bytes.max() <= MOST_GROUP_BYTES), plans[-1])
            plans.append(self._plan(parts, vocabulary, group_count))
        return plans[-1]

    def _plan(self, parts: np.ndarray, vocabulary: Vocabulary, group_count: int) -> Plan:
        if self.grouping.balance == "cost":
            parts = weighing.joined(parts, max(_PARTS_PER_SHARE * group_count, _FEWEST_PARTS) if group_count > 1 else 1)
        tasks = np.empty(len(parts), TASK)
        tasks["prefix"] = parts["prefix"]
        tasks["first_second"], tasks["stop_second"] = weighing.second_ranges(parts)
        weights = parts["weight"] + parts["set_up"]
        deal = _divide_by_magnitude if self.grouping.balance == "cost" else divide
        groups = deal(weights, min(group_count, len(parts)))
        members = members_of(groups, 1 + groups.max())
        cells_from = np.cumsum(vocabulary.counts[::-1])[::-1]
        predicted_bytes = [_predict_bytes(parts[own], vocabulary, cells_from) for own in members]
        return Plan(
            vocabulary, [tasks[own] for own in members], [weights[own] for own in members], np.array(predicted_bytes)
        )


def _predict_bytes(parts: np.ndarray, vocabulary: Vocabulary, cells_from: np.ndarray) -> int:
    """The rows and bitmaps that are sent to a group: an upper bound, unless baskets are kept whole."""
    prefixes, firsts = np.unique(parts["prefix"], return_index=True)
    sparse, whole = prefixes < vocabulary.first_dense, vocabulary.keeps_baskets_whole
    columns = len(vocabulary) - (vocabulary.first_dense if whole else prefixes[~sparse].min(initial=len(vocabulary)))
    row_ends = min(vocabulary.baskets, vocabulary.counts[prefixes[sparse]].sum())
    cells = min(parts["cells"][firsts][sparse].sum(), cells_from[0 if whole else prefixes[0]] + row_ends)
    return int(cells) * narrowed(np.array([len(vocabulary)])).itemsize + int(columns) * vocabulary.baskets // 8
