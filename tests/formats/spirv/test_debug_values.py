"""What a debugger sees after optimization, and that it changes no code."""

import re

import pytest

import nirpy
from nirpy.ir import Alu
from nirpy.rewrite import hoist

HEAD = """#version 450
layout(local_size_x = 1) in;
layout(binding = 0, std430) buffer Data { vec4 colour; uint words[]; };
"""
CALLS = """
uint tripled(uint value) { uint product = value * 3u; return product; }
uint both(uint left) { return tripled(left) ^ tripled(left >> 1); }
void main() {
    uint total = 5u;
    for (uint i = 0u; i < words[0]; i++)
        total += both(i - words[1]);
    words[2] = total;
}"""
PARTS = """
struct Hit { uint id; float far[4]; };
uint counter = 0u;
void main() {
    Hit hit;
    hit.id = words[0] / 7u;
    hit.far[words[1]] = 2.0;
    counter = words[3] % 5u;
    vec2 pair = vec2(sin(colour.x), cos(colour.y));
    colour.w = hit.far[words[2]] + pair.x / pair.y;
    words[4] = hit.id + counter;
}"""
UNROLLED = """
void main() {
    uint table[2], last = 9u;
    for (int i = 0; i < 2; i++) { last = words[i] * 3u; table[i] = last; }
    words[5] = table[0] - table[1];
}"""
LOST = """
void main() {
    uint unused = words[0] + 1u;
    words[1] = unused;
    unused = words[2] * 7u;
    uint chosen = words[3] - 1u;
    words[4] = chosen;
    if (words[5] > 2u) chosen = 8u;
    vec2 half_used = vec2(sin(colour.x), cos(colour.y)) * colour.zw;
    colour.x = half_used.x;
}"""
PROGRAMS = {"calls": CALLS, "parts": PARTS, "unrolled": UNROLLED, "lost": LOST}


def build(tools, source, options=("-gVS",)):
    return tools.glslang(HEAD + source, options=options)


class Listing:
    def __init__(self, tools, module):
        text = tools.run("spirv-dis", "--raw-id", "--no-indent", "-", data=module).decode()
        self.lines = [line.split() for line in text.splitlines()]
        self.made = {line[0]: line[2:] for line in self.lines if line[1:2] == ["="]}

    def records(self, name):
        return [line[6:] for line in self.lines if line[5:6] == [name]]

    def name(self, record):
        return self.made[self.made[record][4]][1].strip('"')

    def spell(self, id):
        opcode, *operands = self.made[id]
        return operands[1] if opcode == "OpConstant" else opcode

    def history(self, variable):
        """Each value as its number or its opcode, after any indices."""
        return [
            " ".join(self.spell(id) for id in [*indices, value])
            for record, value, _, *indices in self.records("DebugValue")
            if self.name(record) == variable
        ]

    def call_lines(self, call):
        line, _, *outer = self.made[call][4:]
        return [int(self.spell(line)), *(self.call_lines(outer[0]) if outer else [])]

    def code(self):
        start = next(n for n, line in enumerate(self.lines) if "OpFunction" in line)
        kept = [line for line in self.lines[start:] if not re.search("Debug|OpLine", str(line))]
        return [line[2] if line[1:2] == ["="] else line[0] for line in kept]


def optimized(tools, source, pipeline="O"):
    return Listing(tools, tools.through(build(tools, source), pipeline))


def test_values_follow_promotion_and_inlining(tools):
    listing = optimized(tools, CALLS)
    assert listing.history("total") == ["5", "OpPhi", "OpIAdd", "OpPhi"]
    assert listing.history("i") == ["0", "OpPhi", "OpIAdd"]
    assert listing.history("value") == ["OpISub", "OpShiftRightLogical"]
    assert listing.history("product") == ["OpIMul", "OpIMul"]
    assert not listing.records("DebugDeclare")


def test_inlined_code_has_its_call_stack(tools):
    listing = optimized(tools, CALLS)
    scopes = [scope for scope in listing.records("DebugScope") if len(scope) == 2]
    stacks = {call: (listing.name(scope), *listing.call_lines(call)) for scope, call in scopes}
    assert sorted(stacks.values()) == [("both", 10), ("tripled", 6, 10), ("tripled", 6, 10)]
    assert len(listing.records("DebugInlinedAt")) == 3


def test_a_global_that_is_gone_gets_no_note(tools):
    shader = nirpy.loads(build(tools, PARTS))
    nirpy.optimize(shader)
    assert "DebugInfoNone" in tools.disassemble(nirpy.dumps(shader, "spv"))
    assert not shader.notes


def test_parts_have_indices(tools):
    listing = optimized(tools, PARTS)
    assert listing.history("hit")[0] == "0 OpUDiv"
    assert listing.history("pair") == ["0 OpExtInst", "1 OpExtInst"]
    assert listing.history("counter") == ["0", "OpUMod"]


