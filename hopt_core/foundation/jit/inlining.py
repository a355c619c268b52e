"""Compile a function only as far as its callers need, which halves the wait for the compiler.

numba optimises each function and makes machine code of it, and does both again in every caller that inlines it.
Our functions are only ever called from a kernel, so only the kernel needs either.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class Unfinished(JITCodeLibrary):
    """LLVM's code for one function, to be linked into others and never run by itself."""

    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class ForInlining(Compiler):
    """numba's own compiler, which writes into such a library."""

    def define_pipelines(self) -> Any:
        self.state.library = Unfinished(self.state.targetctx.codegen(), "inlined")
        return super().define_pipelines()
