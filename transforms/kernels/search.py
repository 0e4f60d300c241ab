"""Bottom-up Eclat over the classes of one group: a depth-first search that can pause and resume."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from transforms.kernels import layouts, minimality, nodes, subset_table, targets
from transforms.kernels.arrays import aligned, grown
from transforms.kernels.bitmaps import width_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.families import Families, is_full, tally_of_shapes
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS
from transforms.kernels.merging import merged
from transforms.kernels.nodes import EXTENSION, MOST_TABLED, MOST_UNLISTED, NODE, PROOF, Arenas, Node
from transforms.kernels.rows import index_rows
from transforms.kernels.targets import GENERATORS, Limits, needs_whole_baskets
from transforms.kernels.tasks import claim, prefixes_of

_PROGRESS = np.dtype(
    [
        ("depth", np.int64),  # Of the node whose children are being visited.
        ("first_task", np.int64),  # The current class's tasks are those from `first_task` to `stop_task`.
        ("stop_task", np.int64),
        ("tile_start", np.int64),  # `root_pairs` has a line for each task from `tile_start` to `tile_stop`.
        ("tile_stop", np.int64),
        ("extensions", np.int64),  # How long these three arenas must be for the search to go on.
        ("cells", np.int64),
        ("words", np.int64),
    ]
)
type Progress = Any  # A record of that type.
_ROOT, _DONE = 0, -1  # Depths.
_PREFIXES_PER_TILE = 16
_WORK_PER_NODE = 16  # Work is counted in cells scanned and vectors intersected.
_WORK_PER_CALL = 1 << 27  # About a tenth of a second, after which Python gets its turn.


class Search:
    """Iterating mines `tasks`, among which a class's parts are adjacent. Each result lasts until the next is asked for.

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
        self._stack[_ROOT] = root
        self.prefix = 0  # Of the class that the search has come to.
        indexed_by_item = 1 + size if root["as_rows"] else 1
        root_places = np.empty(0 if root["as_rows"] else 1 + extensions["item"].max(initial=0), np.int64)
        root_places[extensions["item"][: len(root_places)]] = extensions["place"][: len(root_places)]
        self._arenas = Arenas(
            extensions=grown(extensions, 4 * size, size),
            perfect=np.empty(size, np.int32),
            root_rows=root_rows,
            cells=cells,
            words=words,
            counts=np.zeros(indexed_by_item, np.int32),
            places=np.zeros(indexed_by_item, np.int64),
            digits=np.empty(max(size.bit_length(), VECTOR_WORDS), np.uint64),
            table=aligned(1 << min(size, MOST_TABLED), np.int32),
            subsets=aligned(64, np.uint16),
            unlisted=np.zeros((min(size + 1, MOST_UNLISTED),) * 2, np.int64),
            root_pairs=np.empty((0 if root["as_rows"] else _PREFIXES_PER_TILE, size), np.int64),
            root_places=root_places,
            path=np.empty(size, np.int64),
            proofs=np.empty(minimality.MOST_PROOFS, PROOF),
        )

    @classmethod
    def in_rows(cls, pieces: Sequence[np.ndarray], item_counts: np.ndarray, tasks: np.ndarray, limits: Limits) -> Self:
        """The rows may lack baskets in which a prefix has no pair, which `item_counts` include."""
        prefixes = prefixes_of(tasks)
        rows = index_rows(pieces, item_counts, prefixes, whole=needs_whole_baskets(limits.target))
        extensions = np.zeros(len(item_counts), EXTENSION)
        extensions["item"], extensions["place"] = range(len(item_counts)), rows.places[:-1]
        extensions["count"], extensions["omitted"] = item_counts, item_counts - rows.counts[:-1]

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
        # A kernel can change a record only if it is in an array.
        progresses, found = np.zeros(1, _PROGRESS), Families.buffer(len(self._stack))
        (progress,) = progresses
        self._stack[_ROOT]["next"] = 0
        while progress["depth"] != _DONE:
            size = _advance(self._stack, self._arenas, self._tasks, self.limits, progresses, found)
            if len(self._tasks):
                self.prefix = int(self._arenas.extensions["item"][self._tasks["prefix"][progress["first_task"]]])
            yield found.first(size)
            self._grow_arenas(progress)

    def unlisted(self) -> Counter[int]:
        """By length, the itemsets that `count_only` has left unreported since the last call."""
        optional, core = np.nonzero(repeats := self._arenas.unlisted)
        shapes = zip(core.tolist(), optional.tolist(), repeats[optional, core].tolist(), strict=True)
        repeats[:] = 0
        return tally_of_shapes(shapes, *self.limits.lengths)

    def _grow_arenas(self, progress: Progress) -> None:
        arenas, top = self._arenas, self._stack[max(progress["depth"], _ROOT)]
        self._arenas = arenas._replace(
            extensions=grown(arenas.extensions, progress["extensions"], top["witness_stop"]),
            cells=grown(arenas.cells, progress["cells"], top["cells_stop"]),
            words=grown(arenas.words, progress["words"], top["words_stop"]),
        )


@inlined
def _enter_class(tasks: np.ndarray, first: int, progress: Progress) -> None:
    """Makes the class of `tasks[first]` the current one."""
    stop = first + 1
    while stop < len(tasks) and tasks[stop].prefix == tasks[first].prefix:
        stop += 1
    progress.first_task, progress.stop_task = first, stop


