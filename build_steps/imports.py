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

# Each of these is a file that wraps a module which is built into Python, or is loaded anyway.
WRAPPERS = {
    "bisect": "_bisect",
    "collections.abc": "_collections_abc",
    "operator": "_operator",
    "struct": "_struct",
}
STAND_INS = set(runpy.run_path(str(Path(__file__).parents[1] / "nirpy/stand_ins.py"))["__all__"])
FUTURE = "from __future__ import annotations"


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
            if module in WRAPPERS and (other := quicker(module, attributes_used(tree, module))):
                lines[at] = f"import {other} as {module}"
    return "\n".join(lines)


def quick_code(source, file_name):
    flags = __future__.annotations.compiler_flag * (FUTURE in source.split("\n"))
    return compile(with_quick_imports(source), file_name, "exec", flags, True, optimize=0)


def quicker(module, names):
    if module == "typing":
        return "nirpy.stand_ins" if names <= STAND_INS else None
    if module not in WRAPPERS or not names:
        return None
    wrapper, wrapped = vars(import_module(module)), vars(import_module(WRAPPERS[module]))
    is_same = all(name in wrapped and wrapped[name] is wrapper.get(name) for name in names)
    return WRAPPERS[module] if is_same else None


def attributes_used(tree, module):
    """None of them if the module is also used as a whole, as by `getattr`."""
    nodes = list(ast.walk(tree))
    uses = [node for node in nodes if isinstance(node, ast.Name) and node.id == module]
    names = [node.attr for node in nodes if isinstance(node, ast.Attribute) and node.value in uses]
    return set(names) if len(names) == len(uses) else set()
