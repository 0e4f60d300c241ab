"""The paper's balanced group step."""

import heapq
import math
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam
import numpy as np

from transforms.counting.layout import Layout
from transforms.counting.pair_counts import PairCounts
from transforms.counting.vocabulary import Vocabulary
from transforms.eclat import weighing
from transforms.eclat.plan import Plan
from transforms.errors import UserError
from transforms.kernels.arrays import members_of
from transforms.option_types import split_options
from transforms.options import MOST_GROUPS, Grouping
from transforms.runtime import progress
from transforms.runtime.elements import Gather
from transforms.runtime.memory import Budget
from transforms.runtime.scope import InProcess, current_scope
from transforms.runtime.spilling import check_scratch_room
from transforms.runtime.workers import known_workers, shard_count, usable_cores

# All values of a key may travel as one element, which Beam caps at 2 GiB.
MOST_GROUP_BYTES = 1_900_000_000
COMFORTABLE_GROUP_BYTES = 600_000_000
_ALWAYS_ALLOWED_BYTES = 32 << 20
_MEMORY_PER_BYTE = 4  # A worker holds its group's rows, a joined copy, an index of them, and the class that it mines.
_WEIGHT_PER_WORKER, _MOST_WORKERS_BY_WEIGHT = 1e9, 64  # A second of predicted time. Predictions can be far too high.

# Several parts to a fair share, so that errors in their predicted weights cancel out.
_PARTS_PER_SHARE, _FEWEST_PARTS = 16, 512
_PARTS_PER_BATCH = 4096
_FEWEST_GROUPS_SHARING = 4  # For fewer, no pair is too heavy.
_MAGNITUDE = 300


class PartitionGroups(beam.PTransform):
    """In: `PairCounts`. Out: one `Plan`.

    Weighs each prefix's class, gives the heaviest to the lightest group, and repeats. `balance="paper"` weighs by the
    paper's equation 1. `balance="cost"` predicts the time to mine, and splits heavy classes by their next items.

    Without `groups` there is one for each worker, or more if they would be too large for `memory`. Where the number
    of workers is unknown, the data's size decides. A plan with a group that no worker could hold is refused.
    """

    def __init__(
        self, vocabulary: beam.PCollection[Vocabulary], *, whole_baskets: bool = False, **grouping: Any
    ) -> None:
        super().__init__()
        self._vocabulary, self._whole_baskets = vocabulary, whole_baskets
        (self._grouping,) = split_options(grouping, Grouping)

    def expand(self, pair_counts: beam.PCollection[PairCounts]) -> beam.PCollection[Plan]:
        pipeline, grouping = pair_counts.pipeline, self._grouping
        planner = _Planner(grouping, self._whole_baskets, known_workers(pipeline), Budget.of(pipeline, grouping.memory))
        parts = pair_counts | "Weigh" >> beam.Map(planner.weigh, beam.pvalue.AsSingleton(self._vocabulary))
        return (parts, self._vocabulary) | "Divide" >> Gather(planner.plan, Plan)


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
    """Divides each order of magnitude by itself, so that one huge, wrong weight cannot push all work onto one group."""
    magnitudes = np.log((1 + weights.max()) / (1 + weights)) // np.log(_MAGNITUDE)
    groups, dealt = np.empty(len(weights), np.int64), 0
    for magnitude in np.unique(magnitudes):
        alike = np.flatnonzero(magnitudes == magnitude)
        groups[alike] = (dealt + divide(weights[alike], group_count)) % group_count
        dealt += len(alike)
    return groups


