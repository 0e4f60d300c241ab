"""A growing hash table that numbers byte strings in the order in which it first sees them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Texts, grown
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_BYTES, copy_16_bytes, load_word, lowest_bit, prefetch

ABSENT, HARD = -1, -2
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
_RUN = 256
_EVERY_BUCKET, _NO_BUCKET = np.array([0xFF], np.uint8), np.array([0], np.uint8)


class _Table(NamedTuple):
    slots: np.ndarray
    texts: Texts
    size: np.ndarray


class Probe(NamedTuple):
    """What `probe_once` needs. A string that stays out gets `first_absent` plus its hash under `absent_mask`."""

    slots: np.ndarray
    sieve: np.ndarray
    first_absent: int
    absent_mask: int
    keys: np.ndarray  # This and the next two are scratch.
    homes: np.ndarray
    found: np.ndarray


@dataclass(frozen=True)
class Lookup:
    """A `Coder` that a dictionary backs. A kernel can code most strings with its `probe`, and call it for the rest."""

    dictionary: Dictionary
    sieve: np.ndarray
    first_absent: int = ABSENT
    absent_mask: int = 0

    def __call__(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        if np.count_nonzero(stops[:_LOOKAHEAD] - starts[:_LOOKAHEAD] <= _LONGEST_INLINE) <= _LOOKAHEAD // 4:
            return self.in_full(data, starts, stops)
        probe_once(self.probe, data, starts, stops, codes := np.empty(len(starts), np.int32))
        return self._finish(data, starts, stops, codes, np.flatnonzero(codes == HARD))

    def in_full(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """For strings of which `probe_once` would decide few."""
        return self._finish(data, starts, stops, np.empty(len(starts), np.int32), np.arange(len(starts)))

    @property
    def probe(self) -> Probe:
        scratch = (np.empty(2 * _RUN, np.uint64) for _ in range(3))
        return Probe(self.dictionary._table.slots, self.sieve, self.first_absent, self.absent_mask, *scratch)

    def _finish(
        self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray, codes: np.ndarray, hard: np.ndarray
    ) -> np.ndarray:
        own = self.dictionary
        if self.sieve is not _NO_BUCKET:
            own._reserve(len(hard), len(data))
        while len(hard := hard[_look_up(own._table, self.probe, data, starts, stops, codes, hard) :]):
            own._grow()
        return codes


class Dictionary:
    """Its properties are `Coder`s. Given a `sieve`, with a flag for each bucket, `add` skips the unflagged."""

    def __init__(self, sieve: np.ndarray | None = None, room: int = 0) -> None:
        texts = Texts(np.zeros(1, np.int64), np.empty(VECTOR_BYTES, np.uint8))
        self._table = _Table(np.zeros(1 << max(14, (3 * room).bit_length()), _SLOT), texts, np.zeros(1, np.int64))
        self._sieve = _EVERY_BUCKET if sieve is None else np.packbits(sieve, bitorder="little")

    @classmethod
    def of(cls, distinct: Texts) -> Dictionary:
        """The last strings get the best slots, since a vocabulary ends with its commonest items."""
        dictionary, (data, starts, stops) = cls(room=distinct.size), distinct.spans
        dictionary.add.in_full(data, starts[::-1].copy(), stops[::-1].copy())
        numbers = dictionary._table.slots["number"]
        np.subtract(distinct.size + 1, numbers, out=numbers, where=numbers > 0)
        dictionary._table = dictionary._table._replace(texts=Texts(distinct.offsets.copy(), data.copy()))
        return dictionary

    def __len__(self) -> int:
        return int(self._table.size[0])

    @property
    def texts(self) -> Texts:
        offsets, data = self._table.texts
        return Texts(offsets[: len(self) + 1], data[: offsets[len(self)] + VECTOR_BYTES])

    @property
    def add(self) -> Lookup:
        """New strings get the next free codes."""
        return Lookup(self, self._sieve)

    @property
    def find(self) -> Lookup:
        """New strings get `ABSENT`."""
        return Lookup(self, _NO_BUCKET)

    @property
    def find_or_bucket(self) -> Lookup:
        """New strings get the dictionary's length plus their bucket."""
        return Lookup(self, _NO_BUCKET, len(self), BUCKETS - 1)

    def _reserve(self, strings: int, size: int) -> None:
        offsets, data = self._table.texts
        used = offsets[len(self)]
        offsets = grown(offsets, len(self) + strings + 1, len(self) + 1)
        self._table = self._table._replace(texts=Texts(offsets, grown(data, used + size + VECTOR_BYTES, used)))

    def _grow(self) -> None:
        """Adds the strings again in their old order: the commonest came first, and so are found at the first probe."""
        known, size = self.texts, len(self._table.slots)
        slots = np.zeros(size * (8 if size < 1 << 20 else 2), _SLOT)
        self._table = self._table._replace(slots=slots, size=np.zeros(1, np.int64))
        Lookup(self, _EVERY_BUCKET).in_full(*known.spans)


