"""What `compare` takes for the same, for different, and for no evidence."""

import pytest

import nirpy

UNDEFINED = "32 %u = undefined\n"
PLACES = """
    %p = deref_array &(*%out)[0]
    %q = deref_array &(*%out)[1]
"""


def fence(semantics="ACQ|REL", modes="ssbo", execution="NONE"):
    indices = f"memory_scope=DEVICE, mem_semantics={semantics}, mem_modes={modes}"
    return f"@barrier (execution_scope={execution}, {indices})"


def volatile(operation):
    return f"{operation} (access=volatile)"


SAME = {
    "another way to compute": "%x = get 0\n-%y = imul %x, 2\n+%y = ishl %x, 1\nput 0 %y",
    "undefined is refined": UNDEFINED + "put 1 1\n-put 0 %u\n+put 0 7",
    "a store of undefined goes": UNDEFINED + "put 1 1\n-put 0 %u",
    "a dead store goes": "-put 0 1\nput 0 2",
    "plain stores swap": "-put 0 1\nput 1 2\n+put 0 1",
    "a store of what is there goes": PLACES + "put 1 1\n-%x = @load_deref (%p)\n-put 0 %x",
    "a dead store crosses a fence for other memory": f"-put 0 1\n{fence(modes='shared')}\nput 0 2",
    "a plain store passes a volatile one": (
        f"{PLACES}-put 1 2\n{volatile('@store_deref (%p, 1)')}\n+put 1 2"
    ),
    "a volatile store is cut in two": f"""{PLACES}
        -%pair = deref_cast (uvec2 *)%p; %v = vec2 1, 2; {volatile("@store_deref (%pair, %v)")}
        +{volatile("@store_deref (%q, 2)")}; {volatile("@store_deref (%p, 1)")}
    """,
    "an unknown function is called once for twice": """
        %x = get 0; 32 %a = @mystery (%x)
        -32 %b = @mystery (%x)
        +%b = mov %a
        put 0 %a; put 1 %b
    """,
}

DIFFERENT = {
    "another value": ("-put 0 1\n+put 0 2", "A has 1, B has 2"),
    "a store goes": ("put 1 1\n-put 0 9", "A has 9"),
    "a store appears": ("+put 3 9", "byte 12"),
    "defined becomes undefined": (UNDEFINED + "-put 0 7\n+put 0 %u", "B has undefined"),
    "only the high bits differ": (
        "%x = get 0\n-%y = mov %x\n+%y = iand %x, 0xffffff\nput 0 %y",
        "",
    ),
    "B never ends": ("put 0 1\n+loop {; }", "in B still running"),
    "B has undefined behaviour": ("put 0 1\n+unreachable", "in B control reaches"),
    "a store before a fence goes": (f"-put 0 1\n{fence()}\nput 0 2", "at a barrier"),
    "a fence goes": (f"put 0 1\n-{fence()}", "A reaches a barrier where B reaches the end"),
    "a value is forwarded across a fence": (
        f"{PLACES}put 0 9\n{fence()}\n-%x = @load_deref (%p)\n+%x = mov 9\nput 1 %x",
        "B has 9",
    ),
    "a dead volatile store goes": (
        f"{PLACES}-{volatile('@store_deref (%p, 1)')}\n{volatile('@store_deref (%p, 2)')}",
        "volatile store",
    ),
    "an unused volatile load goes": (
        f"{PLACES}-%x = {volatile('@load_deref (%p)')}\nput 1 1",
        "B lacks A's volatile load of buffer 0.0 at byte 0",
    ),
    "a volatile load is repeated": (
        f"{PLACES}%x = {volatile('@load_deref (%q)')}\n+%y = {volatile('@load_deref (%q)')}",
        "B repeats A's volatile load of buffer 0.0 at byte 4",
    ),
    "atomics swap": (
        f"""{PLACES}
        -32 %a = @deref_atomic (%p, 1) (atomic_op=iadd)
        32 %b = @deref_atomic (%q, 1) (atomic_op=iadd)
        +32 %a = @deref_atomic (%p, 1) (atomic_op=iadd)
        """,
        "B lacks A's atomic iadd",
    ),
    "an atomic becomes a plain store": (
        f"{PLACES}-32 %a = @deref_atomic (%p, 1) (atomic_op=xchg)\n+put 0 1",
        "B lacks A's atomic xchg",
    ),
    "an unknown function gets another operand": (
        "-%x = get 0\n+%x = get 1\n32 %y = @mystery (%x); put 0 %y",
        "A has",
    ),
    "an unknown effect goes": ("%x = get 0\n-@announce (%x)", "A reaches announce"),
    "a store sinks below an unknown effect": ("-put 0 9\n@announce ()\n+put 0 9", "at announce"),
}


@pytest.mark.parametrize("name", SAME)
def test_same(check, name):
    found = check(SAME[name])
    assert found.verdict == "same", found.describe()


