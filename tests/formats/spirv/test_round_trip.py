"""Each file in modules/ starts with its environment, and stands for a family of features."""

import re
import struct
from pathlib import Path

import pytest

import nirpy
from nirpy.interp import execute

MODULES = Path(__file__).with_name("modules")
ALL = sorted(path.name for path in MODULES.iterdir())
LOWER = "lower_memcpy,lower_ubo_reference"
ON_THE_DRIVER = [
    "descriptor_indexing.frag",
    "memory_model.comp",
    "opaque_parameters.spvasm",
    "precision.vert",
    "small_storage.comp",
    "specialized.comp",
    "subgroups.comp",
]


@pytest.fixture(scope="session")
def build(tools):
    made = {}

    def module(name, *options):
        """The module and its environment."""
        if (name, options) not in made:
            source, suffix = (MODULES / name).read_text(), name.rpartition(".")[2]
            env = re.search(r"\w+\d\.\d", source)[0]
            if suffix == "spvasm":
                code = tools.assemble(source, env)
            elif suffix == "cl":
                code = tools.clang(source, *[options] * bool(options))
            else:
                code = tools.glslang(source.partition("\n")[2], suffix, env, options)
            assert not tools.complaint(code, env)
            made[name, options] = code, env
        return made[name, options]

    return module


@pytest.fixture
def after(build, tools):
    """The disassembly of a module after a pipeline."""

    def run(pipeline, name, *options):
        module, env = build(name, *options)
        return tools.disassemble(tools.through(module, pipeline, env))

    return run


def code_of(text):
    """The opcodes inside functions, without debug instructions."""
    lines = text[text.index(" OpFunction ") :].splitlines()
    code = [line for line in lines if not re.search(r"OpLine|OpNoLine| Debug[A-Z]", line)]
    return [re.search(r"Op\w+", line)[0] for line in code]


def facts(text, opcodes):
    found = re.findall(rf"(?m)^(?:{opcodes}) (.*)", text)
    return {re.sub(r"%\w+", "%", operands) for operands in found}


@pytest.mark.parametrize("pipeline", ["", "O", LOWER])
@pytest.mark.parametrize("name", ALL)
def test_output_is_valid_and_behaves_the_same(build, tools, name, pipeline):
    module, env = build(name)
    written = tools.through(module, pipeline, env)
    assert written[4:8] == module[4:8], "the version"
    comparison = nirpy.compare(nirpy.loads(module), nirpy.loads(written), rounds=2)
    assert comparison.verdict == "same", comparison.describe()


def test_a_driver_agrees(build, tools, driver_verdicts):
    pairs = {}
    for name in ON_THE_DRIVER:
        module, env = build(name)
        pairs[name] = module, tools.through(module, f"O,{LOWER}", env)
    assert driver_verdicts(pairs) == dict.fromkeys(ON_THE_DRIVER, "SAME")


@pytest.mark.parametrize("name", ALL)
def test_no_pass_adds_nothing_and_loses_nothing(build, tools, name):
    module, env = build(name)
    written = tools.through(module, "", env)
    old, new = tools.disassemble(module), tools.disassemble(written)
    assert len(code_of(new)) <= len(code_of(old))
    for kept in ("OpCapability|OpExtension", "OpEntryPoint", "OpSource", "OpMemberName"):
        assert facts(new, kept) == facts(old, kept)
    # A fixed workgroup size is said by the execution mode alone, and labels have no names.
    assert facts(old, "OpDecorate|OpMemberDecorate") - {"% BuiltIn WorkgroupSize"} <= facts(
        new, "OpDecorate|OpMemberDecorate"
    )
    named = re.findall(r"(%\w+) = Op(?:Variable|Function|SpecConstant|TypeStruct)", old)
    for label in named:
        for text in re.findall(rf'OpName {label} (".+")', old):
            assert text in new


@pytest.mark.parametrize("name", ALL)
def test_text_and_byte_order_change_nothing(build, name):
    module, _ = build(name)
    shader = nirpy.loads(module)
    written = nirpy.dumps(shader, "spv")
    assert nirpy.dumps(nirpy.loads(nirpy.dumps(shader, "nir")), "spv") == written
    words = struct.unpack(f"<{len(module) // 4}I", module)
    assert nirpy.dumps(nirpy.loads(struct.pack(f">{len(words)}I", *words)), "spv") == written


def test_output_does_not_depend_on_the_run(build, cli, tmp_path):
    (tmp_path / "in").mkdir()
    for name in ALL:
        (tmp_path / "in" / f"{name}.spv").write_bytes(build(name)[0])
    cli("opt", "in", "-O", "-o", "out", env={"PYTHONHASHSEED": "7"})
    for name in ALL:
        shader = nirpy.loads(build(name)[0])
        nirpy.optimize(shader)
        assert (tmp_path / "out" / f"{name}.spv").read_bytes() == nirpy.dumps(shader, "spv")


def test_an_edit_of_the_text_reaches_the_module(build, tools):
    text = nirpy.dumps(nirpy.loads(build("specialized.comp")[0]), "nir")
    edited = nirpy.loads(text.replace("binding=0", "binding=5").replace("imul", "isub"))
    new = tools.disassemble(tools.through(nirpy.dumps(edited, "spv")))
    assert "Binding 5" in new and "OpIMul" not in new


