"""Shuffles that spread a few large elements evenly over the workers."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import apache_beam as beam
from apache_beam.typehints import trivial_inference

from transforms.runtime.workers import engine_of, worker_count

_KEY_BITS = 32
_WORD = 0xFFFFFFFF


class GroupBySlot(beam.PTransform):
    """`GroupByKey` for keys 0, 1, 2, ..., which are dealt to the workers in turn.

    In: `(key, value)`. Out: `(key, values)`.

    Flink and Spark place a key by its hash, which would leave some slots idle and give others double work. There, each
    key travels as a stand-in whose hash lands on slot `key % workers`.
    """

    def expand(self, keyed: beam.PCollection[tuple[int, Any]]) -> beam.PCollection[tuple[int, Any]]:
        slot_of = {"Flink": _flink_slot, "Spark": _spark_slot}.get(engine_of(keyed.pipeline))
        if slot_of is None:
            return keyed | beam.GroupByKey()
        # The hints pick the coders: the value's own, and for the key the varint that the hashes are taken from.
        _, value_type = trivial_inference.key_value_types(keyed.element_type)
        disguise = beam.Map(_with_stand_in, slot_of, worker_count(keyed.pipeline))
        grouped = (
            keyed
            | "ChooseStandIns" >> disguise.with_output_types(beam.typehints.KV[int, value_type])
            | beam.GroupByKey()
        )
        return grouped | "RestoreKeys" >> beam.Map(_with_own_key).with_output_types(grouped.element_type)


def _with_stand_in(element: Any, slot_of: Callable[[int, int], int], slots: int) -> Any:
    key, value = element
    return _stand_in(int(key), slot_of, slots), value


def _with_own_key(element: Any) -> Any:
    stand_in, values = element
    return stand_in % (1 << _KEY_BITS), values


@functools.lru_cache(maxsize=1 << 16)
def _stand_in(key: int, slot_of: Callable[[int, int], int], slots: int) -> int:
    """The first number that has the key in its low bits and lands on the key's slot."""
    if not 0 <= key < 1 << _KEY_BITS:
        raise ValueError(f"GroupBySlot takes keys from 0 to 2**{_KEY_BITS} - 1, not {key}")
    return next(number for number in itertools.count(key, 1 << _KEY_BITS) if slot_of(number, slots) == key % slots)


def _spark_slot(key: int, slots: int) -> int:
    """Spark's `HashPartitioner`."""
    return _java_hash(key) % slots


def _flink_slot(key: int, slots: int) -> int:
    """Flink's `OutputEmitter` for batch jobs, which scrambles the hash with 32-bit MurmurHash3."""
    code = _rotated(_java_hash(key) * 0xCC9E2D51, 15)
    code = _rotated(code * 0x1B873593, 13)
    code = (code * 5 + 0xE6546B64) & _WORD ^ 4
    code = (code ^ code >> 16) * 0x85EBCA6B & _WORD
    code = (code ^ code >> 13) * 0xC2B2AE35 & _WORD
    return abs(_signed(code ^ code >> 16)) % (1 << 31) % slots


def _java_hash(key: int) -> int:
    """Java's `Arrays.hashCode` of the encoded key."""
    code = 1
    for byte in memoryview(beam.coders.VarIntCoder().encode(key)).cast("b"):
        code = 31 * code + byte
    return _signed(code)


def _rotated(number: int, bits: int) -> int:
    word = number & _WORD
    return (word << bits | word >> 32 - bits) & _WORD


def _signed(number: int) -> int:
    return (number + (1 << 31) & _WORD) - (1 << 31)
