"""A kernel that another kernel calls is only translated; its caller makes the machine code.

Numba would optimise each one and make machine code for it, with all that it calls, and then throw
that away and do it again in every caller up the chain. This saves much of the compile time.
"""

import functools
import types
from collections.abc import Callable
from typing import Any

import numba
from numba.core import codegen, compiler, registry


class _Translation(codegen.JITCodeLibrary):
    """Code that is only ever linked into other code."""

    @property
    def codegen(self) -> Any:
        return types.SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class _Translator(compiler.Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *more: Any) -> None:
        super().__init__(typing, target, _Translation(target.codegen(), "callee"), *more)


class _Callee(registry.CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One form serves every constant, and every size of signed integer."""
        plain = map(numba.types.unliteral, args)
        wide = [numba.int64 if one in numba.types.signed_domain else one for one in plain]
        return super().get_call_template(tuple(wide), kws)


class _Kernel(registry.CPUDispatcher):
    as_callee: Callable[[], Any]

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self.as_callee())


def call_through(kernel: Any, compile_with: Callable[..., Any]) -> None:
    """Have other kernels call a second form of `kernel`, which `compile_with` makes on demand."""

    @functools.cache
    def as_callee() -> Any:
        callee = compile_with(no_cpython_wrapper=True, pipeline_class=_Translator)
        callee.__class__ = _Callee
        return callee

    kernel.__class__, kernel.as_callee = _Kernel, as_callee
