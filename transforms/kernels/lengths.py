"""Prunes by a least length: a basket that is too short to hold a result need not be counted.

Below a node that lacks `needed` items, every result is only in baskets with that many of the node's extensions.
Leaving the others out lowers the counts of short itemsets, so that more are infrequent, and changes no result's count.
Short rows are left out as they are gathered (see `nodes.count_rows`). Bitmaps take the work that is here.
"""

import numpy as np

from transforms.kernels.compiling import inlined
from transforms.kernels.nodes import Arenas, Node, count_shared

_ALL_BITS = np.uint64(2**64 - 1)


@inlined
def _in_enough(arenas: Arenas, extensions: np.ndarray, word: int, tids: np.uint64, needed: int) -> np.uint64:
    """Those of one word's `tids` that are in `needed` of the extensions' bitmaps.

    Each tid has a binary counter, whose digit `d` is the tid's bit of `digits[d]`. It starts `needed` short of
    overflowing.
    """
    digits, digit_count = arenas.digits, 0
    while needed >> digit_count:
        digits[digit_count] = _ALL_BITS if -needed >> digit_count & 1 else np.uint64(0)
        digit_count += 1
    overflowed = np.uint64(0)
    for index in range(len(extensions)):
        carry = tids & arenas.words[extensions[index].place + word]
        for digit in range(digit_count):
            digits[digit], carry = digits[digit] ^ carry, digits[digit] & carry
        overflowed |= carry
    return overflowed


@inlined
def drop_rare_extensions(arenas: Arenas, parent: Node, own: int, child: Node, needed: int, min_count: int) -> int:
    """Keeps the child's extensions that are frequent among its long baskets. Returns the work done.

    The child's tids are the parent's bitmap at `own`, and it has no witnesses yet.
    """
    extensions, long_tids = arenas.extensions[child.first : child.stop], parent.words_stop
    if len(extensions) < needed:
        return 0
    cells = 0
    for index in range(len(extensions)):
        cells += extensions[index].count
    if cells >= needed * child.count:  # The average basket is long enough, so little would be dropped.
        return 0
    for word in range(parent.width):
        tids = arenas.words[own + word]
        arenas.words[long_tids + word] = _in_enough(arenas, extensions, word, tids, needed) if tids else tids
    kept = 0
    for index in range(len(extensions)):
        if parent.omitted + count_shared(arenas.words, parent, long_tids, extensions[index].place) >= min_count:
            extensions[kept] = extensions[index]
            kept += 1
    child.stop = child.witness_stop = child.first + kept
    return len(extensions) * parent.width
