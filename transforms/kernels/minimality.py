"""Tells whether a node is a generator, from the root's bitmaps, which must be of all baskets.

An item is essential to an itemset if some basket holds all the others but not it, and a generator has only such items.
For each of its items, a node remembers the first word of baskets that show this. A child has fewer such baskets, so it
goes on from there, and most often finds one in the same word.
"""

import numpy as np

from transforms.kernels.compiling import inlined
from transforms.kernels.intrinsics import VECTOR_WORDS, find_lacking_only, lowest_bit
from transforms.kernels.nodes import Arenas

MOST_PROOFS = 4096  # A node that lies too deep to remember its proofs looks for them from the first word.


@inlined
def is_generator(arenas: Arenas, width: int, item: int, length: int) -> bool:
    """For the child that adds `item` to a generator. The root's bitmaps are `width` words long."""
    words, bitmaps, first = arenas.words, arenas.path, length * (length - 1) // 2
    added = bitmaps[length - 1] = arenas.root_places[item]
    known, own = arenas.proofs[first - length + 1 : first], arenas.proofs[first : first + length]
    for index in range(length):
        word, tids = 0, np.uint64(0)
        if index < len(known):
            word = known[index].word
            tids = known[index].tids & words[np.uint64(added + word)]
        if not tids:
            word &= -VECTOR_WORDS
            found = find_lacking_only(words, bitmaps, length, index, word, arenas.digits)
            while not found:
                word += VECTOR_WORDS
                if word == width:
                    return False
                found = find_lacking_only(words, bitmaps, length, index, word, arenas.digits)
            word, tids = word + lowest_bit(found), arenas.digits[np.uint64(lowest_bit(found))]
        if index < len(own):
            own[index].word, own[index].tids = word, tids
    return True
