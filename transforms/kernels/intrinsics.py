"""Single machine operations that Numba does not offer, as generic LLVM that runs on any processor.

None of them checks bounds. A vector is 64 bytes, so arrays that they read or write keep that much slack at the end.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

VECTOR_BYTES = 64
VECTOR_CELLS = 16
VECTOR_WORDS = 8

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_WORDS = ir.VectorType(_INT64, VECTOR_WORDS)
_CELLS = ir.VectorType(_INT32, VECTOR_CELLS)


def _operation(result: types.Type) -> Callable[[Callable[..., Any]], Any]:
    """Makes an intrinsic of `emit(builder, *arguments)`, which gets arrays as pointers and integers as 64 bits."""

    def declare(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> ir.Value:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else context.cast(builder, value, kind, types.int64)
                for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            return emit(builder, *arguments) or context.get_dummy_value()

        def typer(typing_context: Any, *kinds: types.Type) -> Any:
            return result(types.StarArgTuple.from_types(kinds)), generate

        return intrinsic(typer)

    return declare


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: ir.Value) -> ir.Value:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def _address(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(array, [index]), kind.as_pointer())


def _load(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.load(_address(builder, array, index, kind), align=1)


def _store(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, value: ir.Value) -> None:
    builder.store(value, _address(builder, array, index, value.type), align=1)


@_operation(types.int64)
def popcount(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return builder.ctpop(word)


@_operation(types.int64)
def lowest_bit(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    """The position of the lowest set bit, or 64 if there is none."""
    return builder.cttz(word, cgutils.false_bit)


@_operation(types.uint64)
def without_lowest_bit(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    return builder.and_(word, builder.sub(word, _INT64(1)))


@_operation(types.uint64)
def pext(builder: ir.IRBuilder, word: ir.Value, mask: ir.Value) -> ir.Value:
    """The one x86-only operation. Call it through `bitmaps.extract_bits`, which has a portable fallback."""
    return _call(builder, "llvm.x86.bmi.pext.64", _INT64, word, mask)


@_operation(types.boolean)
def product_at_least(builder: ir.IRBuilder, *factors: ir.Value) -> ir.Value:
    """Whether `a * b >= c * d`, in 128 bits."""
    a, b, c, d = (builder.zext(factor, ir.IntType(128)) for factor in factors)
    return builder.icmp_unsigned(">=", builder.mul(a, b), builder.mul(c, d))


@_operation(types.void)
def prefetch(builder: ir.IRBuilder, array: ir.Value, index: ir.Value) -> None:
    read, keep_close, data = _INT32(0), _INT32(3), _INT32(1)
    address = _address(builder, array, index, ir.IntType(8))
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep_close, data)


@_operation(types.uint64)
def load_word(builder: ir.IRBuilder, text: ir.Value, index: ir.Value) -> ir.Value:
    """The eight bytes from `index` on, the first of them lowest."""
    return _load(builder, text, index, _INT64)


def _load_cells(builder: ir.IRBuilder, cells: ir.Value, index: ir.Value) -> ir.Value:
    return builder.sext(_load(builder, cells, index, ir.VectorType(cells.type.pointee, VECTOR_CELLS)), _CELLS)


@_operation(types.void)
def copy_cells(builder: ir.IRBuilder, source: ir.Value, index: ir.Value, target: ir.Value, at: ir.Value) -> None:
    """Copies a vector of cells, widening them to int32."""
    _store(builder, target, at, _load_cells(builder, source, index))


@_operation(types.uint64)
def find_negative(builder: ir.IRBuilder, cells: ir.Value, index: ir.Value) -> ir.Value:
    """A bit for each of a vector of cells, set if the cell is negative."""
    negative = builder.icmp_signed("<", _load_cells(builder, cells, index), _CELLS(None))
    return builder.zext(builder.bitcast(negative, ir.IntType(VECTOR_CELLS)), _INT64)


@_operation(types.void)
def copy_16_bytes(builder: ir.IRBuilder, source: ir.Value, index: ir.Value, target: ir.Value, at: ir.Value) -> None:
    _store(builder, target, at, _load(builder, source, index, ir.VectorType(_INT64, 2)))


def _compare_vector(builder: ir.IRBuilder, test: str, array: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    element = array.type.pointee
    lanes = VECTOR_BYTES * 8 // element.width
    vector = ir.VectorType(element, lanes)
    first_lane = builder.insert_element(vector(None), builder.trunc(value, element), _INT32(0))
    every_lane = builder.shuffle_vector(first_lane, vector(None), ir.VectorType(_INT32, lanes)(None))
    passes = builder.icmp_signed(test, _load(builder, array, index, vector), every_lane)
    return builder.zext(builder.bitcast(passes, ir.IntType(lanes)), _INT64)


@_operation(types.uint64)
def find_in_vector(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    """A bit for each element of the vector at `index`, set if the element equals `value`."""
    return _compare_vector(builder, "==", array, index, value)


@_operation(types.int64)
def find_below(builder: ir.IRBuilder, array: ir.Value, index: ir.Value, value: ir.Value) -> ir.Value:
    """Likewise, set if the element is less than `value`."""
    return _compare_vector(builder, "<", array, index, value)


def _common(builder: ir.IRBuilder, words: ir.Value, left: ir.Value, right: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.and_(*(_load(builder, words, builder.add(start, offset), _WORDS) for start in (left, right)))


@_operation(types.int64)
def count_common(builder: ir.IRBuilder, words: ir.Value, left: ir.Value, right: ir.Value, width: ir.Value) -> ir.Value:
    """How many bits the bitmaps at `left` and `right` share."""
    totals = cgutils.alloca_once_value(builder, _WORDS(None))
    with cgutils.for_range_slice(builder, _INT64(0), width, _INT64(VECTOR_WORDS)) as (offset, _):
        counts = _call(builder, "llvm.ctpop.v8i64", _WORDS, _common(builder, words, left, right, offset))
        builder.store(builder.add(builder.load(totals), counts), totals)
    return _call(builder, "llvm.vector.reduce.add.v8i64", _INT64, builder.load(totals))


@_operation(types.void)
def store_common(
    builder: ir.IRBuilder, words: ir.Value, left: ir.Value, right: ir.Value, width: ir.Value, target: ir.Value
) -> None:
    """Writes the intersection of the bitmaps at `left` and `right` at `target`."""
    with cgutils.for_range_slice(builder, _INT64(0), width, _INT64(VECTOR_WORDS)) as (offset, _):
        _store(builder, words, builder.add(target, offset), _common(builder, words, left, right, offset))
