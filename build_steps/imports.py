"""Rewrites the imports of the modules that are built in, so that a run imports less.

    from __future__ import annotations      (a flag of the compiler instead)
    import operator                     =>  import _operator as operator
    from typing import Final, final         from nirpy.stand_ins import Final, final

An import is replaced only if the other module has every name that is used. Lines keep their
numbers, for tracebacks.
"""

import __future__

import ast
import runpy
from importlib import import_module
from pathlib import Path

FUTURE = "from __future__ import annotations"
STAND_INS = runpy.run_path(str(Path(__file__).parents[1] / "nirpy/stand_ins.py"))


def wrapped(wrapper, name):
    """For a file that only wraps a module which is written in C, or is loaded anyway."""
    outer, inner = vars(import_module(wrapper)), vars(import_module(name))
    return name, {key for key in outer.keys() & inner.keys() if outer[key] is inner[key]}


# What may be imported in a module's place, and the names that it offers.
QUICKER = {
    "bisect": wrapped("bisect", "_bisect"),
    "collections.abc": wrapped("collections.abc", "_collections_abc"),
    "operator": wrapped("operator", "_operator"),
    "struct": wrapped("struct", "_struct"),
    "typing": ("nirpy.stand_ins", set(STAND_INS["__all__"])),
}


def with_quick_imports(source):
    tree, lines = ast.parse(source), source.split("\n")
    for statement in tree.body:
        at = statement.lineno - 1
        if isinstance(statement, ast.ImportFrom):
            module = statement.module
            if lines[at] == FUTURE:
                lines[at] = ""
            elif other := quicker(module, {alias.name for alias in statement.names}):
                lines[at] = lines[at].replace(module, other, 1)
        elif isinstance(statement, ast.Import):
            module = lines[at].removeprefix("import ")
            if module in QUICKER and (other := quicker(module, attributes_used(tree, module))):
                lines[at] = f"import {other} as {module}"
    return "\n".join(lines)


def quick_code(source, file_name):
    flags = __future__.annotations.compiler_flag * (FUTURE in source.split("\n"))
    return compile(with_quick_imports(source), file_name, "exec", flags, True, optimize=0)


def quicker(module, names):
    other, offered = QUICKER.get(module, (None, set()))
    return other if names and names <= offered else None


def attributes_used(tree, module):
    """None of them if the module is also used as a whole, as by `getattr`."""
    nodes = list(ast.walk(tree))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == module]
    names = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.value in uses]
    return set(names) if len(names) == len(uses) else set()
