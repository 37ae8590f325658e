"""Decorations, modes and built-ins keep SPIR-V's names everywhere, where no typo shows."""

import ast
from pathlib import Path

import nirpy
from nirpy.formats.msl.emitter import BUILTIN_INPUTS
from nirpy.formats.spirv.grammar import table
from nirpy.formats.wgsl.stage_table import STAGE_BUILTINS
from nirpy.ir.ops.intrinsic_table import SYSTEM_VALUES

NAMERS = {"Decoration", "decoration", "has_decoration", "decorated_number", "has"}
KINDS = ("Decoration", "ExecutionMode", "LoopControl", "SelectionControl")
NO_ENUMERANTS = {"Extension", "MesaLocation", "MesaSampler", "DebugScope"}


def names_in(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in NAMERS:
            for argument in node.args:
                if isinstance(argument, ast.Constant) and isinstance(argument.value, str):
                    yield argument.value


def test_decorations_and_modes_are_in_the_grammar():
    root = Path(nirpy.__file__).parent
    paths = {*root.rglob("*.py"), *(root / "passes").rglob("*.py")}
    paths = {path for path in paths if "spirv" not in path.relative_to(root).parts}
    names = {name for path in paths for name in names_in(path)} - NO_ENUMERANTS
    assert {"SpecId", "OriginUpperLeft", "Unroll"} <= names
    assert not {name for name in names if not any(table(kind).named(name) for kind in KINDS)}


def test_built_ins_are_in_the_grammar():
    from_wgsl = {name for _, name in STAGE_BUILTINS.values() if name}
    names = {*BUILTIN_INPUTS, *SYSTEM_VALUES.values(), *from_wgsl}
    assert not {name for name in names if table("BuiltIn").named(name) is None}