def test_unrolled_trips_keep_their_order(tools):
    listing = optimized(tools, UNROLLED)
    assert listing.history("i") == ["0", "1", "2"]
    assert listing.history("last") == ["9", "OpIMul", "OpIMul"]
    assert listing.history("table") == ["0 OpIMul", "1 OpIMul"]


def test_what_is_gone_is_marked(tools):
    listing = optimized(tools, LOST)
    assert listing.history("unused") == ["OpIAdd", "OpUndef"]
    assert listing.history("chosen") == ["OpISub", "OpUndef"]
    assert listing.history("half_used")[-1] == "1 OpUndef"


def test_a_variable_in_memory_keeps_its_address(tools):
    source = "void main() { uint t[9]; t[words[0]] = 1u; words[1] = t[words[2]]; }"
    listing = optimized(tools, source)
    [(variable, address, _)] = listing.records("DebugDeclare")
    assert (listing.name(variable), listing.spell(address)) == ("t", "OpVariable")
    assert not listing.records("DebugValue")


def test_a_pass_need_not_know(tools):
    def edit(function, context):
        for instr in function.instructions():
            if isinstance(instr, Alu) and instr.op.name == "imul":
                hoist(instr, instr.body.owner)
            elif isinstance(instr, Alu) and instr.op.name == "ixor":
                instr.replace_with(instr.srcs[0])
        return True

    source = """void main() {
        uint seen = words[0];
        if (words[1] > 0u) { words[2] = seen; seen = seen * 3u; seen = seen ^ 0u; words[3] = seen; }
    }"""
    pipeline = ["vars_to_ssa", nirpy.function_pass("edit", "", edit)]
    listing = optimized(tools, source, pipeline)
    assert listing.history("seen") == ["OpLoad", "OpIMul", "OpIMul"]
    steps = [line for line in listing.lines if {"OpStore", "DebugValue"} & set(line)]
    assert ["OpStore" in line for line in steps] == [False, True, False, False, True]


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_code_is_that_of_a_build_without_debug_information(tools, name):
    plain = Listing(tools, tools.through(build(tools, PROGRAMS[name], ()), "O"))
    assert optimized(tools, PROGRAMS[name]).code() == plain.code()


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("first", ["", "inline_functions", "O"])
def test_text_and_clones_hold_it_all(tools, name, first):
    shader = nirpy.loads(build(tools, PROGRAMS[name]))
    nirpy.optimize(shader, first)
    text = nirpy.dumps(shader)
    twins = [nirpy.loads(text), nirpy.ir.clone_shader(shader)]
    assert [nirpy.dumps(twin) for twin in twins] == [text, text]
    histories = []
    for each in [shader, *twins]:
        nirpy.optimize(each)
        module = nirpy.dumps(each, "spv")
        tools.validate(module)
        listing = Listing(tools, module)
        names = sorted({listing.name(record[0]) for record in listing.records("DebugValue")})
        histories.append({name: listing.history(name) for name in names})
    assert histories[0] and histories[1] == histories[0] == histories[2]


def test_optimized_output_can_be_optimized_again(tools):
    once = tools.through(build(tools, CALLS), "O")
    twice = Listing(tools, tools.through(once, "O"))
    assert twice.history("product") == ["OpIMul", "OpIMul"]
    assert len(twice.records("DebugInlinedAt")) == 3


def test_text_of_version_1_keeps_its_declarations(tools):
    text = nirpy.dumps(nirpy.loads(build(tools, CALLS)))
    library = re.search(r'"NonSemantic.Shader.DebugInfo[.\d]*"', text)[0]

    def as_source_line(found):
        variable, expression, storage, scope, following = found.groups()
        storage = storage.replace("param ", f"function<{function_at(found.start())}>, ")
        record = f"DebugDeclare({library}, {variable}, {storage}, {expression})"
        return f'source "old":1:0 #[{scope}, {record}]\n{following}'

    def function_at(position):
        return re.findall(r"impl (\S+) {", text[:position])[-1]

    # A record rides on an instruction, so each gets one of its own.
    text = re.sub(r"(debug address .*\n)", r"\1@barrier ()\n", text)
    line = r"debug address (\S+), (\S+), (&\S+|param \d+) #\[(.*)\]\n(.*)"
    old = re.sub(line, as_source_line, text).replace("nirpy_version: 2", "nirpy_version: 1")
    assert "debug address" not in old
    shader = nirpy.loads(old)
    nirpy.optimize(shader)
    listing = Listing(tools, nirpy.dumps(shader, "spv"))
    assert listing.history("value") == ["OpISub", "OpShiftRightLogical"]
    assert listing.history("i") == ["0", "OpPhi", "OpIAdd"]