@pytest.mark.parametrize("pipeline", ["", "O", LOWER])
def test_constants_stay_specializable(build, tools, pipeline):
    shader = nirpy.loads(tools.through(build("specialized.comp")[0], pipeline))
    data = struct.pack("<6i", 0, 10, 20, 30, 40, 50)
    for chosen, total in (({}, 20 + 2 + 1), ({0: 5, 2: 1}, 50 * 2 + 5 + 1)):
        result = execute(shader, buffers={0: data}, specialization=chosen)
        assert result.buffer(0).integers()[0] == total


def decorated(text, decoration):
    """The opcodes of the results that have a decoration."""
    labels = re.findall(rf"OpDecorate (%\w+) {decoration}\n", text)
    return sorted(re.search(rf"{label} = (Op\w+)", text)[1] for label in labels)


def test_precision_stays_on_the_same_operations(after):
    text = after("O", "precision.vert")
    assert decorated(text, "NoContraction") == ["OpFAdd", "OpVectorTimesScalar"]
    relaxed = decorated(text, "RelaxedPrecision")
    assert relaxed.count("OpFAdd") == relaxed.count("OpVectorTimesScalar") == 1
    assert "Invariant" in text


@pytest.mark.parametrize("pipeline", ["", "O", f"O,{LOWER}"])
def test_non_uniform_is_on_what_selects_a_descriptor(after, pipeline):
    text = after(pipeline, "descriptor_indexing.frag")
    sampled = re.search(r"OpImageSampleExplicitLod %\w+ (%\w+)", text)[1]
    tint = re.search(r"(%\w+) = OpAccessChain %\w+ %tints ", text)[1]
    assert f"OpDecorate {sampled} NonUniform" in text and f"OpDecorate {tint} NonUniform" in text


@pytest.mark.parametrize("unmarked", [[], ["OpSampledImage"], ["OpSampledImage", "OpLoad"]])
def test_a_handle_is_non_uniform_only_if_it_was(tools, unmarked):
    def marked(text):
        made = re.findall(r"(%\w+) = (OpSampledImage|OpLoad) (%\w+)", text)
        handles = re.findall(r"(%\w+) = OpType(?:Sampled)?Image", text)
        ids = re.findall(r"OpDecorate (%\w+) NonUniform", text)
        return {opcode: id for id, opcode, type in made if id in ids and type in handles}

    source = """#version 460
        #extension GL_EXT_nonuniform_qualifier : require
        layout(binding = 0) uniform texture2D maps[4];
        layout(binding = 1) uniform sampler how;
        layout(location = 0) flat in int which;
        layout(location = 0) out vec4 colour;
        void main() {
            colour = texture(sampler2D(maps[nonuniformEXT(which)], how), vec2(0));
        }"""
    text = tools.disassemble(tools.glslang(source, "frag"))
    combined = re.search(r"(%\w+) = OpSampledImage", text)[1]
    text = text.replace("OpDecorate", f"OpDecorate {combined} NonUniform\nOpDecorate", 1)
    had = marked(text)
    for opcode in unmarked:
        text = text.replace(f"OpDecorate {had.pop(opcode)} NonUniform", "")
    as_text = nirpy.dumps(nirpy.loads(tools.assemble(text)))
    written = tools.through(nirpy.dumps(nirpy.loads(as_text), "spv"), "O")
    assert marked(tools.disassemble(written)).keys() == had.keys()
    assert len(had) == 2 - len(unmarked)


def test_scoped_accesses_keep_their_operands(after):
    text = after("O", "memory_model.comp")
    assert re.search(r"OpStore .* MakePointerAvailable\|NonPrivatePointer %uint_2", text)
    assert re.search(r"OpLoad .* MakePointerVisible\|NonPrivatePointer %uint_2", text)
    assert re.search(r"OpStore %\w+ %\w+ NonPrivatePointer\n", text)


def test_stores_that_other_stages_read_stay(after):
    assert code_of(after("O", "rays.rahit")).count("OpStore") == 2
    assert "OpStore" in code_of(after("O", "meshlets.task"))
    code = code_of(after("O", "rays.rgen"))
    trace = code.index("OpTraceRayKHR")
    assert "OpStore" in code[:trace] and "OpLoad" in code[trace:]


def test_what_is_carried_does_not_stop_optimization(after):
    text = after("O", "subgroups.comp")
    assert "OpFunctionCall" not in text and "OpTypePointer Function" not in text
    assert code_of(text).count("OpGroupNonUniformIAdd") == 3


def test_a_group_holds_only_what_its_targets_still_share(build, tools, after):
    assert "OpGroupDecorate" in after("O", "opaque_parameters.spvasm")
    shader = nirpy.loads(build("opaque_parameters.spvasm")[0])
    shader.variables[0].descriptor_set = 2
    written = tools.through(nirpy.dumps(shader, "spv"))
    assert "Group" not in tools.disassemble(written)
    assert [v.descriptor_set for v in nirpy.loads(written).variables] == [2, 0, -1]


