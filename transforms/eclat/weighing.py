"""Weighs classes, and cuts the heavy ones into parts by their second item, and into shares by their third."""

import numpy as np

from transforms.counting.layout import Layout
from transforms.counting.pair_counts import PairCounts
from transforms.counting.vocabulary import Vocabulary
from transforms.kernels import costs
from transforms.kernels.arrays import offsets_of, run_starts
from transforms.kernels.tasks import ANY_SECOND, whole_classes
from transforms.kernels.weights import ClassPairs, second_costs

# A part of a class runs from `first_second` to where the class's next part starts. `weight` is its own, and `set_up`
# is the weight of building the class, which each group that has a part of it bears again.
PART = np.dtype(
    [("prefix", np.int32), ("first_second", np.int32), ("weight", float), ("set_up", float), ("cells", np.int64)]
)

# Fitted to the times of documents' classes. A stronger link is a pattern of a few items, not a trait of the baskets.
_FURTHER_SHRINKAGE, _MOST_SHRINKAGE = 0.75, 0.7
# Each share builds its class and its pairs again. Finer shares are more even, but the slowest group ends later.
_SHARES_PER_GROUP, _SET_UPS_PER_SHARE = 128, 16


def paper_weights(pairs: PairCounts) -> np.ndarray:
    """Equation 1: log(n - 1) + log(sum of the n tid-lists' lengths). A class of one pair has nothing to intersect."""
    starts = run_starts(pairs.prefixes)
    sizes = np.diff(starts, append=len(pairs.prefixes))
    parts = _one_for_each_pair(pairs)[starts]
    parts["weight"] = np.log(np.maximum(sizes - 1, 1)) + np.log(np.add.reduceat(pairs.counts, starts))
    parts["weight"][sizes == 1] = 0
    return parts


def cost_weights(pairs: PairCounts, layout: Layout) -> np.ndarray:
    """A part for each pair, weighed in predicted nanoseconds."""
    vocabulary, starts = layout.vocabulary, run_starts(pairs.prefixes)
    offsets, prefixes = np.append(starts, len(pairs.prefixes)), pairs.prefixes[starts]
    as_rows, sizes, counts = prefixes < layout.first_dense, np.diff(offsets), vocabulary.counts[prefixes]
    from_rows = _cost_from_rows(counts, pairs.class_cells[starts])
    vectors = vocabulary.baskets / 512
    from_columns = vectors * ((len(vocabulary) - prefixes) * costs.FAST_VECTOR + sizes * costs.FAST_COMPRESSED_VECTOR)

    parts = _one_for_each_pair(pairs)
    classes = ClassPairs(offsets, counts, as_rows, pairs.counts, _rarities(pairs, vocabulary, starts))
    parts["weight"] = second_costs(classes, vocabulary.min_count)
    parts["set_up"] = np.repeat(np.where(as_rows, from_rows, from_columns), sizes)
    return parts


def _rarities(pairs: PairCounts, vocabulary: Vocabulary, starts: np.ndarray) -> np.ndarray:
    """Where the prefix makes its class's items commoner, as a long document does, they do so for each other too."""
    in_class = np.log(vocabulary.counts[pairs.prefixes] / pairs.counts)
    overall = np.log(vocabulary.baskets / vocabulary.counts[pairs.seconds])
    shrinkage = np.add.reduceat(in_class, starts) / (np.add.reduceat(overall, starts) + 1e-9)
    return in_class * np.repeat(
        np.clip(shrinkage, _MOST_SHRINKAGE, 1) ** _FURTHER_SHRINKAGE, np.diff(starts, append=len(in_class))
    )


def with_every_item(parts: np.ndarray, layout: Layout, balance: str) -> np.ndarray:
    """With whole baskets an item needs a class even if it starts no pair, and each class holds earlier items too."""
    vocabulary = layout.vocabulary
    added = np.zeros(len(missing := np.setdiff1d(np.arange(len(vocabulary)), parts["prefix"])), PART)
    added["prefix"] = missing
    parts = np.concatenate([parts, added])
    counts = vocabulary.counts[parts["prefix"]]
    parts["cells"] = np.maximum(parts["cells"], counts * (2 + vocabulary.counts.sum() / max(vocabulary.baskets, 1)))
    if balance == "cost" and layout.first_dense:
        parts["set_up"] = _cost_from_rows(counts, parts["cells"])
    return parts


def joined(parts: np.ndarray, into: int) -> np.ndarray:
    """Joins each class's neighbouring parts until they weigh about `1 / into` of all, or twice their set-up."""
    starts = run_starts(parts["prefix"])
    before = np.cumsum(parts["weight"]) - parts["weight"]
    before_in_class = before - np.repeat(before[starts], np.diff(starts, append=len(parts)))
    wanted = np.maximum((parts["weight"].sum() + parts["set_up"][starts].sum()) / into, 2 * parts["set_up"])
    kept = np.union1d(starts, run_starts(np.floor(before_in_class / np.maximum(wanted, 1))))
    result = parts[kept]
    result["weight"] = np.add.reduceat(parts["weight"], kept)
    return result


def tasks_of(parts: np.ndarray, most_shares: int) -> tuple[np.ndarray, np.ndarray]:
    """Cuts heavy parts into shares by their third item. Returns a part, with its own weight, and a task for each."""
    wanted = np.maximum(parts["weight"].sum() / (_SHARES_PER_GROUP * most_shares), _SET_UPS_PER_SHARE * parts["set_up"])
    shares = np.clip(parts["weight"] / np.maximum(wanted, 1), 1, most_shares).astype(np.int64)
    tasks = whole_classes(parts["prefix"])
    (tasks["first_second"], tasks["stop_second"]), tasks["shares"] = _second_ranges(parts), shares
    parts, tasks = parts.repeat(shares), tasks.repeat(shares)
    tasks["share"] = np.arange(len(tasks)) - offsets_of(shares)[:-1].repeat(shares)
    parts["weight"] /= tasks["shares"]
    return parts, tasks


def _second_ranges(parts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each part starts and stops. A class's parts cover every second item between them."""
    opens = np.diff(parts["prefix"], prepend=-1) != 0
    firsts = np.where(opens, 0, parts["first_second"])
    return firsts, np.where(np.roll(opens, -1), ANY_SECOND, np.roll(firsts, -1))


def _cost_from_rows(counts: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return costs.DISTANT_ROW * counts + 3 * costs.CELL * cells


def _one_for_each_pair(pairs: PairCounts) -> np.ndarray:
    parts = np.zeros(len(pairs.prefixes), PART)
    parts["prefix"], parts["first_second"], parts["cells"] = pairs.prefixes, pairs.seconds, pairs.class_cells
    return parts
