"""Bottom-up Eclat over the classes of one group: a depth-first search that can pause and resume."""

from collections.abc import Iterator, Sequence
from typing import Self

import numpy as np

from transforms.kernels import layouts, nodes, targets
from transforms.kernels.arrays import aligned, grown
from transforms.kernels.bitmaps import width_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.families import Families, is_full
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS
from transforms.kernels.merging import merged
from transforms.kernels.nodes import EXTENSION, NODE, Arenas, Node
from transforms.kernels.rows import index_rows
from transforms.kernels.targets import Limits, needs_whole_baskets

# A task is the itemsets whose first item is `prefix` and whose second is from `first_second` to `stop_second`.
# A whole class has the range 0 to `ANY_SECOND`.
TASK = np.dtype([(name, np.int32) for name in ("prefix", "first_second", "stop_second")])
ANY_SECOND = np.iinfo(np.int32).max

_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("depth", "first_task", "stop_task", "extensions", "cells", "words")]
)
_DONE = -1
_WORK_PER_CALL = 1 << 27  # About a tenth of a second, after which Python gets its turn.


def whole_classes(prefixes: np.ndarray) -> np.ndarray:
    tasks = np.zeros(len(prefixes), TASK)
    tasks["prefix"], tasks["stop_second"] = prefixes, ANY_SECOND
    return tasks


class Search:
    """Iterating mines `tasks`, in which a class's parts are neighbours. Each result lasts until the next is asked for.

    `limits` may be made stricter between two results. Iterating again starts afresh.
    """

    def __init__(
        self,
        root: np.ndarray,
        extensions: np.ndarray,
        root_rows: np.ndarray,
        cells: np.ndarray,
        words: np.ndarray,
        tasks: np.ndarray,
        limits: Limits,
    ) -> None:
        size = root["stop"] = root["witness_stop"] = len(extensions)
        self._stack, self._tasks, self.limits = np.empty(size + 2, NODE), tasks, limits
        self._stack[0] = root
        indexed_by_item = 1 + size if root["as_rows"] else 1
        self._arenas = Arenas(
            extensions=grown(extensions, 4 * size, size),
            perfect=np.empty(size, np.int32),
            root_rows=root_rows,
            cells=cells,
            words=words,
            counts=np.zeros(indexed_by_item, np.int32),
            places=np.zeros(indexed_by_item, np.int64),
        )

    @classmethod
    def in_rows(cls, pieces: Sequence[np.ndarray], item_counts: np.ndarray, tasks: np.ndarray, limits: Limits) -> Self:
        """The rows may lack baskets in which a prefix has no pair, which `item_counts` include."""
        prefixes = np.unique(tasks["prefix"])
        rows = index_rows(pieces, len(item_counts), prefixes, whole=needs_whole_baskets(limits.target))
        extensions = np.zeros(len(item_counts), EXTENSION)
        extensions["item"], extensions["place"] = range(len(item_counts)), rows.places[:-1]
        extensions["count"], extensions["settled"] = item_counts, item_counts - rows.counts[:-1]

        root = np.zeros((), NODE)
        root["as_rows"] = True
        root["cells_stop"], root["words_stop"] = rows.free, width_of(int(item_counts[prefixes].max(initial=1)))
        return cls(root, extensions, rows.rows, rows.cells, aligned(int(root["words_stop"]), np.uint64), tasks, limits)

    @classmethod
    def in_columns(cls, items: np.ndarray, pieces: Sequence[np.ndarray], tasks: np.ndarray, limits: Limits) -> Self:
        """From pieces of a bitmap for each of `items`. A prefix is extended by the items after it."""
        size = sum(piece.size for piece in pieces)
        words = aligned(3 * size + VECTOR_WORDS, np.uint64)
        columns = np.concatenate(pieces, axis=1, out=words[:size].reshape(len(items), -1))
        extensions = np.zeros(len(items), EXTENSION)
        extensions["item"], extensions["count"] = items, np.bitwise_count(columns).sum(axis=1)

        root = np.zeros((), NODE)
        if limits.max_length > 2:
            columns, root["heavy_width"], root["weight"] = merged(columns)
            words[: columns.size] = columns.ravel()  # NumPy skips this if they are the same memory.
        extensions["place"] = np.arange(len(items)) * columns.shape[1]
        root["width"], root["words_stop"] = columns.shape[1], columns.size
        tasks, order = tasks.copy(), np.argsort(items)
        tasks["prefix"] = order[np.searchsorted(items, tasks["prefix"], sorter=order)]
        return cls(root, extensions, np.empty(0, np.int16), aligned(VECTOR_CELLS, np.int32), words, tasks, limits)

    def __iter__(self) -> Iterator[Families]:
        progress, found = np.zeros(1, _PROGRESS), Families.buffer(len(self._stack))
        self._stack["next"][0] = 0
        while progress["depth"][0] != _DONE:
            arenas = self._arenas
            yield found.first(_advance(self._stack, arenas, self._tasks, self.limits, progress, found))
            top = self._stack[max(progress["depth"][0], 0)]
            self._arenas = arenas._replace(
                extensions=grown(arenas.extensions, progress["extensions"][0], top["witness_stop"]),
                cells=grown(arenas.cells, progress["cells"][0], top["cells_stop"]),
                words=grown(arenas.words, progress["words"][0], top["words_stop"]),
            )


