"""Turns plain text into baskets a stripe at a time, so that the bounds of its cells never leave the cache.

Text is plain if no cell needs cleaning, and there is nothing to refuse: printable ASCII, with none of two `marks`.
"""

from typing import Any

import numpy as np

from transforms.kernels.arrays import Lists
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import HARD, Lookup, Probe, probe_once
from transforms.kernels.intrinsics import (
    VECTOR_BYTES,
    VECTOR_CELLS,
    find_below,
    find_in_vector,
    lowest_bit,
    without_lowest_bit,
)
from transforms.kernels.tokenizer import Syntax, find_cells, find_line_ends

_STRIPE_BYTES = 1 << 13
_SPACE = ord(" ")
_NOT_PLAIN = -1


def plain_baskets(text: np.ndarray, syntax: Syntax, marks: bytes, lookup: Lookup) -> Lists | None:
    """The codes of each line's cells, or None if the text is not plain. It has whole lines, and then slack."""
    most = len(text) // 2 + VECTOR_BYTES  # Only the start of most of these arrays is ever touched.
    starts, stops, hard = (np.empty(most, np.int64) for _ in range(3))
    baskets = Lists(np.empty(most, np.int32), np.empty(most, np.int32))
    lines, hard_count = _code_lines(
        text, syntax._replace(quoting=False), *marks, lookup.probe, starts, stops, hard, baskets
    )
    if lines == _NOT_PLAIN:
        return None
    baskets.values[hard[:hard_count]] = lookup.in_full(text, starts[:hard_count], stops[:hard_count])
    return Lists(baskets.offsets[: lines + 1].copy(), baskets.values[: baskets.offsets[lines]])


@inlined
def _is_plain(text: np.ndarray, size: int, syntax: Syntax, mark: int, other_mark: int) -> bool:
    for base in range(0, size, VECTOR_BYTES):
        odd = np.uint64(find_below(text, base, _SPACE))  # Bytes are compared as signed, so this includes non-ASCII.
        odd |= find_in_vector(text, base, mark) | find_in_vector(text, base, other_mark)
        odd &= ~find_line_ends(text, base)
        odd &= ~(find_in_vector(text, base, syntax.separator) | find_in_vector(text, base, syntax.other_separator))
        if odd and base + lowest_bit(odd) < size:
            return False
    return True


@kernel
def _code_lines(
    text: np.ndarray,
    syntax: Syntax,
    mark: int,
    other_mark: int,
    probe: Probe,
    starts: np.ndarray,
    stops: np.ndarray,
    hard: np.ndarray,
    baskets: Lists,
) -> tuple[Any, Any]:
    """Returns the numbers of lines and of `HARD` cells, which it lists first in `starts`, `stops` and `hard`."""
    position = lines = cells = hard_count = np.int64(0)
    baskets.offsets[0] = 0
    stripe_bytes = _STRIPE_BYTES
    while position < len(text) - VECTOR_BYTES:
        stripe = text[position : position + stripe_bytes + VECTOR_BYTES]
        own_starts, own_stops, offsets = starts[hard_count:], stops[hard_count:], baskets.offsets[lines:]
        own_lines, end = find_cells(stripe, syntax, own_starts, own_stops, offsets)
        if not _is_plain(stripe, end, syntax, mark, other_mark) or (not end and stripe_bytes > len(text)):
            return _NOT_PLAIN, 0
        own_cells, codes = np.int64(offsets[own_lines]), baskets.values[cells:]
        probe_once(probe, stripe, own_starts[:own_cells], own_stops, codes)
        for base in range(0, own_cells, VECTOR_CELLS):
            flags = find_in_vector(codes, base, HARD)
            while flags:
                cell = base + lowest_bit(flags)
                if cell >= own_cells:
                    break
                starts[hard_count], stops[hard_count] = position + own_starts[cell], position + own_stops[cell]
                hard[hard_count] = cells + cell
                hard_count += 1
                flags = without_lowest_bit(flags)
        for line in range(own_lines + 1):
            offsets[line] += cells
        position, lines, cells = position + end, lines + own_lines, cells + own_cells
        if 8 * end < 7 * stripe_bytes:  # A line that is cut off is scanned again, so long lines get longer stripes.
            stripe_bytes *= 2
    return lines, hard_count
