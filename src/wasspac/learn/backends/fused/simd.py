"""Vectors of float32 for numba, which has none of its own.

LLVM splits a vector over whatever registers the processor has. Offsets count floats from an
array's start and are not checked. A width is a constant power of two.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
Vec = Any
"""A vector, inside a kernel."""

_FLOAT, _INT32 = ir.FloatType(), ir.IntType(32)


def tile_shape(width: int) -> tuple[int, int]:
    """Return the height and lanes of a tile that fits in registers. They divide 10 and `width`."""
    avx512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
    return (10, width) if avx512 else (5, LANES)


class VectorType(types.Type):
    def __init__(self, width: int) -> None:
        self.width = width
        self.llvm = ir.VectorType(_FLOAT, width)
        super().__init__(f"float32x{width}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)


class _Emitter:
    """Emits the instructions of one intrinsic."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.ir, self.kinds, self.values = context, builder, signature.args, values

    def index(self, n: int) -> Any:
        return self.context.cast(self.ir, self.values[n], self.kinds[n], types.intp)

    def float(self, n: int) -> Any:
        return self.context.cast(self.ir, self.values[n], self.kinds[n], types.float32)

    def address(self, n: int, offset: Any, kind: Any = _FLOAT) -> Any:
        data = self.context.make_array(self.kinds[n])(self.context, self.ir, self.values[n]).data
        return self.ir.bitcast(self.ir.gep(data, [offset]), kind.as_pointer())

    def splat(self, scalar: Any, kind: Any) -> Any:
        first = self.ir.insert_element(kind(ir.Undefined), scalar, _INT32(0))
        return self.ir.shuffle_vector(first, first, ir.VectorType(_INT32, kind.count)(None))

    def vector(self, n: int, kind: Any) -> Any:
        """Return argument n as a vector. A scalar is repeated in every lane."""
        is_vector = isinstance(self.kinds[n], VectorType)
        return self.values[n] if is_vector else self.splat(self.float(n), kind)

    def part(self, vector: Any, first: int, width: int) -> Any:
        lanes = ir.VectorType(_INT32, width)(list(range(first, first + width)))
        return self.ir.shuffle_vector(vector, vector, lanes)

    def call(self, name: str, *values: Any) -> Any:
        kind = values[0].type
        signature = ir.FunctionType(kind, [kind] * len(values))
        name = f"llvm.{name}.v{kind.count}f32"
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, signature, name), values)


def _emit(signature: Any, body: Callable[[_Emitter], Any]) -> Any:
    def generate(*arguments: Any) -> Any:
        emitter = _Emitter(*arguments)
        result = body(emitter)
        return emitter.context.get_dummy_value() if signature.return_type == types.none else result

    return signature, generate


_instruction: Any = intrinsic(prefer_literal=True)


@_instruction
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    out = VectorType(width.literal_value)
    return _emit(
        out(array, at, width), lambda e: e.ir.load(e.address(0, e.index(1), out.llvm), align=4)
    )


@_instruction
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    return _emit(
        types.none(array, at, vector),
        lambda e: e.ir.store(e.values[2], e.address(0, e.index(1), vector.llvm), align=4),
    )


@_instruction
def zeros(_: Any, width: Any) -> Any:
    out = VectorType(width.literal_value)
    return _emit(out(width), lambda e: out.llvm(None))


@_instruction
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Ask for a cache line ahead of its use. Any offset is safe."""

    def body(e: _Emitter) -> None:
        address = e.address(0, e.index(1), ir.IntType(8))
        signature = ir.FunctionType(ir.VoidType(), [address.type, _INT32, _INT32, _INT32])
        function = cgutils.get_or_insert_function(e.ir.module, signature, "llvm.prefetch.p0")
        e.ir.call(function, [address, _INT32(0), _INT32(2), _INT32(1)])  # read, into L2, data

    return _emit(types.none(array, at), body)


@_instruction
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return a · b + c with one rounding, on any processor. b may be a scalar."""
    return _emit(a(a, b, c), lambda e: e.call("fma", e.values[0], e.vector(1, a.llvm), e.values[2]))


@_instruction
def scalar_fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    return _emit(types.float64(*[types.float64] * 3), lambda e: e.ir.fma(*e.values))


@_instruction
def where_positive(_: Any, test: Any, then: Any, otherwise: Any) -> Any:
    def body(e: _Emitter) -> Any:
        positive = e.ir.fcmp_ordered(">", e.values[0], test.llvm(None))
        return e.ir.select(positive, e.vector(1, test.llvm), e.vector(2, test.llvm))

    return _emit(test(test, then, otherwise), body)


@_instruction
def count_positive(_: Any, vector: Any) -> Any:
    def body(e: _Emitter) -> Any:
        positive = e.ir.fcmp_ordered(">", e.values[0], vector.llvm(None))
        bits = e.ir.zext(e.ir.bitcast(positive, ir.IntType(vector.width)), ir.IntType(64))
        return e.ir.ctpop(bits)

    return _emit(types.int64(vector), body)


@_instruction
def maximum(_: Any, a: Any, b: Any) -> Any:
    def body(e: _Emitter) -> Any:
        left, right = e.values[0], e.vector(1, a.llvm)
        return e.ir.select(e.ir.fcmp_ordered(">", left, right), left, right)

    return _emit(a(a, b), body)


