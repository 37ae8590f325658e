"""Writes the table of the modules that are built into the library, for `native/loader.c`."""

import marshal
import re

from build_steps.imports import quick_code


def module_name(path):
    return ".".join(path.with_suffix("").parts).removesuffix(".__init__")


def c_name(path):
    from mypyc.namegen import exported_name

    return exported_name(module_name(path))


def table_of_modules(c_texts, frozen):
    """`c_texts` has the C of each compiled module, by the path of its source."""
    arrays, rows = [], {}
    for path, text in c_texts.items():
        name = c_name(path)
        literals = sorted({int(index) for index in re.findall(r"CPyStatics\[(\d+)\]", text)})
        arrays.append(array("int", f"LITERALS_{name}", [len(literals), *literals]))
        parts = f"CPyInitOnly_{name}, CPyExec_{name}, &CPyImportState_{name}, LITERALS_{name}"
        rows[module_name(path)] = f'"", NULL, 0, {parts}'
    for path in frozen:
        name = c_name(path)
        code = marshal.dumps(quick_code(path.read_text("utf-8"), path.as_posix()))
        arrays.append(array("unsigned char", f"CODE_{name}", code))
        file = f'"{path.relative_to("nirpy")}"'.replace("\\", "\\\\")
        rows[module_name(path)] = f"{file}, CODE_{name}, {len(code)}"
    table = [f'{{"{name}", {rows[name]}}},' for name in sorted(rows)]
    return "\n".join([*arrays, "static const Module MODULES[] = {", *table, "};", ""])


def array(type, name, numbers):
    lines = [",".join(map(str, numbers[n : n + 64])) + "," for n in range(0, len(numbers), 64)]
    return "\n".join([f"static const {type} {name}[] = {{", *lines, "};"])
