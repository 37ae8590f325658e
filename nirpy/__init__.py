"""An optimizing pass pipeline for GPU shaders and OpenCL kernels."""

__version__ = "0.2.0"

# Importing takes longer than optimizing a small shader, so each name waits for its first use.
# isort: off
TYPE_CHECKING = False
if TYPE_CHECKING:
    from nirpy import ir as ir
    from nirpy.api.batch import BatchItem as BatchItem, optimize_batch as optimize_batch
    from nirpy.api.copying import clone as clone
    from nirpy.api.flags.running import spirv_opt as spirv_opt
    from nirpy.api.formats import InputFormat as InputFormat, OutputFormat as OutputFormat
    from nirpy.api.optimizing import optimize as optimize
    from nirpy.api.reading import (
        load as load,
        load_all as load_all,
        loads as loads,
        loads_all as loads_all,
        specialize as specialize,
    )
    from nirpy.api.reflection import Reflection as Reflection, reflect as reflect
    from nirpy.api.registry import available_passes as available_passes, find_pass as find_pass
    from nirpy.api.spirv_options import SpirvOptions as SpirvOptions
    from nirpy.api.writing import dump as dump, dumps as dumps, msl_binding_map as msl_binding_map
    from nirpy.building import ShaderBuilder as ShaderBuilder
    from nirpy.debug.bisection import Culprit as Culprit, bisect as bisect
    from nirpy.errors import (
        InputError as InputError,
        LimitError as LimitError,
        NirpyError as NirpyError,
        PassError as PassError,
        UnsupportedError as UnsupportedError,
        UsageError as UsageError,
        ValidationError as ValidationError,
    )
    from nirpy.formats.msl import MslOptions as MslOptions
    from nirpy.interp import Comparison as Comparison, compare as compare
    from nirpy.prover import Proof as Proof, prove as prove
    from nirpy.ir import IntrinsicOp as IntrinsicOp, Shader as Shader
    from nirpy.manager.collector import set_collector_pause as set_collector_pause
    from nirpy.manager.observer import Observer as Observer
    from nirpy.manager.protocol import (
        Context as Context,
        Pass as Pass,
        function_pass as function_pass,
        shader_pass as shader_pass,
    )
    from nirpy.manager.results import Remark as Remark, Result as Result, Statistics as Statistics
else:
    try:  # noqa: SIM105
        __import__("nirpy.importing")
    except ImportError:  # the install is not compiled
        pass

    _HOMES = {
        "api.batch": "BatchItem optimize_batch",
        "api.copying": "clone",
        "api.flags.running": "spirv_opt",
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
        "prover": "Proof prove",
        "ir": "IntrinsicOp Shader",
        "manager.collector": "set_collector_pause",
        "manager.observer": "Observer",
        "manager.protocol": "Context Pass function_pass shader_pass",
        "manager.results": "Remark Result Statistics",
    }
    __all__ = sorted(" ".join(_HOMES.values()).split())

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
