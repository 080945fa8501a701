"""A hint to the processor, which changes no result."""

from typing import TYPE_CHECKING, Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

if TYPE_CHECKING:

    def prefetch(array: Any, index: int) -> None: ...

else:

    @intrinsic
    def prefetch(typing_context: Any, array: Any, index: Any) -> Any:
        """Start to fetch a cell of a contiguous array. Any index is safe."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(array)(context, builder, args[0]).data
            cell = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
            # To read, into the second-level cache, as data.
            hints = [cgutils.int32_t(hint) for hint in (0, 2, 1)]
            kind = ir.FunctionType(ir.VoidType(), [cell.type, *(hint.type for hint in hints)])
            function = builder.module.declare_intrinsic("llvm.prefetch", [cell.type], kind)
            builder.call(function, [cell, *hints])
            return context.get_dummy_value()

        return types.void(array, types.int64), generate
