"""Bottom-up Eclat over the classes of one group: a depth-first search that can pause and resume."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Self, TypeAlias

import numpy as np

from transforms.kernels import layouts, minimality, nodes, subset_table, targets
from transforms.kernels.arrays import aligned, grown, run_starts
from transforms.kernels.bitmaps import width_of
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.families import Families, is_full, tally_of_shapes
from transforms.kernels.intrinsics import VECTOR_CELLS, VECTOR_WORDS
from transforms.kernels.merging import merged
from transforms.kernels.nodes import EXTENSION, MOST_TABLED, MOST_UNLISTED, NODE, PROOF, Arenas, Node
from transforms.kernels.rows import index_rows
from transforms.kernels.targets import GENERATORS, Limits, needs_whole_baskets

# A task is the itemsets whose first item is `prefix` and whose second is from `first_second` to `stop_second`.
# A whole class has the range 0 to `ANY_SECOND`. Where `shares` is over 1, it is one `share` of those itemsets: their
# third item decides which, and the shorter ones belong to share 0.
TASK = np.dtype([(name, np.int32) for name in ("prefix", "first_second", "stop_second", "share", "shares")])
ANY_SECOND = np.iinfo(np.int32).max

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
Progress: TypeAlias = Any  # A record of that type.
_ROOT, _DONE = 0, -1  # Depths.
_PREFIXES_PER_TILE = 16
_WORK_PER_NODE = 16  # Work is counted in cells scanned and vectors intersected.
_WORK_PER_CALL = 1 << 27  # About a tenth of a second, after which Python gets its turn.


def whole_classes(prefixes: np.ndarray) -> np.ndarray:
    tasks = np.zeros(len(prefixes), TASK)
    tasks["prefix"], tasks["stop_second"], tasks["shares"] = prefixes, ANY_SECOND, 1
    return tasks


def prefixes_of(tasks: np.ndarray) -> np.ndarray:
    """Each once, rising. A class's parts are adjacent, which spares the hashing of `np.unique`."""
    return np.sort(tasks["prefix"][run_starts(tasks["prefix"])])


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
            unlisted=np.zeros((min(size, MOST_UNLISTED),) * 2, np.int64),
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
def _claim(tasks: np.ndarray, stack: np.ndarray, length: int) -> tuple[bool, bool, bool]:
    """What the tasks of the current class make of the node `stack[length]`, a prefix or the child of a split node.

    Returns whether they have any of its subtree, whether they have the node itself, and whether it is split.
    """
    second, third = stack[2].item if length > 1 else 0, stack[3].item if length > 2 else 0
    has_any = has_node = is_split = False
    for index in range(len(tasks)):
        task = tasks[index]
        has_second = task.first_second <= second < task.stop_second
        has_node |= has_second and task.share == third % task.shares
        if length == 1:
            has_any, is_split = True, task.first_second > 0 or task.stop_second < ANY_SECOND or task.shares > 1
        elif length == 2 and has_second and task.shares > 1:
            has_any = is_split = True
    return has_any or has_node, has_node, is_split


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


@inlined
def _report(stack: np.ndarray, length: int, perfect: np.ndarray, target: int, found: Families, size: int) -> None:
    """Appends the node's family. A closed or maximal itemset has all its perfect extensions, so none is optional."""
    node: Node = stack[length]
    items = found.items.values[found.items.offsets[size] :]
    for index in range(length):
        items[index] = stack[index + 1].item
    for index in range(node.perfect_stop):
        items[length + index] = perfect[index]
    longest = length + node.perfect_stop
    found.items.offsets[size + 1] = found.items.offsets[size] + longest
    found.core_lengths[size], found.counts[size] = longest if targets.has_witnesses(target) else length, node.count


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
            is_visited, is_own, child.is_split = _claim(tasks[progress.first_task : progress.stop_task], stack, length)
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
                _report(stack, length, arenas.perfect, limits.target, found, size)
                size += 1
            if descends:
                depth += 1
        parent.next = following
    progress.depth = depth
    return size
