"""Processor instructions that Numba has no name for, written in LLVM's portable form."""

import functools
from collections.abc import Callable
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_INT64, _INT32, _BYTE = ir.IntType(64), ir.IntType(32), ir.IntType(8)
_LANES, _FOUR_BYTES = ir.VectorType(_INT64, 4), ir.VectorType(_BYTE, 4)
_FALSE = ir.IntType(1)(0)
instruction = cast(Callable[[Any], Callable[..., int]], intrinsic)  # its type inside a kernel


@instruction
def count(typing_context: Any, bits: Any) -> Any:
    """How many bits are set."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(*args)


@instruction
def lowest(typing_context: Any, bits: Any) -> Any:
    """The index of the lowest set bit."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.cttz(*args, _FALSE)


@instruction
def highest(typing_context: Any, bits: Any) -> Any:
    """The index of the highest set bit, or -1."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(_INT64(63), builder.ctlz(*args, _FALSE))

    return types.int64(types.int64), generate


@instruction
def nonnegative(typing_context: Any, index: Any) -> Any:
    """An index that is known not to be negative. It saves Numba's test for one from the end."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], _INT64(0xFFFFFFFF))

    return types.int64(types.int64), generate


@instruction
def holds_bytes(typing_context: Any, array: Any) -> Any:
    """Whether an array is of uint8. It is known when compiling, so a test of it is free."""
    answer = array.dtype == types.uint8
    return types.boolean(array), lambda context, *_: context.get_constant(types.boolean, answer)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, of: Any = _BYTE) -> Any:
    assert kind.is_c_contig, kind  # when compiling
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [index]), of.as_pointer())


def _call(builder: Any, name: str, overloaded_on: list[Any], *arguments: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [one.type for one in arguments])
    builder.call(builder.module.declare_intrinsic(name, overloaded_on, kind), arguments)


@instruction
def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """Start to fetch a cell of a contiguous array. It changes no result, and any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cell = _address(context, builder, array, *args)
        to_read, second_level, as_data = _INT32(0), _INT32(2), _INT32(1)
        _call(builder, "llvm.prefetch", [cell.type], cell, to_read, second_level, as_data)

    return types.void(array, types.int64), generate


@instruction
def copy_cells(typing_context: Any, target: Any, at: Any, source: Any, start: Any, n: Any) -> Any:
    """`target[at : at + n] = source[start : start + n]`, for contiguous arrays of one type.

    Numba would copy cell by cell, and it takes long to compile the copying of a record.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to = _address(context, builder, target, *args[:2])
        cells = _address(context, builder, source, *args[2:4])
        cell = context.get_abi_sizeof(context.get_data_type(target.dtype))
        size = builder.mul(args[4], _INT64(cell))
        _call(builder, "llvm.memcpy", [to.type, cells.type, _INT64], to, cells, size, _FALSE)

    return types.void(target, types.int64, source, types.int64, types.int64), generate


@instruction
def tally(typing_context: Any, counts: Any, bits: Any) -> Any:
    """Add 1 to `counts[i]` for each bit i that is set. `counts` is 64 contiguous bytes."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        as_bits, as_bytes = ir.VectorType(ir.IntType(1), 64), ir.VectorType(_BYTE, 64)
        ones = builder.zext(builder.bitcast(args[1], as_bits), as_bytes)
        cells = _address(context, builder, counts, args[0], _INT64(0), as_bytes)
        builder.store(builder.add(builder.load(cells, align=1), ones), cells, align=1)

    return types.void(counts, types.int64), generate


def subtraction_of(size: int) -> Callable[..., int]:
    """An instruction for `target[:size] -= source[:size]`, on contiguous arrays of bytes.

    A loop would take them one at a time, since the compiler cannot tell that they do not overlap.
    """

    @instruction
    def subtract(typing_context: Any, target: Any, source: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
            as_bytes = ir.VectorType(_BYTE, size)
            cells = _address(context, builder, target, args[0], _INT64(0), as_bytes)
            amounts = _address(context, builder, source, args[1], _INT64(0), as_bytes)
            less = builder.sub(builder.load(cells, align=1), builder.load(amounts, align=1))
            builder.store(less, cells, align=1)

        return types.void(target, source), generate

    return subtract


def _between_places_and_cards(size: int, to_cards: bool) -> Callable[..., int]:
    """Move each bit of a set between the first `size` places of a pile and the cards that are
    there. It takes four places at a time, and has no branch to mispredict.
    """

    @instruction
    def move_bits(typing_context: Any, pile: Any, bits: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            moved = every = _LANES([0] * 4)
            for lane in range(4):
                every = builder.insert_element(every, args[1], _INT32(lane))
            for first in range(0, size, 4):
                four = _address(context, builder, pile, args[0], _INT64(first), _FOUR_BYTES)
                cards = builder.zext(builder.load(four, align=1), _LANES)
                cards = builder.and_(cards, _LANES([63] * 4))  # a free place may hold anything
                places = _LANES(list(range(first, first + 4)))
                origin, to = (places, cards) if to_cards else (cards, places)
                found = builder.and_(builder.lshr(every, origin), _LANES([1] * 4))
                moved = builder.or_(moved, builder.shl(found, to))
            lanes = [builder.extract_element(moved, _INT32(lane)) for lane in range(4)]
            return functools.reduce(builder.or_, lanes)

        return types.int64(pile, types.int64), generate

    return move_bits


cards_at = _between_places_and_cards(24, to_cards=True)  # (pile, places)
places_of = _between_places_and_cards(8, to_cards=False)  # (column, cards): its lowest places
