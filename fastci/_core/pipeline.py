"""Where fastci changes how Numba compiles. Like `cache`, `compiler` and `linking`, it uses private API."""

import collections
import gc
import inspect
from typing import Any

from llvmlite import binding, ir
from numba import _dynfunc  # type: ignore[attr-defined]
from numba.core import codegen, compiler, cpu, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from fastci._core.elementary import replace_library_calls
from fastci._core.linking import CheckedLibrary
from fastci._core.lowering import Lower, LowerTyping
from fastci._core.signatures import Typing

# Numba shares its internal subroutines between functions, whatever flags the first of them had.
_subroutines: dict[str, dict[Any, Any]] = collections.defaultdict(dict)


_YOUNG_OBJECTS = 100_000  # Collecting after every 700, as Python does, takes a tenth of a compilation.


class _Library(CheckedLibrary):
    def _optimize_functions(self, module: Any) -> None:
        """As Numba's, which also sets up its passes for each mere declaration."""
        module.data_layout = self._codegen._data_layout
        if module.name == "wrapper":  # It unpacks Python's arguments, and the final passes do for it.
            return
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _ThinLibrary(_Library):
    """Code whose callees are optimised already. What it does not call is dropped."""

    def _optimize_final_module(self) -> None:
        passes = binding.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(self._final_module, self._codegen._pass_builder())


class _LinkOnlyLibrary(_Library):
    """Code that is optimised and turned into machine code only as a part of its callers."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Context(cpu.CPUContext):
    def post_lowering(self, module: ir.Module, library: Any) -> None:
        super().post_lowering(module, library)
        if type(library) is codegen.JITCodeLibrary:
            library.__class__ = _Library
        replace_library_calls(module)
        for function in module.functions:
            if not function.is_declaration:
                # On Intel's processors LLVM otherwise stops at 256 bits. llvmlite knows no such attribute.
                set.add(function.attributes, '"prefer-vector-width"="512"')

    def get_executable(self, library: Any, description: Any, environment: Any) -> Any:
        if not isinstance(library, _LinkOnlyLibrary):
            return super().get_executable(library, description, environment)
        # Numba files each compiled function under its entry point. This one is never called.
        return _dynfunc.make_function(description.lookup_module(), "helper", "", 0, environment, (library,))


class Pipeline(compiler.Compiler):
    """Numba's pipeline, with elementary functions that vectorise and with the widest vectors."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        context = self.state.targetctx  # Already this function's own copy.
        context.__class__ = _Context
        context.cached_internal_func = _subroutines[self.state.flags.get_mangle_string()]
        self.state.typingctx = Typing(self.state.typingctx)

    def compile_extra(self, function: Any) -> Any:
        thresholds = gc.get_threshold()  # Numba's lock keeps other compilations out.
        gc.set_threshold(thresholds[0] and max(thresholds[0], _YOUNG_OBJECTS))
        try:
            return super().compile_extra(function)
        finally:
            gc.set_threshold(*thresholds)


@register_pass(mutates_CFG=False, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name = "fastci_lowering"
    lowering_class = Lower


class KernelPipeline(Pipeline):
    """For fastci's own functions, without the passes that would find nothing to do in them."""

    def define_pipelines(self) -> list[Any]:
        replaced: dict[Any, Any] = {untyped_passes.WithLifting: None}
        if not any(map(inspect.iscode, self.state.func_id.code.co_consts)):
            replaced[untyped_passes.InlineClosureLikes] = None
        if not (self.state.flags.nrt or self.state.flags.debuginfo or self.state.func_id.is_generator):
            replaced[typed_passes.NopythonRewrites] = None  # It fuses array expressions.
            replaced[typed_passes.IRLegalization] = None  # It marks where arrays are freed.
            replaced[typed_passes.NativeLowering] = _Lowering
            self.state.typingctx.__class__ = LowerTyping
        manager = PassManager("nopython")
        for each, description in super().define_pipelines()[0].passes:
            if chosen := replaced.get(each, each):
                manager.add_pass(chosen, description)
        manager.finalize()
        return [manager]


class ThinPipeline(KernelPipeline):
    """For kernels that only call other kernels, which are not optimised a second time."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state.library = _ThinLibrary(self.state.targetctx.codegen(), "kernel")


class LinkOnlyPipeline(KernelPipeline):
    """For helpers: a fraction of the compile time, and callers see their loops before LLVM reshapes them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), "helper")
