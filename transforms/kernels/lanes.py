"""Operations across the lanes of a vector. The compiler splits them where the processor's vectors are shorter."""

from typing import Any

from llvmlite import ir
from numba import types

from transforms.kernels.llvm import INT32, address, call, load, operation, repeated, shuffled, store

_ENDS = "umin", "umax"
_TWO_VECTORS = ir.VectorType(INT32, 32)


def _sorting(lanes: int) -> Any:
    """Makes an operation that sorts up to so many cells with a bitonic network, which has no branch."""
    vector, numbers = ir.VectorType(INT32, lanes), list(range(lanes))

    def sort(
        builder: ir.IRBuilder, source: ir.Value, index: ir.Value, size: ir.Value, target: ir.Value, at: ir.Value
    ) -> ir.Value:
        """Writes the `size` cells at `index` in rising order, and then -1s. Returns whether any two are equal."""
        assert source.type.pointee == INT32
        is_own = builder.icmp_signed("<", vector(numbers), repeated(builder, size, vector))
        # Masked, since the source has no slack. Compared without a sign, the -1s that fill the other lanes come last.
        pointer, name = address(builder, source, index, vector), f"llvm.masked.load.v{lanes}i32.p0"
        cells = call(builder, name, vector, pointer, INT32(1), is_own, vector([-1] * lanes))
        for merged in range(1, lanes.bit_length()):
            for step in reversed(range(merged)):
                flipped = (1 << merged) - 1 if step == merged - 1 else 1 << step
                partners = shuffled(builder, cells, cells, [lane ^ flipped for lane in numbers])
                low, high = (call(builder, f"llvm.{end}.v{lanes}i32", vector, cells, partners) for end in _ENDS)
                cells = shuffled(builder, low, high, [lane + lanes * (lane >> step & 1) for lane in numbers])
        store(builder, target, at, builder.trunc(cells, ir.VectorType(target.type.pointee, lanes)))
        following = shuffled(builder, cells, vector([-1] * lanes), [lane + 1 for lane in numbers])
        repeats = builder.and_(is_own, builder.icmp_signed("==", cells, following))
        return builder.icmp_unsigned("!=", builder.bitcast(repeats, ir.IntType(lanes)), ir.IntType(lanes)(0))

    return operation(types.boolean)(sort)


sort_16, sort_32, sort_64 = map(_sorting, (16, 32, 64))


@operation(types.void)
def set_where(builder: ir.IRBuilder, masks: ir.Value, word: ir.Value, bit: ir.Value) -> None:
    """Sets `bit` in each of 64 masks whose own bit of `word` is set."""
    vector, start = ir.VectorType(masks.type.pointee, 64), INT32(0)
    old, is_set = load(builder, masks, start, vector), builder.bitcast(word, ir.VectorType(ir.IntType(1), 64))
    store(builder, masks, start, builder.select(is_set, builder.or_(old, repeated(builder, bit, vector)), old))


@operation(types.void)
def add_cells(builder: ir.IRBuilder, cells: ir.Value, target: ir.Value, source: ir.Value) -> None:
    """Adds 32 cells to 32 others."""
    store(builder, cells, target, builder.add(*(load(builder, cells, at, _TWO_VECTORS) for at in (target, source))))


@operation(types.void)
def add_supersets_in_vector(builder: ir.IRBuilder, cells: ir.Value, index: ir.Value) -> None:
    """Adds to each of 32 cells those whose number has all the bits of its own."""
    sums = load(builder, cells, index, _TWO_VECTORS)
    for bit in (1, 2, 4, 8, 16):
        with_bit = [32 + lane if lane & bit else lane | bit for lane in range(32)]
        sums = builder.add(sums, shuffled(builder, sums, _TWO_VECTORS(None), with_bit))
    store(builder, cells, index, sums)
