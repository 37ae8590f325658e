"""Intrinsics against their rows, and arithmetic against the target."""

import pytest

import nirpy
from nirpy.validate import validate_shader

NARROW = "target: int_sizes=(32), float_sizes=(32), max_components=4"


def text(line, head=""):
    return f"""{head}
    decl_var ssbo uint v
    impl main {{
        %p = deref_var &v
        %x = @load_deref (%p)
        {line}
    }}"""


MISFITS = [
    ("%a = @deref_atomic (%p, 1) (atomic_op=banana)", "atomic_op must be one of iadd"),
    ("%a = @deref_atomic (%p, 1)", "needs the index atomic_op"),
    ("%a = @deref_atomic (%p, 1) (atomic_op=cmpxchg)", "cannot have atomic_op=cmpxchg"),
    ("@barrier (execution_scope=GALAXY)", "execution_scope must be one of"),
    ("@barrier (mem_semantics=MAYBE)", "mem_semantics must be orderings"),
    ("@barrier (mem_modes=cheese)", "mem_modes must be modes"),
    ("@emit_vertex (stream_id=first)", "stream_id must be a number"),
    ("32 %a = @reduce (%x)", "needs the index reduction_op"),
    ("16x3 %a = @load_local_invocation_index", "the result of load_local_invocation_index"),
    ("64x2 %a = @ddx (%x)", "source 0 of ddx"),
    ("32x4 %a = @elect", "the result of elect"),
]
BEYOND_TARGET = [
    ("%w = u2u64 %x; %a = iadd %w, %w", "64-bit integers"),
    ("%h = f2f16 %x; %a = flt %h, %h", "16-bit floats"),
    ("%a = iadd %x.xxxxxxxx, %x.xxxxxxxx", "8 components"),
]


@pytest.mark.parametrize(("line", "message"), MISFITS + BEYOND_TARGET)
def test_refused(line, message):
    with pytest.raises(nirpy.NirpyError, match=message):
        validate_shader(nirpy.loads(text(line.replace("; ", "\n"), NARROW)))


@pytest.mark.parametrize("line", [line for line, _ in MISFITS + BEYOND_TARGET])
def test_version_1_was_not_checked_and_still_opens(line):
    shader = nirpy.loads(text(line.replace("; ", "\n"), f"nirpy_version: 1\n{NARROW}"))
    validate_shader(shader)
    saved = nirpy.dumps(shader)
    assert nirpy.dumps(nirpy.loads(saved)) == saved
    if "=" in line.rpartition("(")[2].rpartition(")")[0]:
        assert line.rpartition("(")[2] in saved


def test_a_storage_type_may_be_converted():
    validate_shader(nirpy.loads(text("%h = f2f16 %x\n%a = f2f32 %h", NARROW)))
