"""A growing hash table that numbers byte strings in the order in which it first sees them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Texts, grown
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_BYTES, copy_16_bytes, load_word, lowest_bit, prefetch

ABSENT, _HARD = -1, -2
BUCKETS = 1 << 18

# Gives a code to each string `data[starts[i] : stops[i]]`. Bounds are int64, and `data` has slack.
Coder = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# A string of up to seven bytes is its own key, under a top byte that gives its length. A longer one has a hash under
# a top byte of ones, and is compared in full. A slot holds its code plus one, so an empty slot is all zeros.
_LONGEST_INLINE = 7
_HASHED = np.uint64(0xFF << 56)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT = np.dtype([("key", np.uint64), ("number", np.int64)])
_UNBRANCHED_BYTES = 24  # Read whatever a long string's length, which cannot be predicted.
_LOOKAHEAD = 128
_EVERY_BUCKET, _NO_BUCKET = np.array([0xFF], np.uint8), np.array([0], np.uint8)


class _Table(NamedTuple):
    slots: np.ndarray
    texts: Texts
    size: np.ndarray


class Dictionary:
    """`add` and `find` are `Coder`s. Given a `sieve`, with a flag for each bucket, `add` skips the unflagged."""

    def __init__(self, sieve: np.ndarray | None = None) -> None:
        texts = Texts(np.zeros(1, np.int64), np.empty(VECTOR_BYTES, np.uint8))
        self._table = _Table(np.zeros(1 << 14, _SLOT), texts, np.zeros(1, np.int64))
        self._sieve = _EVERY_BUCKET if sieve is None else np.packbits(sieve, bitorder="little")

    @classmethod
    def of(cls, distinct: Texts) -> "Dictionary":
        dictionary = cls()
        dictionary.add(*distinct.spans)
        return dictionary

    def __len__(self) -> int:
        return int(self._table.size[0])

    @property
    def texts(self) -> Texts:
        offsets, data = self._table.texts
        return Texts(offsets[: len(self) + 1], data[: offsets[len(self)] + VECTOR_BYTES])

    def add(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """New strings get the next free codes."""
        offsets, known = self._table.texts
        used = offsets[len(self)]
        texts = Texts(
            grown(offsets, len(self) + len(starts) + 1, len(self) + 1),
            grown(known, used + len(data) + VECTOR_BYTES, used),
        )
        self._table = self._table._replace(texts=texts)
        return self._code(self._sieve, data, starts, stops)

    def find(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """New strings get `ABSENT`."""
        return self._code(_NO_BUCKET, data, starts, stops)

    def _code(self, sieve: np.ndarray, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        codes, keys = np.empty(len(starts), np.int32), np.empty(_LOOKAHEAD, np.uint64)
        if np.sum(stops[:_LOOKAHEAD] - starts[:_LOOKAHEAD] <= _LONGEST_INLINE) > _LOOKAHEAD // 4:
            _look_up_easy(self._table.slots, sieve, data, starts, stops, codes)
            hard = np.flatnonzero(codes == _HARD)
        else:
            hard = np.arange(len(codes))
        while len(hard := hard[_look_up(self._table, sieve, data, starts, stops, codes, hard, keys) :]):
            self._grow()
        return codes

    def _grow(self) -> None:
        """Adds the strings again in their old order: the commonest came first, and so are found at the first probe."""
        known, size = self.texts, len(self._table.slots)
        slots = np.zeros(size * (8 if size < 1 << 20 else 2), _SLOT)
        self._table = self._table._replace(slots=slots, size=np.zeros(1, np.int64))
        self._code(_EVERY_BUCKET, *known.spans)


def buckets_of(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A `Coder` that remembers nothing: a hash under `BUCKETS`, on which all workers agree."""
    buckets = np.empty(len(starts), np.int32)
    _assign_buckets(data, starts, stops, buckets)
    return buckets


@inlined
def mix(key: np.uint64) -> np.uint64:
    """Spreads every bit of a key over the whole word."""
    product = (key ^ (key >> np.uint64(29))) * _MULTIPLIER
    return product ^ (product >> np.uint64(32))


@inlined
def home_slot(slots: np.ndarray, mixed: np.uint64) -> np.uint64:
    """Where probing starts. The high bits pick it, since the low ones pick the bucket. Sizes are powers of two."""
    return mixed >> np.uint64(64 - lowest_bit(len(slots)))


@inlined
def next_slot(slots: np.ndarray, slot: np.uint64) -> np.uint64:
    return (slot + np.uint64(1)) & np.uint64(len(slots) - 1)


@inlined
def append_bytes(source: np.ndarray, start: int, stop: int, target: np.ndarray, at: int) -> int:
    """Copies `source[start:stop]` to `at`, may spill into the slack, and returns where the copy ends."""
    copy_16_bytes(source, start, target, at)
    copied = 16
    while copied < stop - start:
        copy_16_bytes(source, start + copied, target, at + copied)
        copied += 16
    return at + stop - start


