"""Each flag, through both tools: ours is valid, and behaves and reflects as spirv-opt's does."""

import re
from functools import cache

import pytest

import nirpy
from nirpy.api.flags.table import FLAGS
from tests.support import corpus_rows
from tests.support.flag_comparison import (
    ACCEPTED,
    CHANGE_BEHAVIOUR,
    debug_kinds,
    interface,
    spelled,
    theirs,
)

OWN = """#version 450
layout(constant_id = 0) const int STEPS = 3;
layout(constant_id = 5) const float SPARE = 1.0;
layout(binding = 0) uniform sampler2D unread;
layout(binding = 1) uniform Tint { vec4 tint; };
layout(location = 0) in vec2 uv;
layout(location = 1) in vec4 idle;
layout(location = 0) out vec4 colour;
layout(location = 1) out vec4 unwritten;
float weight(float x) { if (x < 0.0) return 0.0; return x * x; }
void main() {
    vec4 unused = texture(unread, uv) + idle;
    float parts[2] = float[](uv.x, uv.y), sum = 0.0;
    for (int i = 0; i < STEPS; i++) sum += weight(parts[i & 1]);
    colour = tint * sum;
}
"""


def test_each_flag_in_the_help_is_accepted_or_refused_by_name(tools):
    listed = re.findall(r"(?m)^  (--[\w-]+|-Os?$)", tools.run("spirv-opt", "--help").decode())
    listed.remove("--version")
    assert len(listed) > 80 and set(listed) <= set(FLAGS)
    assert len(set(listed) & set(ACCEPTED)) >= 0.8 * len(listed)
    for name in set(FLAGS) - set(ACCEPTED):
        with pytest.raises(nirpy.UsageError, match=f"^{name} is not supported: nirpy does not"):
            nirpy.spirv_opt(b"", name)


def check_every_flag(tools, module, env):
    @cache
    def look(written):
        return interface(written), debug_kinds(tools, written)

    @cache
    def check(reference, ours):
        tools.validate(ours, env)
        return nirpy.compare(nirpy.loads(reference), nirpy.loads(ours), rounds=3).verdict

    for name in ACCEPTED:
        if name == "--modify-maximal-reconvergence" and env.startswith("opencl"):
            continue  # spirv-opt makes an invalid module, and nirpy refuses
        ours, other = nirpy.spirv_opt(module, spelled(name)), theirs(tools, module, spelled(name))
        if other is None:  # such as --merge-return, which gives up on unreachable blocks
            assert all(isinstance(step, str) for step in FLAGS[name].steps), name
            other = module
        assert check(other if name in CHANGE_BEHAVIOUR else module, ours) == "same", name
        assert look(ours) == look(other), name


def test_on_a_shader_with_unused_things(tools):
    check_every_flag(tools, tools.glslang(OWN, "frag", options=["-g"]), "vulkan1.1")


@pytest.mark.parametrize("stage", ["comp", "vert", "kernel"])
def test_on_the_corpus(tools, shared, stage):
    row = next(
        row
        for row in corpus_rows(shared)
        if row["stage"].startswith(stage) and 40 < int(row["instructions"]) < 70
        if stage == "kernel" or row["vkdiff"] == "SAME"
    )
    check_every_flag(tools, row["path"].read_bytes(), row["target_env"])