def buckets_of(data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """A `Coder` that remembers nothing: a hash under `BUCKETS`, on which all workers agree."""
    return _EMPTY.find_or_bucket(data, starts, stops)


_EMPTY = Dictionary()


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
def _inline_key(word: np.uint64, length: int) -> np.uint64:
    own_bytes = (np.uint64(1) << np.uint64(8 * length)) - np.uint64(1)
    return (word & own_bytes) | np.uint64((length + 1) << 56)


@inlined
def _key(data: np.ndarray, start: int, stop: int) -> np.uint64:
    length = stop - start
    if length <= _LONGEST_INLINE:
        return _inline_key(load_word(data, start), length)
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
def _slot_of(table: _Table, key: np.uint64, data: np.ndarray, start: int, stop: int) -> np.uint64:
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


@inlined
def _absent_code(probe: Probe, key: np.uint64) -> np.int64:
    return probe.first_absent + (np.int64(mix(key)) & probe.absent_mask)


@kernel
def probe_once(probe: Probe, data: np.ndarray, starts: np.ndarray, stops: np.ndarray, codes: np.ndarray) -> None:
    """With no branch, codes the short strings that one probe decides. The rest get `HARD`."""
    for done in range(0, len(starts), _RUN):
        _probe_run(probe, data, starts[done : done + _RUN], stops[done:], codes[done:])


@kernel
def _probe_run(probe: Probe, data: np.ndarray, starts: np.ndarray, stops: np.ndarray, codes: np.ndarray) -> None:
    """The loops that fetch from scattered places do nothing else, so that the compiler can vectorise the others."""
    slots, sieve, _, _, keys, homes, found = probe
    for index in range(len(starts)):
        keys[index] = load_word(data, starts[index])
    for index in range(len(starts)):
        length = stops[index] - starts[index]
        key = _inline_key(keys[index], length & _LONGEST_INLINE) | (_HASHED * np.uint64(length > _LONGEST_INLINE))
        keys[index], homes[index] = key, home_slot(slots, mix(key))
    for index in range(len(starts)):
        copy_16_bytes(slots, homes[index], found, 2 * index)
    admitted = homes
    if len(sieve) == 1:
        admitted[: len(starts)] = sieve[0]
    else:
        for index in range(len(starts)):
            admitted[index] = _admits(sieve, mix(keys[index]))
    for index in range(len(starts)):
        key, other, number = keys[index], found[2 * index], found[2 * index + 1]
        absent_code, is_short = _absent_code(probe, key), key < _HASHED
        code = absent_code if is_short & ((number | admitted[index]) == 0) else HARD
        codes[index] = np.int64(number) - 1 if is_short & (other == key) else code


@kernel
def _look_up(
    table: _Table,
    probe: Probe,
    data: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    codes: np.ndarray,
    indices: np.ndarray,
) -> int:
    """Codes the strings at `indices`, and returns how many it did before the table grew crowded."""
    (slots, texts, size), keys = table, probe.keys
    for done in range(0, len(indices), _LOOKAHEAD):
        # Hashing a run of strings before probing lets their cache misses overlap.
        run = indices[done : done + _LOOKAHEAD]
        for place, index in enumerate(run):
            keys[place] = _key(data, starts[index], stops[index])
            prefetch(slots, home_slot(slots, mix(keys[place])))
        for place, index in enumerate(run):
            key, start, stop = keys[place], starts[index], stops[index]
            slot = slots[_slot_of(table, key, data, start, stop)]
            if slot.number < _admits(probe.sieve, mix(key)):
                code = size[0]
                if 2 * code >= len(slots):
                    return done + place
                texts.offsets[code + 1] = append_bytes(data, start, stop, texts.data, texts.offsets[code])
                slot.key, slot.number, size[0] = key, code + 1, code + 1
            codes[index] = slot.number - 1 if slot.number else _absent_code(probe, key)
    return len(indices)