@dataclass(frozen=True)
class _Planner:
    grouping: Grouping
    whole_baskets: bool
    workers: int | None
    budget: Budget
    spills_here: bool = field(default_factory=lambda: isinstance(current_scope(), InProcess))

    @property
    def _comfortable_bytes(self) -> int:
        return min(COMFORTABLE_GROUP_BYTES, self.budget.for_each_worker // _MEMORY_PER_BYTE)

    @property
    def _most_bytes(self) -> int:
        return min(MOST_GROUP_BYTES, max(2 * self._comfortable_bytes, _ALWAYS_ALLOWED_BYTES, self.budget.total // 8))

    def weigh(self, pairs: PairCounts, vocabulary: Vocabulary) -> Any:
        if self.grouping.balance == "paper":
            return weighing.paper_weights(pairs)
        return weighing.joined(weighing.cost_weights(pairs, Layout(vocabulary, self.whole_baskets)), _PARTS_PER_BATCH)

    def plan(self, weighed: list[np.ndarray], vocabularies: list[Vocabulary]) -> Plan:
        layout = Layout(vocabularies[0], self.whole_baskets)
        parts = np.concatenate([np.empty(0, weighing.PART), *weighed])
        if self.whole_baskets:
            parts = weighing.with_every_item(parts, layout, self.grouping.balance)
        if not len(parts):
            return Plan(layout, [], [], np.empty(0, np.int64))
        progress.PLANNING.report()
        parts = parts[np.argsort(parts["prefix"], kind="stable")]
        groups = self.grouping.groups
        plan = self._divided(parts, layout, groups) if groups else self._fewest_that_fit(parts, layout)
        if (largest := plan.predicted_bytes.max()) > self._most_bytes:
            raise self._too_large(largest)
        if self.spills_here and (shuffled := plan.predicted_bytes.sum()) > self.budget.for_batches:
            check_scratch_room(int(shuffled - self.budget.for_batches))
        return plan

    def _too_large(self, size: int) -> UserError:
        remedies = ["Raise --groups or leave it out"] if self.grouping.groups else []
        remedies += [f"give --memory {math.ceil(8 * size / 2**30)}G"] if size <= MOST_GROUP_BYTES else []
        remedies += ["raise --min_support or --min_count, so that a sample can propose the itemsets"]
        advice = ", or ".join(remedies)
        return UserError(
            f"One group would need about {size / 1e9:.2g} GB of baskets, and a worker can take "
            f"{self._most_bytes / 1e9:.2g} GB. {advice[0].upper()}{advice[1:]}."
        )

    def _workers_for(self, parts: np.ndarray, layout: Layout) -> int:
        """Where the engine does not say, as many as the data's size and its predicted time could keep busy."""
        by_time = min(int(parts["weight"].sum() // _WEIGHT_PER_WORKER), _MOST_WORKERS_BY_WEIGHT)
        return self.workers or max(usable_cores(), by_time, shard_count(None, layout.ranked_bytes))

    def _fewest_that_fit(self, parts: np.ndarray, layout: Layout) -> Plan:
        """More groups shuffle more in all, and do not always make the largest smaller."""
        workers = self._workers_for(parts, layout)
        plans = [self._divided(parts, layout, workers)]
        while plans[-1].predicted_bytes.max() > self._comfortable_bytes:
            group_count = workers << len(plans)
            if group_count > min(2 * len(parts), MOST_GROUPS):
                enough = max(min(self._most_bytes, 1.25 * plans[-1].predicted_bytes.max()), self._comfortable_bytes)
                return next((plan for plan in plans if plan.predicted_bytes.max() <= enough), plans[-1])
            plans.append(self._divided(parts, layout, group_count))
        return plans[-1]

    def _divided(self, parts: np.ndarray, layout: Layout, group_count: int) -> Plan:
        if self.grouping.balance == "cost":
            parts = weighing.joined(parts, max(_PARTS_PER_SHARE * group_count, _FEWEST_PARTS) if group_count > 1 else 1)
        is_shared = self.grouping.balance == "cost" and group_count >= _FEWEST_GROUPS_SHARING
        parts, tasks = weighing.tasks_of(parts, group_count if is_shared else 1)
        weights = parts["weight"] + parts["set_up"]
        deal = _divide_by_magnitude if self.grouping.balance == "cost" else divide
        groups = deal(weights, min(group_count, len(parts)))
        members = members_of(groups, 1 + groups.max())
        cells_from = np.cumsum(layout.vocabulary.counts[::-1])[::-1]
        predicted_bytes = [_predict_bytes(parts[own], layout, cells_from) for own in members]
        return Plan(
            layout, [tasks[own] for own in members], [weights[own] for own in members], np.array(predicted_bytes)
        )


def _predict_bytes(parts: np.ndarray, layout: Layout, cells_from: np.ndarray) -> int:
    """An estimate of the rows and bitmaps that are sent to a group. It is usually high, and can be a little low."""
    vocabulary = layout.vocabulary
    prefixes, firsts = np.unique(parts["prefix"], return_index=True)
    sparse, whole = prefixes < layout.first_dense, layout.whole_baskets
    columns = len(vocabulary) - (layout.first_dense if whole else prefixes[~sparse].min(initial=len(vocabulary)))
    row_ends = min(vocabulary.baskets, vocabulary.counts[prefixes[sparse]].sum())
    cells = min(parts["cells"][firsts][sparse].sum(), cells_from[0 if whole else prefixes[0]] + row_ends)
    return int(cells) * layout.cell_bytes + int(columns) * vocabulary.baskets // 8
