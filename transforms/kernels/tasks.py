"""The parts into which classes are cut, and which nodes of the search each part has."""

import numpy as np

from transforms.kernels.arrays import run_starts
from transforms.kernels.compiling import inlined

# A task is the itemsets whose first item is `prefix` and whose second is from `first_second` to `stop_second`.
# A whole class has the range 0 to `ANY_SECOND`. Where `shares` is over 1, it is one `share` of those itemsets: their
# third item decides which, and the shorter ones belong to share 0.
TASK = np.dtype([(name, np.int32) for name in ("prefix", "first_second", "stop_second", "share", "shares")])
ANY_SECOND = np.iinfo(np.int32).max


def whole_classes(prefixes: np.ndarray) -> np.ndarray:
    tasks = np.zeros(len(prefixes), TASK)
    tasks["prefix"], tasks["stop_second"], tasks["shares"] = prefixes, ANY_SECOND, 1
    return tasks


def prefixes_of(tasks: np.ndarray) -> np.ndarray:
    """Each once, rising. A class's parts are adjacent, which spares the hashing of `np.unique`."""
    return np.sort(tasks["prefix"][run_starts(tasks["prefix"])])


@inlined
def claim(tasks: np.ndarray, stack: np.ndarray, length: int) -> tuple[bool, bool, bool]:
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
