"""What a device may assume of relaxed values and of floats stays as the input had it."""

import re

import pytest

import nirpy

HEAD = """#version 310 es
precision highp float;
precision highp int;
layout(binding = 0) uniform U { vec4 v; float t[4]; float f; uint a; uint b; int i; };
layout(binding = 1) uniform mediump sampler2D picture;
layout(location = 0) out mediump vec4 coarse;
layout(location = 1) out vec4 fine;
layout(location = 2) out uvec4 bits;
"""


class Optimized:
    def __init__(self, tools, body):
        module = tools.glslang(f"{HEAD}void main() {{ {body} }}", "frag")
        self.text = tools.disassemble(tools.through(module, "O"))
        self.relaxed = set(re.findall(r"OpDecorate (%\w+) RelaxedPrecision", self.text))
        found = re.findall(r"(%\w+) = (.*)", self.text)
        self.definitions = {name: rest.split() for name, rest in found}

    def behind(self, output):
        """All that the value stored to an output is made from."""
        found = re.findall(rf"OpStore %{output} (%\w+)", self.text)
        assert found
        for name in found:
            operands = [word for word in self.definitions[name] if word in self.definitions]
            found += [word for word in operands if word not in found]
        return set(found)

    def relaxed_types(self):
        made = [self.definitions[name] for name in self.relaxed]
        return {words[1] for words in made if words[0] not in ("OpVariable", "OpLoad")}


@pytest.mark.parametrize(
    "body",
    [
        "mediump vec4 m = v; coarse = texture(picture, m.xy); fine = vec4(v.xy * 99.0, 0, 0);",
        "mediump float m[4] = t; coarse = vec4(m[i]); fine = vec4(fract(t[i] * 4096.0));",
        "mediump float m[2] = float[](1.0001, 2.0001); float h[2] = float[](1.0001, 2.0001);"
        "coarse = vec4(m[i]); fine = vec4(h[i]);",
    ],
)
def test_a_precise_result_is_made_of_nothing_relaxed(tools, body):
    module = Optimized(tools, body)
    assert not module.behind("fine") & module.relaxed


@pytest.mark.parametrize(
    ("body", "types"),
    [
        ("mediump int m = i; mediump int d = m - 7; bits = uvec4(d);", {"%int"}),
        (
            "mediump float m; if (i > 0) m = uintBitsToFloat(a); else m = uintBitsToFloat(b);"
            "coarse = vec4(m * 2.0);",
            {"%float", "%v4float"},
        ),
        (
            "mediump vec4 m = uintBitsToFloat(uvec4(a, b, i, 1) >> 1); coarse = m.wzyx;",
            set(),
        ),
    ],
)
def test_a_relaxed_value_keeps_its_kind(tools, body, types):
    assert Optimized(tools, body).relaxed_types() == types


@pytest.mark.parametrize(
    "body",
    [
        "uint key = 0xFFFFFFFFu; if (i > 1) key = floatBitsToUint(f); bits = uvec4(key);",
        "uint x = floatBitsToUint(f); bits = uvec4(i > 1 ? x : 0x80000000u);",
        "uvec4 u = floatBitsToUint(v); u[i] = 0xFFFFFFFFu; bits = u;",
        "bits = uvec4(floatBitsToUint(f), floatBitsToUint(t[0]), floatBitsToUint(t[1]), a);",
    ],
)
def test_an_integer_does_not_travel_as_a_float(tools, body):
    text = Optimized(tools, body).text
    assert not re.search(r"Op(Phi|Select|CompositeConstruct|VectorInsertDynamic) %(v4)?float", text)


def test_a_relaxed_load_stands_for_another_of_relaxed_memory(tools):
    source = """#version 310 es
        precision mediump float;
        layout(binding = 0) uniform U { float x; };
        layout(location = 0) in float y;
        layout(location = 0) out float z;
        void main() { z = x * y + sin(x + y); }"""
    text = tools.disassemble(tools.through(tools.glslang(source, "frag"), "O"))
    assert text.count("OpLoad") == 2


def test_a_relaxed_sum_of_ints_is_not_one_of_uints():
    shader = nirpy.loads("""
        impl main {
            uint %a = @input
            int %signed = iadd %a, %a #[relaxed_precision]
            uint %unsigned = iadd %a, %a #[relaxed_precision]
            @use (%signed, %unsigned)
        }""")
    nirpy.optimize(shader, "cse")
    assert nirpy.dumps(shader).count("iadd") == 2
