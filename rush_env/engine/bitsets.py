"""Sets of small numbers, such as cards or places in a pile, as the bits of an int64.

These are the names for the usual bit tricks, and only kernels can call them. Each is written as the
few LLVM instructions that it stands for, so it costs no more to run or to compile than the trick.

    for card in members(cards):         # lowest first
        if has(table.seen, card): ...
"""

from collections.abc import Callable, Iterator
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model

from rush_env.engine.instructions import instruction

_INT64, _BIT = ir.IntType(64), ir.IntType(1)
_ZERO, _ONE = _INT64(0), _INT64(1)
_predicate = cast(Callable[[Any], Callable[..., bool]], intrinsic)  # its type inside a kernel
_iterable = cast(Callable[[Any], Callable[[int], Iterator[int]]], intrinsic)


def _shift(builder: Any, index: Any) -> Any:
    """A shift by more than 63 is undefined. Processors mask it like this anyway, so it is free."""
    return builder.and_(index, _INT64(63))


@_predicate
def has(typing_context: Any, bits: Any, index: Any) -> Any:
    """Whether `index` is in the set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.trunc(builder.lshr(args[0], _shift(builder, args[1])), _BIT)

    return types.boolean(types.int64, types.int64), generate


@instruction
def bit_if(typing_context: Any, condition: Any, index: Any) -> Any:
    """The set of `index` alone if `condition` holds, else the empty set, without a branch.

    If it does not hold, `index` may be anything, such as what an empty place of a pile holds.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.shl(builder.zext(args[0], _INT64), _shift(builder, args[1]))

    return types.int64(types.boolean, types.int64), generate


@instruction
def all_below(typing_context: Any, stop: Any) -> Any:
    """The set of the numbers from 0 to `stop` - 1."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(builder.shl(_ONE, _shift(builder, args[0])), _ONE)

    return types.int64(types.int64), generate


@instruction
def only_lowest(typing_context: Any, bits: Any) -> Any:
    """The set of the lowest member alone, or the empty set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.neg(args[0]))

    return types.int64(types.int64), generate


@instruction
def without_lowest(typing_context: Any, bits: Any) -> Any:
    """The set less its lowest member."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.and_(args[0], builder.sub(args[0], _ONE))

    return types.int64(types.int64), generate


@instruction
def above_lowest(typing_context: Any, bits: Any) -> Any:
    """The set of all numbers above the lowest member, or the empty set."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.xor(args[0], builder.neg(args[0]))

    return types.int64(types.int64), generate


class _Members(types.SimpleIteratorType):  # type: ignore[name-defined]
    """The type of `members(...)`. Its value points to the members that are still to come."""

    def __init__(self) -> None:
        super().__init__("rush_members", types.int64)


@register_model(_Members)
class _MembersModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _INT64.as_pointer())


@_iterable
def members(typing_context: Any, bits: Any) -> Any:
    """Each member of the set, lowest first, for a `for` loop."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once_value(builder, args[0])

    return _Members()(types.int64), generate


@lower_builtin("iternext", _Members)
def _next_member(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Numba's form of `__next__`: the member, and whether there was one."""
    rest = builder.load(args[0])
    builder.store(builder.and_(rest, builder.sub(rest, _ONE)), args[0])
    pair = builder.cttz(rest, _BIT(0)), builder.icmp_signed("!=", rest, _ZERO)
    return cgutils.make_anonymous_struct(builder, pair)