@inlined
def _inline_key(data: np.ndarray, start: int, length: int) -> np.uint64:
    own_bytes = (np.uint64(1) << np.uint64(8 * length)) - np.uint64(1)
    return (load_word(data, start) & own_bytes) | np.uint64((length + 1) << 56)


@inlined
def _key(data: np.ndarray, start: int, stop: int) -> np.uint64:
    length = stop - start
    if length <= _LONGEST_INLINE:
        return _inline_key(data, start, length)
    key = np.uint64(length)
    for offset in range(0, _UNBRANCHED_BYTES, 8):
        key = mix(key ^ load_word(data, min(start + offset, stop - 8)))
    for position in range(start + _UNBRANCHED_BYTES, stop - 8, 8):
        key = mix(key ^ load_word(data, position))
    return mix(mix(key ^ load_word(data, stop - 8))) | _HASHED


@inlined
def _same_long_string(texts: Texts, code: int, data: np.ndarray, start: int, stop: int) -> bool:
    known, length = texts.offsets[code], stop - start
    if texts.offsets[code + 1] - known != length:
        return False
    difference = load_word(texts.data, known + length - 8) ^ load_word(data, stop - 8)
    for step in range(0, _UNBRANCHED_BYTES, 8):
        offset = min(step, length - 8)
        difference |= load_word(texts.data, known + offset) ^ load_word(data, start + offset)
    for offset in range(_UNBRANCHED_BYTES, length - 8, 8):
        difference |= load_word(texts.data, known + offset) ^ load_word(data, start + offset)
    return difference == 0


@inlined
def _probe(table: _Table, key: np.uint64, data: np.ndarray, start: int, stop: int) -> np.uint64:
    """The string's slot, or the empty one where it belongs."""
    slots = table.slots
    slot = home_slot(slots, mix(key))
    while True:
        # One test for "neither empty nor equal", since which of those two holds cannot be predicted.
        if min(slots[slot].key, slots[slot].key ^ key) == 0 and (
            key < _HASHED
            or slots[slot].key == 0
            or _same_long_string(table.texts, slots[slot].number - 1, data, start, stop)
        ):
            return slot
        slot = next_slot(slots, slot)


@inlined
def _admits(sieve: np.ndarray, mixed: np.uint64) -> np.int64:
    return np.int64(sieve[mixed >> np.uint64(3) & np.uint64(len(sieve) - 1)] >> (mixed & np.uint64(7))) & 1


@kernel
def _look_up_easy(
    slots: np.ndarray, sieve: np.ndarray, data: np.ndarray, starts: np.ndarray, stops: np.ndarray, codes: np.ndarray
) -> None:
    """With no branch, codes the short strings that one probe decides. The rest get `_HARD`."""
    for index in range(len(codes)):
        length = stops[index] - starts[index]
        key = _inline_key(data, starts[index], length & _LONGEST_INLINE)
        slot = slots[home_slot(slots, mix(key))]
        stays_out = (slot.number | _admits(sieve, mix(key))) == 0
        is_hard = (length > _LONGEST_INLINE) | ((slot.key != key) & ~stays_out)
        codes[index] = (slot.number & (is_hard - 1)) - 1 - is_hard


@kernel
def _look_up(
    table: _Table,
    sieve: np.ndarray,
    data: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    codes: np.ndarray,
    indices: np.ndarray,
    keys: np.ndarray,
) -> int:
    """Codes the strings at `indices`, and returns how many it did before the table grew crowded."""
    slots, texts, size = table
    for done in range(0, len(indices), _LOOKAHEAD):
        # Hashing a run of strings before probing lets their cache misses overlap.
        run = indices[done : done + _LOOKAHEAD]
        for place, index in enumerate(run):
            keys[place] = _key(data, starts[index], stops[index])
            prefetch(slots, home_slot(slots, mix(keys[place])))
        for place, index in enumerate(run):
            key, start, stop = keys[place], starts[index], stops[index]
            slot = slots[_probe(table, key, data, start, stop)]
            if slot.number < _admits(sieve, mix(key)):
                code = size[0]
                if 2 * code >= len(slots):
                    return done + place
                texts.offsets[code + 1] = append_bytes(data, start, stop, texts.data, texts.offsets[code])
                slot.key, slot.number, size[0] = key, code + 1, code + 1
            codes[index] = slot.number - 1
    return len(indices)


@kernel
def _assign_buckets(data: np.ndarray, starts: np.ndarray, stops: np.ndarray, buckets: np.ndarray) -> None:
    for index in range(len(buckets)):
        buckets[index] = mix(_key(data, starts[index], stops[index])) & np.uint64(BUCKETS - 1)