@_instruction
def magnitude(_: Any, vector: Any) -> Any:
    return _emit(vector(vector), lambda e: e.call("fabs", e.values[0]))


@_instruction
def fold_squares(_: Any, vector: Any) -> Any:
    """Return the squares of a wide vector, summed into LANES lanes."""

    def body(e: _Emitter) -> Any:
        first, *rest = (e.part(e.values[0], at, LANES) for at in range(0, vector.width, LANES))
        result = e.ir.fmul(first, first)
        for part in rest:
            result = e.call("fma", part, part, result)
        return result

    return _emit(VectorType(LANES)(vector), body)


@_instruction
def total(_: Any, vector: Any) -> Any:
    """Return the sum of the lanes, added pairwise."""

    def body(e: _Emitter) -> Any:
        value = e.values[0]
        while half := value.type.count // 2:
            value = e.ir.fadd(e.part(value, 0, half), e.part(value, half, half))
        return e.ir.extract_element(value, _INT32(0))

    return _emit(types.float32(vector), body)


def _arithmetic(function: Any, opcode: str) -> None:
    @_instruction
    def apply(_: Any, a: Any, b: Any) -> Any:
        return _emit(a(a, b), lambda e: getattr(e.ir, opcode)(e.values[0], e.vector(1, a.llvm)))

    @overload(function, inline="always")
    def on_vectors(a: Any, b: Any) -> Any:
        def implementation(a: Any, b: Any) -> Any:
            return apply(a, b)

        return implementation if isinstance(a, VectorType) else None


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


# A tile is a tuple of vectors: the block of a matrix product that stays in registers.


@_instruction
def zero_tile(_: Any, height: Any, width: Any) -> Any:
    out = types.UniTuple(VectorType(width.literal_value), height.literal_value)
    return _emit(out(height, width), lambda e: e.context.get_constant_null(out))


@_instruction
def store_tile(_: Any, array: Any, at: Any, stride: Any, tile: Any) -> Any:
    def body(e: _Emitter) -> None:
        lines = _spaced(e, e.index(1), e.index(2), tile.count)
        for line, vector in zip(lines, cgutils.unpack_tuple(e.ir, e.values[3]), strict=True):
            e.ir.store(vector, e.address(0, line, tile.dtype.llvm), align=4)

    return _emit(types.none(array, at, stride, tile), body)


@_instruction
def add_outer(_: Any, tile: Any, array: Any, at: Any, offsets: Any, vector: Any) -> Any:
    """Return tile[i] + array[at + offsets[i]] · vector, which adds one term of a matrix product."""

    def body(e: _Emitter) -> Any:
        sums, lines = (cgutils.unpack_tuple(e.ir, e.values[n]) for n in (0, 3))
        for i, line in enumerate(lines):
            scalar = e.ir.load(e.ir.gep(e.address(1, line), [e.index(2)]))
            sums[i] = e.call("fma", e.splat(scalar, vector.llvm), e.values[4], sums[i])
        return e.context.make_tuple(e.ir, tile, sums)

    return _emit(tile(tile, array, at, offsets, vector), body)


@_instruction
def spaced(_: Any, stride: Any, height: Any) -> Any:
    """Return the offsets (0, stride, 2 · stride, …)."""
    out = types.UniTuple(types.intp, height.literal_value)

    def body(e: _Emitter) -> Any:
        zero = e.context.get_constant(types.intp, 0)
        return e.context.make_tuple(e.ir, out, _spaced(e, zero, e.index(0), out.count))

    return _emit(out(stride, height), body)


@_instruction
def listed(_: Any, array: Any, at: Any, height: Any) -> Any:
    """Return the offsets (array[at], array[at + 1], …), from an array of intp."""
    out = types.UniTuple(types.intp, height.literal_value)

    def body(e: _Emitter) -> Any:
        one = e.context.get_constant(types.intp, 1)
        places = _spaced(e, e.index(1), one, out.count)
        offsets = [e.ir.load(e.address(0, place, one.type)) for place in places]
        return e.context.make_tuple(e.ir, out, offsets)

    return _emit(out(array, at, height), body)


def _spaced(e: _Emitter, first: Any, stride: Any, count: int) -> list[Any]:
    return [e.ir.add(first, e.ir.mul(stride, stride.type(i))) for i in range(count)]


@_instruction
def item(_: Any, array: Any, at: Any) -> Any:
    """Return array.flat[at], without numba's test for a negative index."""

    def body(e: _Emitter) -> Any:
        return e.ir.load(e.address(0, e.index(1), e.context.get_data_type(array.dtype)))

    return _emit(array.dtype(array, at), body)


@_instruction
def put(_: Any, array: Any, at: Any, value: Any) -> Any:
    """Set array.flat[at] = value, without numba's test for a negative index."""

    def body(e: _Emitter) -> None:
        converted = e.context.cast(e.ir, e.values[2], e.kinds[2], array.dtype)
        e.ir.store(converted, e.address(0, e.index(1), converted.type))

    return _emit(types.none(array, at, value), body)
