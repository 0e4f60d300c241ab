"""What the search's steps cost, in rough nanoseconds. It picks layouts by these, and the plan weighs by them."""

from transforms.kernels.compiling import inlined
from transforms.kernels.processor import HAS_PEXT, HAS_VECTOR_POPCOUNT

# The plan always uses the first of each pair, so that it is the same on whichever worker it is made.
FAST_VECTOR, _SLOW_VECTOR = 0.4, 1.5
FAST_COMPRESSED_VECTOR, _SLOW_COMPRESSED_VECTOR = 5.0, 60.0

VECTOR = FAST_VECTOR if HAS_VECTOR_POPCOUNT else _SLOW_VECTOR
COMPRESSED_VECTOR = FAST_COMPRESSED_VECTOR if HAS_PEXT else _SLOW_COMPRESSED_VECTOR
STORED_VECTOR = 20.0  # For each vector of a pair's own tids, which are only some of those that are compressed.
INTERSECTION = 2.0
DISTANT_ROW = 6.0
NEARBY_ROW = 3.0
CELL = 0.6
ITEMSET = 40.0
TABLE_STEP = 0.05  # For each entry of a table of subsets, and each of its items.
TABLED_TID = 1.0


@inlined
def cost_as_bitmaps(tid_count: float, intersections: float, vector: float) -> float:
    """The cost of counting pairs of a node's extensions by intersecting their bitmaps."""
    return intersections * (INTERSECTION + vector * (1 + tid_count / 512))


@inlined
def cost_as_rows(suffixes: float, mean_length: float) -> float:
    """The cost of counting pairs of a node's extensions by scanning the suffixes of its rows."""
    return suffixes * (NEARBY_ROW + CELL * mean_length)
