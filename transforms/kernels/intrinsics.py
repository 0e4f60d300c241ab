"""Single machine operations that Numba does not offer, as generic LLVM that runs on any processor.

None of them checks bounds. A vector is 64 bytes, so arrays that they read or write keep that much slack at the end.
"""

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from transforms.kernels.llvm import INT32, INT64, address, call, load, operation, repeated, store

VECTOR_BYTES = 64
VECTOR_CELLS = 16
VECTOR_WORDS = 8
HIGH_BITS = np.uint64(0x8080808080808080)  # Of each byte in a word.

_WORDS = ir.VectorType(INT64, VECTOR_WORDS)
_CELLS = ir.VectorType(INT32, VECTOR_CELLS)


@operation(types.int64)
def popcount(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return builder.ctpop(word)


@operation(types.int64)
def lowest_bit(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    """The position of the lowest set bit, or 64 if there is none."""
    return builder.cttz(word, cgutils.false_bit)


@operation(types.int64)
def bit_length(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return builder.sub(INT64(64), builder.ctlz(word, cgutils.false_bit))


@operation(types.uint64)
def without_lowest_bit(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return builder.and_(word, builder.sub(word, INT64(1)))


@operation(types.uint64)
def pext(builder: ir.IRBuilder, word: ir.Value, mask: ir.Value) -> ir.Value:
    """The one x86-only operation. Call it through `bitmaps.extract_bits`, which has a portable fallback."""
    return call(builder, "llvm.x86.bmi.pext.64", INT64, word, mask)


@operation(types.boolean)
def product_at_least(builder: ir.IRBuilder, *factors: ir.Value) -> ir.Value:
    """Whether `a * b >= c * d`, in 128 bits."""
    a, b, c, d = (builder.zext(factor, ir.IntType(128)) for factor in factors)
    return builder.icmp_unsigned(">=", builder.mul(a, b), builder.mul(c, d))


@operation(types.void)
def prefetch(builder: ir.IRBuilder, array: ir.Value, index: ir.Value) -> None:
    read, keep_close, data = INT32(0), INT32(3), INT32(1)
    pointer = address(builder, array, index, ir.IntType(8))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, read, keep_close, data)


@operation(types.uint64)
def load_word(builder: ir.IRBuilder, text: ir.Value, index: ir.Value) -> ir.Value:
    """The eight bytes from `index` on, the first of them lowest."""
    return load(builder, text, index, INT64)


def _load_cells(builder: ir.IRBuilder, cells: ir.Value, index: ir.Value) -> ir.Value:
    return builder.sext(load(builder, cells, index, ir.VectorType(cells.type.pointee, VECTOR_CELLS)), _CELLS)


@operation(types.void)
def copy_cells(builder: ir.IRBuilder, source: ir.Value, index: ir.Value, target: ir.Value, at: ir.Value) -> None:
    """Copies a vector of cells, widening them to int32."""
    store(builder, target, at, _load_cells(builder, source, index))


@operation(types.uint64)
def find_negative(builder: ir.IRBuilder, cells: ir.Value, index: ir.Value) -> ir.Value:
    """A bit for each of a vector of cells, set if the cell is negative."""
    negative = builder.icmp_signed("<", _load_cells(builder, cells, index), _CELLS(None))
    return builder.zext(builder.bitcast(negative, ir.IntType(VECTOR_CELLS)), INT64)


@operation(types.void)
def copy_16_bytes(builder: ir.IRBuilder, source: ir.Value, index: ir.Value, target: ir.Value, at: ir.Value) -> None:
    store(builder, target, at, load(builder, source, index, ir.VectorType(INT64, 2)))


def _compare_vector(builder: ir.IRBuilder, test: str, array: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    element = array.type.pointee
    lanes = VECTOR_BYTES * 8 // element.width
    vector = ir.VectorType(element, lanes)
    passes = builder.icmp_signed(test, load(builder, array, index, vector), repeated(builder, value, vector))
    return builder.zext(builder.bitcast(passes, ir.IntType(lanes)), INT64)


@operation(types.uint64)
def find_in_vector(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    """A bit for each element of the vector at `index`, set if the element equals `value`."""
    return _compare_vector(builder, "==", array, index, value)


@operation(types.int64)
def find_below(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    """Likewise, set if the element is less than `value`."""
    return _compare_vector(builder, "<", array, index, value)


def _common(builder: ir.IRBuilder, words: ir.Value, left: ir.Value, right: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.and_(*(load(builder, words, builder.add(start, offset), _WORDS) for start in (left, right)))


@operation(types.int64)
def count_common(builder: ir.IRBuilder, words: ir.Value, left: ir.Value, right: ir.Value, width: ir.Value) -> ir.Value:
    """How many bits the bitmaps at `left` and `right` share."""
    totals = cgutils.alloca_once_value(builder, _WORDS(None))
    with cgutils.for_range_slice(builder, INT64(0), width, INT64(VECTOR_WORDS)) as (offset, _):
        counts = call(builder, "llvm.ctpop.v8i64", _WORDS, _common(builder, words, left, right, offset))
        builder.store(builder.add(builder.load(totals), counts), totals)
    return call(builder, "llvm.vector.reduce.add.v8i64", INT64, builder.load(totals))


@operation(types.void)
def store_common(
    builder: ir.IRBuilder, words: ir.Value, left: ir.Value, right: ir.Value, width: ir.Value, target: ir.Value
) -> None:
    """Writes the intersection of the bitmaps at `left` and `right` at `target`."""
    with cgutils.for_range_slice(builder, INT64(0), width, INT64(VECTOR_WORDS)) as (offset, _):
        store(builder, words, builder.add(target, offset), _common(builder, words, left, right, offset))


@operation(types.uint64)
def find_lacking_only(builder: ir.IRBuilder, *arguments: ir.Value) -> ir.Value:
    """For one vector of some bitmaps, finds the tids that are in all but the `lacked` one, and not in that.

    Writes them to `target`, and returns a bit for each word that has any.
    """
    words, bitmaps, size, lacked, offset, target = arguments

    def vector_of(index: ir.Value) -> ir.Value:
        return load(builder, words, builder.add(load(builder, bitmaps, index, INT64), offset), _WORDS)

    tids = cgutils.alloca_once_value(builder, builder.not_(vector_of(lacked)))
    with cgutils.for_range(builder, builder.sub(size, INT64(1))) as loop:
        other = builder.add(loop.index, builder.zext(builder.icmp_signed(">=", loop.index, lacked), INT64))
        builder.store(builder.and_(builder.load(tids), vector_of(other)), tids)
    store(builder, target, INT64(0), builder.load(tids))
    has_any = builder.icmp_unsigned("!=", builder.load(tids), _WORDS(None))
    return builder.zext(builder.bitcast(has_any, ir.IntType(VECTOR_WORDS)), INT64)
