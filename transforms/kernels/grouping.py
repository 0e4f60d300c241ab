"""Brings together the rows of a long table that have one key."""

import numpy as np

from transforms.kernels.arrays import Texts
from transforms.kernels.compiling import inlined, kernel
from transforms.kernels.dictionary import home_slot, mix, next_slot
from transforms.kernels.intrinsics import HIGH_BITS, load_word

NOT_A_NUMBER = -1
MOST_DIGITS = 18

_ZERO = ord("0")
_EIGHT_ZEROS, _PAST_NINE = (np.uint64(byte * 0x0101010101010101) for byte in (_ZERO, 0x80 - 10))
_SLOT = np.dtype([("key", np.int64), ("number", np.int64)])


def whole_numbers(keys: Texts) -> np.ndarray:
    """The number that each key spells in the one usual way, with no sign and no leading zero, or `NOT_A_NUMBER`."""
    numbers = np.empty(keys.size, np.int64)
    _parse(keys, numbers)
    return numbers


def shards_of(numbers: np.ndarray, shard_count: int) -> np.ndarray:
    shards = np.empty(len(numbers), np.int32)
    _assign_shards(numbers, shard_count, shards)
    return shards


def numbered(keys: np.ndarray, usual_repeats: float = 4) -> tuple[np.ndarray, int]:
    """Numbers int64 keys in order of appearance, and says how many differ."""
    numbers, bits = np.empty(len(keys), np.int32), max(4, int(len(keys) / usual_repeats).bit_length())
    while (count := _number(keys, np.zeros(1 << bits, _SLOT), numbers)) < 0:
        bits += 2
    return numbers, count


def distinct_pairs(
    firsts: np.ndarray, seconds: np.ndarray, usual_repeats: float = 4
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Numbers pairs of codes in order of appearance. Also gives the two codes of each number."""
    numbers, count = numbered(keys := firsts.astype(np.int64) << 32 | seconds, usual_repeats)
    pairs = np.empty(count, np.int64)
    pairs[numbers] = keys
    return numbers, (pairs >> 32).astype(np.int32), pairs.astype(np.int32)


def dealt(groups: np.ndarray, group_count: int, *columns: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """A counting sort: where each group starts, and the columns in order of group."""
    offsets = np.zeros(group_count + 1, np.int32)
    _find_offsets(groups, offsets)
    ordered = [np.empty_like(column) for column in columns]
    for column, target in zip(columns, ordered, strict=True):
        _deal(groups, offsets.copy(), column, target)
    return offsets, ordered


@inlined
def _spelled_by(digits: np.uint64) -> np.int64:
    """Eight digits, one in each byte and the first lowest. Neighbours are joined into twos, fours, then all."""
    digits = (digits * np.uint64(10) + (digits >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
    digits = (digits * np.uint64(100) + (digits >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
    return np.int64((digits * np.uint64(10_000) + (digits >> np.uint64(32))) & np.uint64(0xFFFFFFFF))


@kernel
def _parse(keys: Texts, numbers: np.ndarray) -> None:
    for row in range(len(numbers)):
        start, stop = keys.offsets[row], keys.offsets[row + 1]
        is_number = (start < stop) & (stop - start <= MOST_DIGITS) & ((keys.data[start] != _ZERO) | (stop - start == 1))
        number = np.int64(0)
        while is_number and start < stop:
            length = (stop - start - 1) % 8 + 1
            digits = (load_word(keys.data, start) ^ _EIGHT_ZEROS) << np.uint64(64 - 8 * length)
            is_number = ((digits + _PAST_NINE) | digits) & HIGH_BITS == 0
            number, start = number * 10**8 + _spelled_by(digits), start + length
        numbers[row] = number if is_number else NOT_A_NUMBER


@kernel
def _assign_shards(numbers: np.ndarray, shard_count: int, shards: np.ndarray) -> None:
    """By the hash's low half, since slots go by its high bits."""
    for row in range(len(numbers)):
        shards[row] = (mix(np.uint64(numbers[row])) & np.uint64(0xFFFFFFFF)) * np.uint64(shard_count) >> np.uint64(32)


@kernel
def _number(keys: np.ndarray, slots: np.ndarray, numbers: np.ndarray) -> int:
    """Returns -1 if the table grows crowded. A slot holds its number plus one."""
    count = 0
    for row in range(len(keys)):
        key = keys[row]
        slot = home_slot(slots, mix(np.uint64(key)))
        while slots[slot].key != key and slots[slot].number:
            slot = next_slot(slots, slot)
        if not slots[slot].number:
            count += 1
            if 4 * count > 3 * len(slots):
                return -1
            slots[slot].key, slots[slot].number = key, count
        numbers[row] = slots[slot].number - 1
    return count


@kernel
def _find_offsets(groups: np.ndarray, offsets: np.ndarray) -> None:
    for group in groups:
        offsets[np.uint64(group + 1)] += 1
    for group in range(1, len(offsets)):
        offsets[group] += offsets[group - 1]


@kernel
def _deal(groups: np.ndarray, cursors: np.ndarray, values: np.ndarray, target: np.ndarray) -> None:
    for row in range(len(groups)):
        group = np.uint64(groups[row])
        target[np.uint64(cursors[group])] = values[row]
        cursors[group] += 1