def test_a_library_keeps_its_linkage(after):
    assert facts(after("O", "library.cl"), "OpDecorate") >= {
        '% LinkageAttributes "imported" Import',
        *(f'% LinkageAttributes "{name}" Export' for name in ("exported", "fill", "calls")),
    }


@pytest.mark.parametrize("pipeline", ["", "O"])
def test_a_kernel_keeps_its_hints(tools, pipeline):
    module = tools.clang("""
        kernel void run(global uint *out, uint count) {
            #pragma nounroll
            for (uint i = 0; i < (count & 3); i++) if (out[i] == 1) return; else out[i] = i;
        }
    """)
    written = tools.through(module, pipeline, "opencl2.2")
    assert re.search(r"OpLoopMerge .* DontUnroll", tools.disassemble(written))
    assert nirpy.compare(nirpy.loads(module), nirpy.loads(written)).verdict == "same"


@pytest.mark.parametrize("pipeline", ["", "O", LOWER])
def test_optimized_kernels(build, tools, pipeline):
    module, env = build("copies.cl", "-O2")
    written = tools.through(module, pipeline, env)
    assert nirpy.compare(nirpy.loads(module), nirpy.loads(written)).verdict == "same"


def test_a_kernel_with_debug_information(tools):
    source = "kernel void run(global int *out, int n) { int twice = n + n; *out = twice; }"
    # spirv-val rejects the debug instructions of llvm-spirv, before nirpy and after.
    shader = nirpy.loads(tools.clang(source, ("-O0", "-g")))
    assert "DebugDeclare" in tools.disassemble(nirpy.dumps(shader, "spv"))
    nirpy.optimize(shader)
    written = nirpy.dumps(shader, "spv")
    assert "DebugFunction" in tools.disassemble(written)
    assert execute(nirpy.loads(written), [bytes(4), 21]).argument(0).integers() == [42]


@pytest.mark.parametrize("pipeline", ["", "O"])
@pytest.mark.parametrize("copy", ["OpCopyObject", "OpAccessChain"])
def test_a_copy_of_a_pointer_keeps_its_stride(tools, copy, pipeline):
    text = (MODULES / "variable_pointers.spvasm").read_text()
    text = text.replace("%pointer ArrayStride 4", "%pointer ArrayStride 8")
    steps = f"""
        %base = OpAccessChain %pointer %data %0u %1u
        %twin = {copy} %pointer %base
        %target = OpPtrAccessChain %pointer %twin %2u
    """
    module = tools.assemble(re.sub("%target = .*", steps, text))
    shader = nirpy.loads(tools.through(module, pipeline))
    result = execute(shader, buffers={0: bytes(32)}, entry="other")
    assert result.buffer(0).integers() == [0, 0, 0, 0, 0, 2, 0, 0]


@pytest.mark.parametrize("pipeline", ["", "O", LOWER])
def test_what_is_unused_stays_in_the_interface(tools, pipeline):
    module = tools.glslang(
        """#version 450
        layout(binding = 3) uniform Unused { float scale; };
        layout(binding = 4) uniform sampler2D picture;
        layout(constant_id = 5) const int LEVEL = 1;
        layout(location = 6) in vec2 uv;
        layout(location = 7) out vec4 colour;
        void main() {}
        """,
        "frag",
    )
    old, new = (tools.disassemble(m) for m in (module, tools.through(module, pipeline)))
    assert facts(new, "OpDecorate|OpEntryPoint") == facts(old, "OpDecorate|OpEntryPoint")


@pytest.mark.parametrize("option", ["-g", "-gVS"])
def test_debug_information_blocks_nothing(after, option):
    assert code_of(after("O", "subgroups.comp", option)) == code_of(after("O", "subgroups.comp"))


def test_lines_survive(build, tools, after):
    def lines(text):
        return set(re.findall(r"OpLine %\w+ (\d+)", text))

    old = lines(tools.disassemble(build("specialized.comp", "-g")[0]))
    assert lines(after("", "specialized.comp", "-g")) == old
    assert re.search(r"OpLine %\w+ 13 0\n(.*\n)*?OpStore", after("O", "specialized.comp", "-g"))


def test_locals_lose_no_debug_instructions(build, after):
    assert "DebugDeclare" in after("", "subgroups.comp", "-gVS")
    shader = nirpy.loads(build("subgroups.comp", "-gVS")[0])
    nirpy.dumps(shader, "spv")
    assert not shader.notes
    assert "DebugValue" in after("O", "subgroups.comp", "-gVS")


@pytest.mark.parametrize("name", ["subgroups.comp", "buffer_reference.comp", "memory_model.comp"])
def test_the_output_of_spirv_opt(build, tools, name):
    module, env = build(name)
    module = tools.run("spirv-opt", "-O", "-", "-o", "-", data=module)
    written = tools.through(module, "O", env)
    assert len(code_of(tools.disassemble(written))) <= len(code_of(tools.disassemble(module)))
    assert nirpy.compare(nirpy.loads(module), nirpy.loads(written), rounds=2).verdict == "same"
