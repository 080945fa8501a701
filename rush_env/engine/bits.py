"""Operations on bits that Numba has no name for."""

from typing import TYPE_CHECKING, Any

from numba import types
from numba.extending import intrinsic

if TYPE_CHECKING:

    def count(bits: int) -> int: ...
    def lowest(bits: int) -> int: ...
    def highest(bits: int) -> int: ...
    def holds_bytes(array: Any) -> bool: ...

else:

    @intrinsic
    def count(typing_context: Any, bits: Any) -> Any:
        """How many bits are set."""
        return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])

    @intrinsic
    def lowest(typing_context: Any, bits: Any) -> Any:
        """The index of the lowest set bit."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.cttz(args[0], context.get_constant(types.boolean, False))

        return types.int64(types.int64), generate

    @intrinsic
    def highest(typing_context: Any, bits: Any) -> Any:
        """The index of the highest set bit, or -1."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            zeros = builder.ctlz(args[0], context.get_constant(types.boolean, False))
            return builder.sub(context.get_constant(types.int64, 63), zeros)

        return types.int64(types.int64), generate

    @intrinsic
    def holds_bytes(typing_context: Any, array: Any) -> Any:
        """Whether an array is of uint8. It is known when compiling, so a test of it is free."""
        answer = array.dtype == types.uint8

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return context.get_constant(types.boolean, answer)

        return types.boolean(array), generate
