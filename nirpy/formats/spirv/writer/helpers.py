"""Functions that the writer adds, so that its output does not grow with the size of a type.

Before version 1.4, SPIR-V converts or selects an aggregate only part by part. A large one is given
to a function that is written once for its types, and that loops over arrays.
"""

from __future__ import annotations

from typing import Final

from nirpy.formats.spirv.writer.output import Output, unsupported
from nirpy.ir.builder import Builder, CountedLoop
from nirpy.ir.control import RETURN
from nirpy.ir.layout import layout_of
from nirpy.ir.shader import Function
from nirpy.ir.types import ARRAY, B1, Type
from nirpy.ir.values import Value

MAX_INLINE_LEAVES: Final = 64


def needs_helper(type: Type) -> bool:
    layout = layout_of(type)
    if not layout.is_whole:
        raise unsupported(
            f"{type!r} cannot be split, since its members or its length are not known"
        )
    return layout.leaves > MAX_INLINE_LEAVES


def converter(out: Output, old: Type, new: Type) -> int:
    """The id of a function from `old` to `new`. The writer converts the parts as it uses them."""
    if (old, new) not in out.helpers:
        function = Function(out.shader, "", new)
        builder, whole = Builder(function), function.add_param(old)
        if new.kind == ARRAY:
            source = builder.deref_var(function.add_local("", old))
            target = builder.deref_var(function.add_local("", new))
            builder.store(source, whole)
            loop = CountedLoop(builder, out.shader.integer(new.length))
            element = builder.load(builder.deref_array(source, loop.index))
            builder.store(builder.deref_array(target, loop.index), element)
            loop.close()
            builder.exit(RETURN, builder.load(target))
        else:
            parts: list[Value] = [builder.extract(whole, (n,)) for n in range(new.part_count)]
            builder.exit(RETURN, builder.construct(new, parts))
        _add(out, (old, new), function)
    return out.helpers[old, new]


def selector(out: Output, type: Type) -> int:
    """The id of a function that takes a condition and two values, and gives one of them."""
    if (B1, type) not in out.helpers:
        function = Function(out.shader, "", type)
        builder = Builder(function)
        builder.open_if(function.add_param(B1))
        builder.exit(RETURN, function.add_param(type))
        builder.move_to_end(function.body)
        builder.exit(RETURN, function.add_param(type))
        _add(out, (B1, type), function)
    return out.helpers[B1, type]


def _add(out: Output, key: tuple[Type, Type], function: Function) -> None:
    out.helpers[key] = out.function_ids[function] = out.new_id()
    out.unwritten_helpers.append(function)
