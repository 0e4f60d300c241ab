"""A growing hash table that numbers byte strings in the order in which it first sees them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from transforms.kernels.arrays import Texts, grown
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.intrinsics import VECTOR_BYTES, copy_16_bytes, load_word, lowest_bit, prefetch

ABSENT = -1

# `Dictionary.add` or `Dictionary.find`, bound to a dictionary.
Coder = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]

# A string of up to seven bytes is its own key, under a top byte that gives its length. A longer one has a hash under
# a top byte of ones, and is compared in full. No key is zero, which marks an empty slot.
_LONGEST_INLINE = 7
_HASHED = np.uint64(0xFF << 56)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SLOT = np.dtype([("key", np.uint64), ("code", np.int64)])
_LOOKAHEAD = 256


class _Table(NamedTuple):
    slots: np.ndarray
    texts: Texts
    size: np.ndarray
    coming_keys: np.ndarray


class Dictionary:
    """Numbers strings, which are given as `data[starts[i] : stops[i]]` with int64 bounds and slack after `data`."""

    def __init__(self) -> None:
        texts = Texts(np.zeros(1, np.int64), np.empty(VECTOR_BYTES, np.uint8))
        self._table = _Table(np.zeros(1 << 14, _SLOT), texts, np.zeros(1, np.int64), np.empty(_LOOKAHEAD, np.uint64))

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
        """The code of each string. New strings get the next free codes."""
        offsets, known = self._table.texts
        used = offsets[len(self)]
        texts = Texts(
            grown(offsets, len(self) + len(starts) + 1, len(self) + 1),
            grown(known, used + len(data) + VECTOR_BYTES, used),
        )
        self._table = self._table._replace(texts=texts)
        codes = np.empty(len(starts), np.int32)
        done = 0
        while (done := _look_up(self._table, data, starts, stops, codes, done, True)) < len(codes):
            self._grow()
        return codes

    def find(self, data: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """The code of each string, or `ABSENT`."""
        codes = np.empty(len(starts), np.int32)
        table = self._table._replace(coming_keys=np.empty(_LOOKAHEAD, np.uint64))  # Threads may share a dictionary.
        _look_up(table, data, starts, stops, codes, 0, False)
        return codes

    def _grow(self) -> None:
        """Adds the strings again in their old order: the commonest came first, and so keep their home slots."""
        known, size = self.texts, len(self._table.slots)
        slots = np.zeros(size * (8 if size < 1 << 20 else 2), _SLOT)
        self._table = self._table._replace(slots=slots, size=np.zeros(1, np.int64))
        _look_up(self._table, *known.spans, np.empty(known.size, np.int32), 0, True)

    def shards(self, count: int) -> np.ndarray:
        """A number under `count` for each code, on which all dictionaries agree."""
        shards = np.empty(len(self), np.int32)
        _assign_shards(self.texts, count, shards)
        return shards


@inlined
def mix(key: np.uint64) -> np.uint64:
    """Spreads every bit of a key over the whole word."""
    product = (key ^ (key >> np.uint64(29))) * _MULTIPLIER
    return product ^ (product >> np.uint64(32))


@inlined
def _key(data: np.ndarray, start: int, stop: int) -> np.uint64:
    length = stop - start
    if length <= _LONGEST_INLINE:
        own_bytes = (np.uint64(1) << np.uint64(8 * length)) - np.uint64(1)
        return (load_word(data, start) & own_bytes) | np.uint64((length + 1) << 56)
    key = np.uint64(length)
    for position in range(start, stop - 8, 8):
        key = mix(key ^ load_word(data, position))
    return mix(key ^ load_word(data, stop - 8)) | _HASHED


@inlined
def _home(slots: np.ndarray, key: np.uint64) -> np.uint64:
    return (key ^ key >> np.uint64(29)) * _MULTIPLIER >> np.uint64(64 - lowest_bit(len(slots)))


@inlined
def _next(slots: np.ndarray, slot: np.uint64) -> np.uint64:
    return (slot + np.uint64(1)) & np.uint64(len(slots) - 1)


@inlined
def _same_long_string(texts: Texts, code: int, data: np.ndarray, start: int, stop: int) -> bool:
    known, length = texts.offsets[code], stop - start
    if texts.offsets[code + 1] - known != length:
        return False
    difference = load_word(texts.data, known + length - 8) ^ load_word(data, stop - 8)
    for offset in range(0, length - 8, 8):
        difference |= load_word(texts.data, known + offset) ^ load_word(data, start + offset)
    return difference == 0


@inlined
def append_bytes(source: np.ndarray, start: int, stop: int, target: np.ndarray, at: int) -> int:
    """Copies `source[start:stop]` to `at`, may spill into the slack, and returns where the copy ends."""
    copy_16_bytes(source, start, target, at)
    for offset in range(16, stop - start, 16):
        copy_16_bytes(source, start + offset, target, at + offset)
    return at + stop - start


@kernel
def _look_up(
    table: _Table, data: np.ndarray, starts: np.ndarray, stops: np.ndarray, codes: np.ndarray, done: int, adding: bool
) -> int:
    """Fills `codes` from `done` on, and returns how far it came before the table grew crowded."""
    slots, texts, size, keys = table
    while done < len(codes) and not (adding and 2 * size[0] > len(slots)):
        # Hashing a run of strings before probing lets their cache misses overlap.
        run = min(_LOOKAHEAD, len(codes) - done)
        run_starts, run_stops, run_codes = starts[done:], stops[done:], codes[done:]
        for index in range(run):
            keys[index] = _key(data, run_starts[index], run_stops[index])
            prefetch(slots, _home(slots, keys[index]))
        for index in range(run):
            key, start, stop = keys[index], run_starts[index], run_stops[index]
            slot = _home(slots, key)
            while slots[slot].key != 0 and not (
                slots[slot].key == key
                and (key < _HASHED or _same_long_string(texts, slots[slot].code, data, start, stop))
            ):
                slot = _next(slots, slot)
            if adding and slots[slot].key == 0:
                code = size[0]
                slots[slot].key, slots[slot].code = key, code
                texts.offsets[code + 1] = append_bytes(data, start, stop, texts.data, texts.offsets[code])
                size[0] += 1
            run_codes[index] = slots[slot].code if slots[slot].key != 0 else ABSENT
        done += run
    return done


@kernel
def _assign_shards(texts: Texts, count: int, shards: np.ndarray) -> None:
    for code in range(len(shards)):
        # Mixed twice, or a shard's keys would crowd one end of its table.
        high_bits = mix(mix(_key(texts.data, texts.offsets[code], texts.offsets[code + 1]))) >> np.uint64(32)
        shards[code] = high_bits * np.uint64(count) >> np.uint64(32)