@pytest.mark.parametrize("name", DIFFERENT)
def test_different(check, name):
    diff, words = DIFFERENT[name]
    found = check(diff)
    assert found.verdict == "different"
    assert words in found.counterexample


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ("%x = get 0", "A writes nothing defined and visible"),
        (UNDEFINED + "put 0 %u", "A writes nothing defined and visible"),
        ("put 0 1; loop {; }", "in A, still running after 100 steps"),
        ("put 0 1; unreachable", "in A, control reaches `unreachable`"),
    ],
)
def test_nothing_to_compare_is_no_pass(check, body, why):
    found = check(body, steps=100)
    assert found.verdict == "nothing"
    assert why in found.describe()


def test_a_counterexample_gives_place_values_and_inputs(check):
    found = check("%x = get 2\n-%y = iadd %x, 1\n+%y = iadd %x, 2\nput 5 %y")
    place, *_, given = found.counterexample.splitlines()
    x = int(given.removeprefix("    buffer 0.1: [2] = "))
    assert place == f"buffer 0.0, byte 20 ([5]), at the end: A has {x + 1}, B has {x + 2}"


def test_the_seed_decides_the_inputs(check):
    diff = "%x = get 0; %y = get 1; %z = get 2\n-put 0 %x\n+put 0 99"
    assert (
        len({check(diff, seed=seed).counterexample.partition("inputs")[2] for seed in (0, 1, 2, 0)})
        == 3
    )


def test_a_long_loop_gets_one_long_run(check):
    diff = """
        loop {
            %i = phi 0, %next; %done = uge %i, 8000
            if %done {; break; }
            %next = iadd %i, 1
        }
        -put 0 %i
        +put 0 7999
    """
    assert "A has 8000, B has 7999" in check(diff).counterexample


@pytest.mark.parametrize(
    "condition",
    [
        "%a = ieq %x, 123456; %b = ieq %y, 654321; %c = iand %a, %b",
        "%a = ine %x, 123456; %b = ine %y, 654321; %either = ior %a, %b; %c = inot %either",
        "%a = ult 1000000, %x; %b = ult %x, 1000002; %d = ieq %y, 77777; %ab = iand %a, %b;"
        "%c = iand %ab, %d",
        "%sum = iadd %x, 123456; %c = ieq %sum, %y",
        "%v = vec2 %x, %y; vec2 %k = load_const (0.123, 0.456); %d = fdistance %v, %k;"
        "%c = flt %d, 0.00001",
    ],
)
def test_inputs_are_steered_into_a_narrow_branch(check, condition):
    found = check(f"%x = get 0; %y = get 1; {condition}; if %c {{\n-put 1 1\n+put 1 2\n}}; put 0 1")
    assert "A has 1, B has 2" in found.counterexample


def test_inputs_are_steered_through_a_flag_in_memory_to_a_select(check):
    diff = """
        decl_var bool flag; %flag = deref_var &flag; %x = get 0; %y = get 1; %sum = iadd %x, 123456
        %equal = ieq %sum, %y; @store_deref (%flag, %equal); %c = @load_deref (%flag)
        -%r = bcsel %c, 1, 0
        +%r = bcsel %c, 2, 0
        put 0 %r
    """
    assert "A has 1, B has 2" in check(diff).counterexample


def test_a_branch_is_also_taken_on_inputs_that_differ_from_each_other(check):
    diff = """
        -%from = deref_array &(*%in)[0]
        +%from = deref_array &(*%in)[16]
        %p = deref_cast (uvec16 *)%from; %a = @load_deref (%p)
        %other = deref_array &(*%in)[32]; %q = deref_cast (uvec16 *)%other; %b = @load_deref (%q)
        %c = ball_iequal16 %a, %b; %r = bcsel %c, 1, 0; put 0 %r
    """
    assert "A has 1, B has 0" in check(diff).counterexample


def test_a_branch_that_no_input_takes_is_reported_and_not_forced(check):
    found = check("%x = get 0; %c = ult %x, %x; if %c {\n-put 1 1\n}; put 0 1")
    assert found.verdict == "same"
    assert "no run took 1 of A's branches" in found.describe()


@pytest.mark.parametrize(("qualifier", "verdict"), [("", "different"), ("restrict", "same")])
def test_buffers_may_be_one_unless_they_are_restrict(check, qualifier, verdict):
    head = f"""
        decl_var ssbo {qualifier} uint a (desc_set=1, binding=0)
        decl_var ssbo {qualifier} uint b (desc_set=1, binding=1)
    """
    diff = """
        %a = deref_var &a; %b = deref_var &b; @store_deref (%a, 1); @store_deref (%b, 2)
        -%x = @load_deref (%a)
        +%x = mov 1
        put 0 %x
    """
    assert check(diff, head).verdict == verdict


def test_a_specialization_constant_is_not_its_default(check):
    head = "decl_value $n: uint = spec_constant (4) #[SpecId(7)]"
    assert "SpecId 7" in check("-put 0 $n\n+put 0 4", head).counterexample


def test_volatile_locals_count_only_on_request(check):
    diff = f"decl_var uint n; %n = deref_var &n; put 0 1\n-{volatile('@store_deref (%n, 1)')}"
    assert check(diff, private_volatile=True).verdict == "different"
    assert check(diff, private_volatile=False).verdict == "same"


