"""An optimizing pass pipeline for GPU shaders and OpenCL kernels."""

__version__ = "0.1.0"

__all__ = [
    "BatchItem",
    "Comparison",
    "Context",
    "Culprit",
    "InputError",
    "InputFormat",
    "IntrinsicOp",
    "LimitError",
    "MslOptions",
    "NirpyError",
    "Observer",
    "OutputFormat",
    "Pass",
    "PassError",
    "Reflection",
    "Remark",
    "Result",
    "Shader",
    "ShaderBuilder",
    "SpirvOptions",
    "Statistics",
    "UnsupportedError",
    "UsageError",
    "ValidationError",
    "available_passes",
    "bisect",
    "clone",
    "compare",
    "dump",
    "dumps",
    "find_pass",
    "function_pass",
    "load",
    "load_all",
    "loads",
    "loads_all",
    "msl_binding_map",
    "optimize",
    "optimize_batch",
    "reflect",
    "set_collector_pause",
    "shader_pass",
    "specialize",
]

# Importing takes longer than optimizing a small shader, so each name waits for its first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from nirpy import ir as ir
    from nirpy.api.batch import BatchItem, optimize_batch
    from nirpy.api.copying import clone
    from nirpy.api.formats import InputFormat, OutputFormat
    from nirpy.api.optimizing import optimize
    from nirpy.api.reading import load, load_all, loads, loads_all, specialize
    from nirpy.api.reflection import Reflection, reflect
    from nirpy.api.registry import available_passes, find_pass
    from nirpy.api.spirv_options import SpirvOptions
    from nirpy.api.writing import dump, dumps, msl_binding_map
    from nirpy.building import ShaderBuilder
    from nirpy.debug.bisection import Culprit, bisect
    from nirpy.errors import (
        InputError,
        LimitError,
        NirpyError,
        PassError,
        UnsupportedError,
        UsageError,
        ValidationError,
    )
    from nirpy.formats.msl import MslOptions
    from nirpy.interp import Comparison, compare
    from nirpy.ir import IntrinsicOp, Shader
    from nirpy.manager.collector import set_collector_pause
    from nirpy.manager.observer import Observer
    from nirpy.manager.protocol import Context, Pass, function_pass, shader_pass
    from nirpy.manager.results import Remark, Result, Statistics
else:
    _HOMES = {
        "api.batch": "BatchItem optimize_batch",
        "api.copying": "clone",
        "api.formats": "InputFormat OutputFormat",
        "api.optimizing": "optimize",
        "api.reading": "load load_all loads loads_all specialize",
        "api.reflection": "Reflection reflect",
        "api.registry": "available_passes find_pass",
        "api.spirv_options": "SpirvOptions",
        "api.writing": "dump dumps msl_binding_map",
        "building": "ShaderBuilder",
        "debug.bisection": "Culprit bisect",
        "errors": "InputError LimitError NirpyError PassError UnsupportedError UsageError "
        "ValidationError",
        "formats.msl": "MslOptions",
        "interp": "Comparison compare",
        "ir": "IntrinsicOp Shader",
        "manager.collector": "set_collector_pause",
        "manager.observer": "Observer",
        "manager.protocol": "Context Pass function_pass shader_pass",
        "manager.results": "Remark Result Statistics",
    }

    def __getattr__(name):
        from importlib import import_module

        if name in ("ir", "limits"):
            return import_module(f"nirpy.{name}")
        for home, names in _HOMES.items():
            if name in names.split():
                import_module("nirpy.api")  # which makes shaders picklable
                globals()[name] = getattr(import_module(f"nirpy.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'nirpy' has no attribute '{name}'")

    def __dir__():
        return sorted({*globals(), *__all__})