@inlined
def _tasks_of_next_class(tasks: np.ndarray, first: int) -> int:
    stop = first + 1
    while stop < len(tasks) and tasks[stop].prefix == tasks[first].prefix:
        stop += 1
    return stop


@inlined
def _is_own_second(tasks: np.ndarray, item: int) -> bool:
    own = False
    for index in range(len(tasks)):
        own |= tasks[index].first_second <= item < tasks[index].stop_second
    return own


@inlined
def _report(stack: np.ndarray, length: int, perfect: np.ndarray, as_one: bool, found: Families, size: int) -> None:
    node: Node = stack[length]
    items = found.items.values[found.items.offsets[size] :]
    for index in range(length):
        items[index] = stack[index + 1].item
    for index in range(node.perfect_stop):
        items[length + index] = perfect[index]
    found.items.offsets[size + 1] = found.items.offsets[size] + length + node.perfect_stop
    found.core_lengths[size], found.counts[size] = length + as_one * node.perfect_stop, node.count


@kernel
def _advance(
    stack: np.ndarray, arenas: Arenas, tasks: np.ndarray, limits: Limits, progresses: np.ndarray, found: Families
) -> int:
    """Searches until `found` is full, the quota of work is spent or an arena is short. Returns how many it found.

    The root's `next` counts tasks, not extensions. What the arenas must grow to is left in `progresses[0]`.
    """
    progress, whole = progresses[0], targets.has_witnesses(limits.target)
    depth, size, work = progress.depth, 0, 0
    while depth != _DONE and work < _WORK_PER_CALL and not is_full(found.items, size):
        parent, child, length = stack[depth], stack[depth + 1], depth + 1
        if parent.next == (parent.stop if depth else len(tasks)):
            depth -= 1
            continue
        chosen, following, child.is_split, is_own = parent.next, parent.next + 1, False, True
        if depth == 0:
            task = tasks[parent.next]
            chosen, following = np.int64(task.prefix), _tasks_of_next_class(tasks, parent.next)
            progress.first_task, progress.stop_task = parent.next, following
            child.is_split = task.first_second > 0 or task.stop_second < ANY_SECOND
            # A split class's first part answers for the prefix alone.
            is_own = _is_own_second(tasks[progress.first_task : progress.stop_task], 0)
        extension = arenas.extensions[chosen]
        if length > targets.longest_allowed(limits, extension.count) or (
            parent.is_split and not _is_own_second(tasks[progress.first_task : progress.stop_task], extension.item)
        ):
            parent.next = following
            continue

        nodes.open_child(parent, extension, child)
        work += 16 + targets.explore(arenas, parent, chosen, child, length, limits)
        leads_on = targets.leads_on(child, length, limits)
        # Tid-lists are stored only where two of them will meet.
        if leads_on and child.witness_stop - child.first > 1 and (whole or length + 1 < limits.max_length):
            layouts.choose_layout(arenas, parent, extension, child, limits.min_count, whole)
            progress.extensions, progress.cells, progress.words = layouts.room_needed(child)
            if (
                progress.extensions > len(arenas.extensions)
                or progress.cells > len(arenas.cells)
                or progress.words > len(arenas.words)
            ):
                break
            if parent.as_rows:
                layouts.store_from_rows(arenas, parent, child, whole)
            else:
                layouts.store_from_bitmaps(arenas, parent, extension, child)

        if is_own and targets.is_result(arenas, child, length, limits):
            _report(stack, length, arenas.perfect, whole, found, size)
            size += 1
        parent.next = following
        depth += leads_on
    progress.depth = depth
    return size
