"""Bottom-up Eclat over the classes of one group: a depth-first search that can pause and resume."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from transforms.kernels import nodes
from transforms.kernels.arrays import aligned, grown
from transforms.kernels.bitmaps import width_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.families import Families, is_full
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS
from transforms.kernels.nodes import EXTENSION, NODE, Arenas, Node
from transforms.kernels.rows import index_rows

# A task is the itemsets whose first item is `prefix` and whose second is from `first_second` to `stop_second`.
# A whole class has the range 0 to `ANY_SECOND`.
TASK = np.dtype([(name, np.int32) for name in ("prefix", "first_second", "stop_second")])
ANY_SECOND = np.iinfo(np.int32).max

_PROGRESS = np.dtype(
    [(name, np.int64) for name in ("depth", "first_task", "stop_task", "extensions", "cells", "words")]
)
_DONE = -1
_WORK_PER_CALL = 1 << 27  # About a tenth of a second, after which Python gets its turn.


class Limits(NamedTuple):
    min_count: int
    min_length: int
    max_length: int


def whole_classes(prefixes: np.ndarray) -> np.ndarray:
    tasks = np.zeros(len(prefixes), TASK)
    tasks["prefix"], tasks["stop_second"] = prefixes, ANY_SECOND
    return tasks


def search_rows(pieces: Sequence[np.ndarray], item_count: int, tasks: np.ndarray, limits: Limits) -> Iterator[Families]:
    """Mines `tasks`, which are sorted, from pieces of rows. Each result lasts until the next is asked for."""
    rows = index_rows(pieces, item_count, np.unique(tasks["prefix"]))
    extensions = np.zeros(item_count, EXTENSION)
    extensions["item"], extensions["count"], extensions["place"] = range(item_count), rows.counts[:-1], rows.places[:-1]

    root = np.zeros((), NODE)
    root["as_rows"], root["rows_start"], root["rows_stop"], root["cells_stop"] = True, rows.start, rows.stop, rows.free
    root["words_stop"] = spare = width_of(max(1, int(rows.counts.max())))
    return _search(root, extensions, rows.cells, aligned(spare, np.uint64), tasks, limits)


def search_columns(items: np.ndarray, columns: np.ndarray, tasks: np.ndarray, limits: Limits) -> Iterator[Families]:
    """As `search_rows`, from a bitmap for each of `items`. A prefix is extended by the items after it."""
    extensions = np.zeros(len(items), EXTENSION)
    extensions["item"], extensions["count"] = items, np.bitwise_count(columns).sum(axis=1)
    extensions["place"] = np.arange(len(items)) * columns.shape[1]
    words = aligned(4 * columns.size + VECTOR_WORDS, np.uint64)
    words[: columns.size] = columns.ravel()

    root = np.zeros((), NODE)
    root["width"], root["words_stop"] = columns.shape[1], columns.size
    tasks = tasks.copy()
    order = np.argsort(items)
    tasks["prefix"] = order[np.searchsorted(items, tasks["prefix"], sorter=order)]
    return _search(root, extensions, aligned(VECTOR_CELLS, np.int32), words, tasks, limits)


def _search(
    root: np.ndarray, extensions: np.ndarray, cells: np.ndarray, words: np.ndarray, tasks: np.ndarray, limits: Limits
) -> Iterator[Families]:
    size = root["stop"] = len(extensions)
    stack = np.empty(size + 2, NODE)
    stack[0] = root
    indexed_by_item = 1 + size if root["as_rows"] else 1
    arenas = Arenas(
        extensions=grown(extensions, 4 * size, size),
        perfect=np.empty(size, np.int32),
        cells=cells,
        words=words,
        counts=np.zeros(indexed_by_item, np.int32),
        places=np.zeros(indexed_by_item, np.int64),
    )
    progress, found = np.zeros(1, _PROGRESS), Families.buffer(size)
    while progress["depth"][0] != _DONE:
        yield found.first(_advance(stack, arenas, tasks, limits, progress, found))
        top = stack[max(progress["depth"][0], 0)]
        arenas = arenas._replace(
            extensions=grown(arenas.extensions, progress["extensions"][0], top["stop"]),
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
def _report(stack: np.ndarray, length: int, perfect: np.ndarray, found: Families, size: int) -> None:
    node: Node = stack[length]
    items = found.items.values[found.items.offsets[size] :]
    for index in range(length):
        items[index] = stack[index + 1].item
    for index in range(node.perfect_stop):
        items[length + index] = perfect[index]
    found.items.offsets[size + 1] = found.items.offsets[size] + length + node.perfect_stop
    found.core_lengths[size], found.counts[size] = length, node.count


@kernel
def _advance(
    stack: np.ndarray, arenas: Arenas, tasks: np.ndarray, limits: Limits, progresses: np.ndarray, found: Families
) -> int:
    """Searches until `found` is full, the quota of work is spent or an arena is short. Returns how many it found.

    The root's `next` counts tasks, not extensions. What the arenas must grow to is left in `progresses[0]`.
    """
    progress = progresses[0]
    depth, size, work = progress.depth, 0, 0
    while depth != _DONE and work < _WORK_PER_CALL and not is_full(found.items, size):
        parent, child, length = stack[depth], stack[depth + 1], depth + 1
        if parent.next == (parent.stop if depth else len(tasks)):
            depth -= 1
            continue
        chosen, following, child.is_split = parent.next, parent.next + 1, False
        if depth == 0:
            task = tasks[parent.next]
            chosen, following = np.int64(task.prefix), _tasks_of_next_class(tasks, parent.next)
            progress.first_task, progress.stop_task = parent.next, following
            child.is_split = task.first_second > 0 or task.stop_second < ANY_SECOND
        extension = arenas.extensions[chosen]
        if parent.is_split and not _is_own_second(tasks[progress.first_task : progress.stop_task], extension.item):
            parent.next = following
            continue

        nodes.open_child(parent, extension, child)
        if length < limits.max_length and extension.count >= limits.min_count:
            if parent.as_rows:
                work += nodes.extend_by_rows(arenas, parent, extension, child, limits.min_count)
            else:
                work += nodes.extend_by_bitmaps(arenas, parent, chosen, child, limits.min_count)
        longest = length + child.perfect_stop
        if longest + child.stop - child.first < limits.min_length:
            child.stop = child.first

        # Tid-lists are stored only where two extensions will meet.
        if child.stop - child.first > 1 and length + 1 < limits.max_length:
            nodes.choose_layout(arenas, parent, child, limits.min_count)
            progress.extensions, progress.cells, progress.words = nodes.room_needed(child)
            if (
                progress.extensions > len(arenas.extensions)
                or progress.cells > len(arenas.cells)
                or progress.words > len(arenas.words)
            ):
                break
            if parent.as_rows:
                nodes.store_from_rows(arenas, parent, child)
            else:
                nodes.store_from_bitmaps(arenas, parent, extension, child)

        if longest >= limits.min_length:
            _report(stack, length, arenas.perfect, found, size)
            size += 1
        parent.next = following
        depth += child.stop > child.first
        work += 16
    progress.depth = depth
    return size
