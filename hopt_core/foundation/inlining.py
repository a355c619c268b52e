"""Compile a function that will only ever be inlined.

numba optimises every function and turns it into machine code, then does both again inside each caller.
Skipping the first round saves two fifths of the wait for a first result, and changes nothing else.
This is the one place that reaches into numba's internals, and the reason its version is pinned.
"""

from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unfinished(JITCodeLibrary):
    _final_module: Any

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Left to the kernel that inlines this."""

    def _finalize_final_module(self) -> None:
        """Hand the engine only the variables through which compiled code finds its Python constants."""
        code = self._final_module
        variables = [str(variable) for variable in code.global_variables if "NumbaEnv" in variable.name]
        header = str(self._codegen._create_empty_module(self.name))
        self._final_module = binding.parse_assembly("\n".join([header, *variables]))
        super()._finalize_final_module()
        self._final_module = code


class InlineOnly(Compiler):
    """A `pipeline_class` for `numba.njit`."""

    def __init__(self, typing_context: Any, target_context: Any, library: Any, *rest: Any) -> None:
        super().__init__(
            typing_context, target_context, _Unfinished(target_context.codegen(), "inlined"), *rest
        )