@inlined
def _count_tile(arenas: Arenas, root: Node, tasks: np.ndarray, progress: Progress) -> None:
    """Counts the pairs of the next few prefixes together, so that each bitmap is fetched from memory once for all."""
    tile = tasks[root.next : root.next + _PREFIXES_PER_TILE]
    progress.tile_start, progress.tile_stop = root.next, root.next + len(tile)
    for second in range(root.stop):
        for line in range(len(tile)):
            prefix = np.int64(tile[line].prefix)
            if prefix < second and (line == 0 or prefix != tile[line - 1].prefix):
                places = arenas.extensions[prefix].place, arenas.extensions[second].place
                arenas.root_pairs[line, second] = nodes.count_shared(arenas.words, root, *places)


@inlined
def _has_room(arenas: Arenas, child: Node, progress: Progress) -> bool:
    """Whether the arenas can hold the child. What they must grow to is left in `progress`."""
    progress.extensions, progress.cells, progress.words = layouts.room_needed(child)
    return (
        progress.extensions <= len(arenas.extensions)
        and progress.cells <= len(arenas.cells)
        and progress.words <= len(arenas.words)
    )


@inlined
def _bottom_up(
    arenas: Arenas, parent: Node, chosen: int, child: Node, length: int, limits: Limits, progress: Progress
) -> tuple[int, bool, bool]:
    """One step of the paper's Bottom-Up: joins the chosen atom of the parent's class with each later atom.

    The frequent joins are the child's extensions, and make up the next class. Returns the work done, whether that
    class must be searched, and whether the step is complete. If not, it is taken again once the arenas have grown.
    """
    extension, with_witnesses = arenas.extensions[chosen], targets.has_witnesses(limits.target)
    nodes.open_child(parent, extension, child)
    work = _WORK_PER_NODE + targets.explore(arenas, parent, chosen, child, length, limits)
    descends = targets.may_hold_results(child, length, limits)
    if (
        descends
        and not parent.as_rows
        and targets.wants_whole_subtree(child, length, limits)
        and subset_table.pays(arenas, parent, child, length, limits.min_count)
    ):
        subset_table.fill(arenas, parent, extension.place, child)
        work += (1 << (child.stop - child.first)) + 64 * parent.width
        if limits.count_only:
            subset_table.count_frequent(arenas, child, length, limits.min_count)
        child.next_subset = 1
        return work, not limits.count_only, True
    # Tid-lists are stored only if two of them will be intersected.
    if descends and child.witness_stop - child.first > 1 and (with_witnesses or length + 1 < limits.max_length):
        layouts.choose_layout(arenas, parent, extension, child, limits.min_count, with_witnesses)
        if not _has_room(arenas, child, progress):
            return work, descends, False
        if parent.as_rows:
            layouts.store_from_rows(arenas, parent, child, with_witnesses)
        else:
            layouts.store_from_bitmaps(arenas, parent, extension, child)
    return work, descends, True


@kernel
def _advance(
    stack: np.ndarray, arenas: Arenas, tasks: np.ndarray, limits: Limits, progresses: np.ndarray, found: Families
) -> int:
    """Searches until `found` is full, the quota of work is spent or an arena is short. Returns how many it found.

    `stack[depth]` is a node of `depth` items. The root's `next` counts tasks, not extensions.
    """
    progress = progresses[0]
    depth, size, work = progress.depth, 0, 0
    decides_generators = limits.target == GENERATORS and not stack[_ROOT].as_rows
    while depth != _DONE and work < _WORK_PER_CALL and not is_full(found.items, size):
        parent, child, length = stack[depth], stack[depth + 1], depth + 1
        if parent.next_subset:
            size = subset_table.list_frequent(arenas, stack, depth, limits.min_count, found, size)
            depth -= not is_full(found.items, size)
            continue
        if parent.next == (len(tasks) if depth == _ROOT else parent.stop):
            depth -= 1
            continue
        if depth == _ROOT:
            _enter_class(tasks, parent.next, progress)
            chosen, following = np.int64(tasks[parent.next].prefix), progress.stop_task
        else:
            chosen, following = parent.next, parent.next + 1

        extension = arenas.extensions[chosen]
        child.item, is_visited, is_own, child.is_split = extension.item, True, True, False
        if depth == _ROOT or parent.is_split:
            is_visited, is_own, child.is_split = claim(tasks[progress.first_task : progress.stop_task], stack, length)
        if (
            is_visited
            and length <= targets.longest_allowed(limits, extension.count)
            and (not decides_generators or minimality.is_generator(arenas, stack[_ROOT].width, extension.item, length))
        ):
            if depth == _ROOT and not parent.as_rows:
                if parent.next >= progress.tile_stop:
                    _count_tile(arenas, parent, tasks, progress)
                child.pairs_line = parent.next - progress.tile_start
            step_work, descends, is_complete = _bottom_up(arenas, parent, chosen, child, length, limits, progress)
            if not is_complete:
                break
            work += step_work
            if is_own and targets.is_result(arenas, child, length, limits):
                nodes.report(arenas, stack, length, 0, child.count, found, size)
                if targets.has_witnesses(limits.target):  # Such a result has all its perfect extensions.
                    found.core_lengths[size] += child.perfect_stop
                size += 1
            if descends:
                depth += 1
        parent.next = following
    progress.depth = depth
    return size