class TestRounding:
    HEAD = """
        decl_var ubo vec4 x (desc_set=1, binding=0)
        decl_var ssbo vec4 r (desc_set=1, binding=1)
    """
    FRAME = "%from = deref_var &x; %x = @load_deref (%from); %to = deref_var &r\n{}\n"
    FRAME += "@store_deref (%to, %r)"
    FUSED = "-%p = fmul{0} %x, %x.yzwx; %r = fadd{0} %p, %x.zwxy\n+%r = ffma %x, %x.yzwx, %x.zwxy"

    @pytest.mark.parametrize(
        ("mark", "exact", "verdict"),
        [("", False, "same"), ("", True, "different"), ("!", False, "different")],
    )
    def test_a_multiply_and_an_add_may_fuse_unless_exact(self, check, mark, exact, verdict):
        diff = self.FRAME.format(self.FUSED.format(mark))
        assert check(diff, self.HEAD, rounds=24, exact=exact).verdict == verdict

    def test_a_wrong_constant_is_no_rounding(self, check):
        diff = self.FRAME.format("-%r = fmul %x, 0.7\n+%r = fmul %x, 0.7001")
        assert check(diff, self.HEAD).verdict == "different"

    def test_a_copy_of_a_float_keeps_its_last_bit(self, check):
        assert check("-put 0 0x3f9d70a4\n+put 0 0x3f9d70a5").verdict == "different"


class TestWorkgroups:
    BARRIER = fence(modes="shared", execution="WORKGROUP")
    START = """
        32 %me = @load_local_invocation_index (); %other = ixor %me, 1; %x = get %me
        %tile = deref_var &tile; %own = deref_array &(*%tile)[%me]
        %theirs = deref_array &(*%tile)[%other]
    """
    TILE = "decl_var shared uint[2] tile"

    def test_a_load_may_not_rise_above_the_barrier(self, check):
        diff = f"""{self.START}
            @store_deref (%own, %x)
            +%y = @load_deref (%theirs)
            {self.BARRIER}
            -%y = @load_deref (%theirs)
            put %me %y
        """
        assert "two invocations race on shared tile" in check(diff, self.TILE, 2).counterexample

    def test_a_store_that_only_a_neighbour_reads_is_live(self, check):
        diff = f"""{self.START}
            -@store_deref (%own, %x)
            {self.BARRIER}; %y = @load_deref (%theirs); put %me %y
        """
        assert check(diff, self.TILE, 2).verdict == "different"

    def test_a_store_that_nobody_reads_may_go(self, check):
        diff = f"{self.START}\n-@store_deref (%own, %x)\n{self.BARRIER}; put %me %x"
        assert check(diff, self.TILE, 2).verdict == "same"

    @pytest.mark.parametrize(("stored", "verdict"), [("3", "same"), ("%x", "different")])
    def test_others_can_write_only_what_the_program_does(self, check, stored, verdict):
        diff = f"""
            %x = get 0; %flag = deref_var &flag; @store_deref (%flag, {stored}); {self.BARRIER}
            -%y = @load_deref (%flag)
            +%y = mov {stored}
            put 0 %y
        """
        assert check(diff, "decl_var shared uint flag", 2).verdict == verdict

    def test_the_size_is_part_of_the_program(self, shader):
        found = nirpy.compare(shader("put 0 1", size=2), shader("put 0 1", size=4))
        assert "workgroup size" in found.counterexample


@pytest.mark.parametrize(
    ("one", "other", "verdict"),
    [
        ("v", "v * 2", "different"),
        ("v", "bitcast<vec3f>(bitcast<vec3u>(v) ^ vec3u(1))", "different"),
        ("normalize(v)", "v", "same"),
    ],
)
def test_only_a_freely_rounded_coordinate_has_a_tolerance(one, other, verdict):
    a, b = (
        nirpy.loads(f"""
            @group(0) @binding(0) var map: texture_cube<f32>;
            @group(0) @binding(1) var how: sampler;
            @fragment fn main(@location(0) v: vec3f) -> @location(0) vec4f {{
                return textureSample(map, how, {direction});
            }}""")
        for direction in (one, other)
    )
    assert nirpy.compare(a, b).verdict == verdict
    assert nirpy.compare(a, b, exact=True).verdict == "different"


def test_a_load_that_leaves_its_buffer_only_in_b_is_a_difference():
    plain, speculated = (
        nirpy.loads(f"""
            target: casts=false
            struct Words (block) {{ uint[4, stride=4] at (offset=0) }}
            decl_var ssbo Words words (desc_set=0, binding=0)
            impl main (uint i) {{
                %block = deref_var &words
                %at = deref_struct &%block->at
                %p = deref_array &(*%at)[%i]
                {ahead}
                %inside = ult %i, 4
                if %inside {{
                    @store_deref (%p, 1)
                }}
            }}""")
        for ahead in ("", "%x = @load_deref (%p)")
    )
    assert "out of bounds" in nirpy.compare(plain, speculated).counterexample
    assert nirpy.compare(speculated, plain).verdict == "same"
