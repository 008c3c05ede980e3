"""Vectors of doubles that stay in registers, for kernels whose loops no compiler would vectorise.

They are LLVM's portable vectors, so one that is wider than a register simply takes several. They
have + − ×, and nothing checks an index.
"""

import operator
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils, codegen, config
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable


def _host() -> tuple[int, int]:
    features = config.CPU_FEATURES
    features = codegen.get_host_cpu_features() if features is None else features
    return (8, 32) if "+avx512f" in features else (2, 32) if "+neon" in features else (4, 16)


LANES, REGISTERS = _host()
"""The doubles in a register, and the number of registers."""


def aligned(rows: int, length: int) -> Any:
    """Zeros that start on a cache line: a vector that straddles two takes twice as long to load."""
    space = np.zeros(rows * length + 8)
    skip = -space.ctypes.data % 64 // 8
    return space[skip : skip + rows * length].reshape(rows, length)


class _Vector(types.Type):
    def __init__(self, length: int) -> None:
        self.length = length
        super().__init__(f"vector of {length}")


@register_model(_Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(ir.DoubleType(), kind.length))


class Vectors(NamedTuple):
    length: int
    load: Any
    """load(matrix, row, at): from a C-ordered matrix."""
    filled: Any
    """filled(value)."""


def vectors(registers: int) -> Vectors:
    """The ways to make a vector that takes this many registers."""
    kind = _Vector(registers * LANES)

    @intrinsic
    def load(_: Any, matrix: Any, row: Any, at: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return builder.load(_place(context, builder, matrix, kind, *arguments), align=8)

        return kind(matrix, types.intp, types.intp), generate

    @intrinsic
    def filled(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            empty, index = context.get_value_type(kind)(None), ir.IntType(32)
            first = builder.insert_element(empty, arguments[0], index(0))
            return builder.shuffle_vector(first, empty, ir.VectorType(index, kind.length)(None))

        return kind(types.float64), generate

    return Vectors(kind.length, load, filled)


@intrinsic
def column(_: Any, matrix: Any, row: Any, at: Any) -> Any:
    """LANES values down column `at` of a matrix in any order. Past the end, the last repeats.

    A compiler would use the gather instruction, which on many processors is far slower.
    """
    kind = _Vector(LANES)

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, (first, second) = (
            context.make_array(matrix)(context, builder, arguments[0]),
            arguments[1:],
        )
        vector, integer = context.get_value_type(kind), first.type
        step = builder.extract_value(array.strides, 0)
        left = builder.sub(builder.extract_value(array.shape, 0), builder.add(first, integer(1)))
        start = cgutils.get_item_pointer(context, builder, matrix, array, [first, second])
        result = cgutils.alloca_once(builder, vector)

        def pick(offset_of: Any) -> None:
            values = vector(None)
            for lane in map(integer, range(LANES)):
                place = cgutils.pointer_add(builder, start, builder.mul(offset_of(lane), step))
                values = builder.insert_element(values, builder.load(place), lane)
            builder.store(values, result)

        with builder.if_else(builder.icmp_signed("<", left, integer(LANES - 1)), False) as (
            end,
            whole,
        ):
            with end:
                pick(lambda lane: builder.select(builder.icmp_signed("<", lane, left), lane, left))
            with (
                whole,
                builder.if_else(builder.icmp_signed("==", step, integer(8))) as (run, apart),
            ):
                with run:
                    builder.store(
                        builder.load(builder.bitcast(start, result.type), align=8), result
                    )
                with apart:
                    pick(lambda lane: lane)
        return builder.load(result)

    return kind(matrix, types.intp, types.intp), generate


@intrinsic
def all_between(_: Any, vector: Any, low: Any, high: Any) -> Any:
    """Whether low < value < high in every lane, which a NaN is not."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        values, least, most = arguments
        inside = builder.and_(
            builder.fcmp_ordered("<", least, values), builder.fcmp_ordered("<", values, most)
        )
        bits = ir.IntType(vector.length)
        return builder.icmp_signed("==", builder.bitcast(inside, bits), bits(-1))

    return types.boolean(vector, vector, vector), generate


@intrinsic
def store(_: Any, matrix: Any, row: Any, at: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        place = _place(context, builder, matrix, vector, *arguments[:3])
        builder.store(arguments[3], place, align=8)
        return context.get_dummy_value()

    return types.void(matrix, types.intp, types.intp, vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (values,), length = arguments, vector.length
        while length := length // 2:
            mask = ir.VectorType(ir.IntType(32), length)
            halves = (mask(list(range(at, at + length))) for at in (0, length))
            values = builder.fadd(
                *(builder.shuffle_vector(values, values, halve) for halve in halves)
            )
        return builder.extract_element(values, ir.IntType(32)(0))

    return types.float64(vector), generate


@intrinsic
def fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c with a single rounding, for three doubles or three vectors."""
    name = f"llvm.fma.v{a.length}f64" if isinstance(a, _Vector) else "llvm.fma.f64"

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type] * 3)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)

    return a(a, a, a), generate


@intrinsic
def quickly_fused(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a·b + c, with two roundings on a processor that would have to emulate one."""

    def generate(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.fmul(*arguments[:2], flags=["contract"])
        return builder.fadd(product, arguments[2], flags=["contract"])

    return a(a, a, a), generate


def _place(context: Any, builder: Any, kind: Any, vector: Any, matrix: Any, *index: Any) -> Any:
    array = context.make_array(kind)(context, builder, matrix)
    first = cgutils.get_item_pointer(context, builder, kind, array, list(index))
    return builder.bitcast(first, context.get_value_type(vector).as_pointer())


def _teach(operation: Any, instruction: str, operands: int) -> None:
    def of_two(a: Any, b: Any) -> Any:
        return a if isinstance(a, _Vector) and a == b else None

    type_callable(operation)(lambda _: of_two if operands == 2 else lambda a: of_two(a, a))
    lower_builtin(operation, *[_Vector] * operands)(
        lambda _context, builder, _signature, given: getattr(builder, instruction)(*given)
    )


_teach(operator.add, "fadd", 2)
_teach(operator.sub, "fsub", 2)
_teach(operator.mul, "fmul", 2)
_teach(operator.neg, "fneg", 1)
