import pytest

import nirpy

HEAD = "shader: MESA_SHADER_COMPUTE"
BOTH_ARMS = """
    L: scope {
        if %c {
            if %d {
                break L
            }
            %more = iadd %x, 1
        }
        %merged = phi %more, %y
        %doubled = imul %merged, 2
    }
    %r = phi %i, %doubled
    @use (%r)
"""
SWITCH = """
    L: scope {{
        %selector = iand %x, 15
        switch %selector {{
        case 0:
            break L
        case {}:
            %more = iadd %y, 1
            {}
        case 2:
            break
        default:
            break L
        }}
        @use (%x)
    }}
    %r = phi %i, %j, %y
    @use (%r)
"""
LOOP = """
    L: scope {
        loop {
            %n = phi 0, %next
            %done = uge %n, 4
            if %done {
                break
            }
            %low = iand %x, 7
            %found = ieq %n, %low
            if %found {
                break L
            }
        } continue {
            %next = iadd %n, 1
        }
        @use (%n)
    }
    %r = phi %n, %y
    @use (%r)
"""


@pytest.mark.parametrize(
    ("text", "switches"),
    [
        (BOTH_ARMS, 0),
        (LOOP, 0),
        (SWITCH.format("1, 3", "break"), 0),
        (SWITCH.format("1", "fallthrough"), 1),
        (SWITCH.format("1, 3, 4, 5, 6, 7", "break"), 1),
    ],
    ids=["if", "loop", "small switch", "fallthrough", "large switch"],
)
def test_no_scope_is_left(result, text, switches):
    after = result(text)
    assert "scope" not in after and after.count("switch") == switches


def test_switch_of_returns_needs_no_flag(rewrites):
    rewrites("""
        - L: scope {
        -     switch %x {
        -     case 0:
        -         break L
        -     default:
        -         break L
        -     }
        -     unreachable
        - }
        + %first = ieq %x, 0
        + if %first {
        + }
          %r = phi %i, %j
          @use (%r)
    """)


def test_continue_becomes_an_else(rewrites):
    rewrites("""
          loop {
              %n = phi 0, %next
              %done = uge %n, 4
              if %done {
                  break
              }
              if %c {
        -         continue
        -     }
        +     } else {
              @use (%n)
        +     }
          } continue {
              %next = iadd %n, 1
          }
    """)


def test_kernel_can_jump_anywhere():
    shader = nirpy.loads(f"impl main (uint x, uint y, uint i, bool c, bool d) {{{BOTH_ARMS}}}")
    assert not nirpy.optimize(shader, "nest_early_exits").changed


def test_scope_that_needs_no_flag_is_not_its_business(keeps):
    keeps("L: scope {\nif %c {\nbreak L\n}\n@use (%x)\n}")


def test_scope_with_many_exits(keeps):
    exits = "if %c {\nif %d {\nbreak L\n}\n}\n@use (%x)\n" * 9
    keeps(f"L: scope {{\n{exits}}}")


def test_inlined_returns_leave_no_one_trip_loop_in_spirv():
    shader = nirpy.loads("""
        @group(0) @binding(0) var<storage, read_write> data: array<f32, 4>;
        fn pick(x: f32) -> f32 {
            if x > 0 { if data[1] > 1 { return 1; } data[2] = x; }
            return x * data[3];
        }
        @compute @workgroup_size(1) fn main() { data[0] = pick(data[0]); }
    """)
    nirpy.optimize(shader)
    text = nirpy.dumps(nirpy.loads(nirpy.dumps(shader, "spv")))
    assert not any(word in text for word in ("switch", "loop", "scope"))


def test_remark():
    parameters = "uint x, uint y, uint i, bool c, bool d"
    shader = nirpy.loads(f"{HEAD}\nimpl main ({parameters}) {{{BOTH_ARMS}}}")
    assert nirpy.optimize(shader, "nest_early_exits", remarks=True).decisions == (
        "line 3: nest_early_exits: the block's early exits become ifs",
    )
