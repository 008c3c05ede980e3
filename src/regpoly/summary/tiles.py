"""The innermost loop of the moment kernel: a tile of dot products, kept in vector registers.

BLAS would spend most of its time packing the thin slices of the staircase. This reads the rows
where they are, and is written in LLVM's portable vector operations, sized for the host.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from regpoly.support.simd import LANES, REGISTERS

# The registers must hold the sums, the HEIGHT rows and one of the others: a spill halves the rate.
HEIGHT, WIDTH = (4, 6) if REGISTERS == 32 else (3, 4)


@intrinsic
def add_tile(_: Any, values: Any, length: Any, tiles: Any, tile: Any, sums: Any) -> Any:
    """Add the dot products of HEIGHT rows of `values` with WIDTH others to sums[tile].

    tiles[tile] holds the offsets of those rows, in doubles. `length` is a multiple of LANES.
    """
    return types.void(values, length, tiles, tile, sums), _generate


def _generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values, tiles, sums = (
        context.make_array(signature.args[at])(context, builder, arguments[at]).data
        for at in (0, 2, 4)
    )
    length, tile = arguments[1], arguments[3]
    integer, vector = ir.IntType(64), ir.VectorType(ir.DoubleType(), LANES)

    def vector_at(base: Any, offset: Any) -> Any:
        return builder.bitcast(builder.gep(base, [offset]), vector.as_pointer())

    offsets = builder.gep(tiles, [builder.mul(tile, integer(HEIGHT + WIDTH))])
    rows = [
        builder.gep(values, [builder.load(builder.gep(offsets, [integer(i)]))])
        for i in range(HEIGHT + WIDTH)
    ]

    entry = builder.block
    loop, done = builder.append_basic_block("loop"), builder.append_basic_block("done")
    builder.branch(loop)
    builder.position_at_end(loop)
    at = builder.phi(integer)
    running = [builder.phi(vector) for _ in range(HEIGHT * WIDTH)]
    loaded = [builder.load(vector_at(row, at), align=8) for row in rows]
    updated = [None] * len(running)
    for j in range(WIDTH):
        for i in range(HEIGHT):
            product = builder.fmul(loaded[i], loaded[HEIGHT + j], flags=["contract"])
            place = i * WIDTH + j
            updated[place] = builder.fadd(running[place], product, flags=["contract"])
    following = builder.add(at, integer(LANES))
    at.add_incoming(integer(0), entry)
    at.add_incoming(following, loop)
    for before, after in zip(running, updated, strict=True):
        before.add_incoming(vector(None), entry)
        before.add_incoming(after, loop)
    builder.cbranch(builder.icmp_signed("<", following, length), loop, done)

    builder.position_at_end(done)
    first = builder.mul(tile, integer(HEIGHT * WIDTH))
    for number, totals in enumerate(_totals(builder, updated)):
        target = vector_at(sums, builder.add(first, integer(number * LANES)))
        builder.store(builder.fadd(builder.load(target, align=8), totals), target, align=8)
    return context.get_dummy_value()


def _totals(builder: Any, vectors: list[Any]) -> list[Any]:
    """Turn each LANES vectors into one that holds their totals, in order."""
    mask = ir.VectorType(ir.IntType(32), LANES)
    run = 1
    while run < LANES:
        # Each round swaps runs of lanes between two vectors and adds: two cheap shuffles a pair.
        even = [lane + (LANES - run if lane & run else 0) for lane in range(LANES)]
        halves = mask(even), mask([lane + run for lane in even])
        vectors = [
            builder.fadd(*(builder.shuffle_vector(a, b, half) for half in halves))
            for a, b in zip(vectors[::2], vectors[1::2], strict=True)
        ]
        run *= 2
    return vectors
