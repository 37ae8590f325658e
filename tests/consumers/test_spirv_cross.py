"""SPIRV-Cross's translation of nirpy's output computes what the input does."""

import re

import pytest

import nirpy

SHADER = """#version 460
#extension GL_EXT_buffer_reference : require
layout(local_size_x = 1) in;
layout(binding = 0) restrict readonly buffer Given {{ uint n; uint v[16]; uint w[16]; }};
layout(binding = 1) restrict writeonly buffer Result {{ uint results[4]; }};
{declarations}
void main() {{
    uint i = 0, a = 1, b = 2, c = 3;
    {loop}
    results = uint[](a, b, c, i);
}}
"""
NODES = """
layout(buffer_reference) buffer Node;
layout(buffer_reference) buffer Node { Node next; uint value; };
layout(push_constant) uniform Lists { Node first, second; };
"""
COUNTED = "for (; i < (n & 7) + 2; i++)"
ORDERABLE = {
    "sums": f"{COUNTED} {{ a += v[i]; b = max(b, w[i]); }}",
    "while": "while (i < (n & 7) + 2) { a += v[i]; i++; }",
    "do while": "do { a += v[i]; i++; } while (i < (n & 7) + 2);",
    "previous element": f"{COUNTED} {{ b ^= a; a = v[i]; }}",
    "linked list": f"{COUNTED} {{ a += v[b]; b = w[b] & 15; }}",
    "shared load": f"{COUNTED} {{ uint next = w[b]; a += next; b = next & 15; }}",
    "chain": f"{COUNTED} {{ a += v[b]; b = w[c] & 15; c = v[i] & 15; }}",
    "inner loop": f"{COUNTED} {{ for (c = 0; c < (w[i] & 3); c++) a += v[c]; b += v[i]; }}",
    "computed indices": f"{COUNTED} {{ c = v[a & 15]; a = w[b & 15]; b = c; }}",
    "pointer": f"{NODES} :: Node p = first; {COUNTED} {{ b = p.value; p = p.next; a ^= b; }}",
    "call": f"uint f(uint x) {{ return x * x + 1; }} :: {COUNTED} a += f(i + 2);",
}
CYCLIC = {
    "two": f"{COUNTED} {{ uint t = v[a] & 15; a = w[b] & 15; b = t; }}",
    "pointers": f"""{NODES} :: Node p = first, q = second;
        {COUNTED} {{ a += p.value; b += q.value; Node t = p.next; p = q.next; q = t; }}""",
    "three": f"{COUNTED} {{ uint t = v[a] & 15; a = w[b] & 15; b = v[c] & 15; c = t; }}",
}


def compiled(tools, loop):
    declarations, _, loop = loop.rpartition(" :: ")
    return tools.glslang(SHADER.format(declarations=declarations, loop=loop))


def translated(tools, module):
    return tools.run("spirv-cross", "-V", "-", data=module).decode()


def checked_output(tools, module, pipeline):
    """The disassembly of nirpy's output, once its translation has proved right."""
    output = tools.through(module, pipeline)
    glsl = translated(tools, output)
    comparison = nirpy.compare(nirpy.loads(module), nirpy.loads(tools.glslang(glsl)), rounds=4)
    assert comparison.verdict == "same", f"{comparison.describe()}\n{glsl}"
    again = tools.through(output)
    assert tools.through(again) == again
    assert translated(tools, again).count("\n") == glsl.count("\n")
    return tools.disassemble(output)


@pytest.mark.parametrize("name", ORDERABLE)
def test_an_order_of_the_phis_is_enough(name, tools):
    module = compiled(tools, ORDERABLE[name])
    pipeline = "vars_to_ssa,copy_prop,dce" if name == "call" else "O"
    assert not re.search("OpCopyObject|OpSelect ", checked_output(tools, module, pipeline))


@pytest.mark.parametrize("name", CYCLIC)
def test_phis_that_index_for_each_other(name, tools):
    checked_output(tools, compiled(tools, CYCLIC[name]), "O")
