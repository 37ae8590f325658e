"""One model of memory: each kind of hazard, through every pass that could get it wrong."""

import struct

import pytest

import nirpy
from nirpy.interp import execute

PASS = "O"
WORDS = "struct Words (block) { uint[4, stride=4] v (offset=0) }\n"


def word(name, buffer, index):
    return f"%{name}s = deref_struct &%{buffer}->v\n%{name} = deref_array &(*%{name}s)[{index}]\n"


def count(text, op):
    return text.count(f"@{op} ")


class TestAliasing:
    STORE_BOTH_AND_LOAD = (
        word("p", "a", 0)
        + word("q", "b", 0)
        + "@store_deref (%p, 1)\n@store_deref (%q, 2)\n%r = @load_deref (%p)\n@use (%r)"
    )

    @pytest.mark.parametrize(
        ("variables", "names", "loads"),
        [
            ("ssbo Words a (binding=0); ssbo Words b (binding=1)", "&a &b", 1),
            ("ssbo restrict Words a (binding=0); ssbo Words b (binding=1)", "&a &b", 0),
            ("ssbo restrict Words a (binding=0); ssbo restrict Words b (binding=0)", "&a &b", 1),
            ("ssbo Words a (binding=0); global Words b", "&a &b", 1),
            ("global Words a; global Words b", "&a &b", 0),
            ("ssbo Words[2] all (binding=0)", "0 1", 1),
            ("ssbo restrict Words[2] all (binding=0)", "0 1", 0),
        ],
    )
    def test_a_store_by_another_name(self, result, variables, names, loads):
        head = WORDS + "\n".join(f"decl_var {each}" for each in variables.split("; "))
        start = "%all = deref_var &all\n" if "all" in variables else ""
        for label, name in zip("ab", names.split()):
            step = f"deref_var {name}" if "&" in name else f"deref_array &(*%all)[{name}]"
            start += f"%{label} = {step}\n"
        assert count(result(start + self.STORE_BOTH_AND_LOAD, head), "load_deref") == loads

    def test_a_copy_of_a_read_only_binding_is_reversed_in_place(self):
        shader = nirpy.loads(f"""shader: MESA_SHADER_COMPUTE
            {WORDS}
            decl_var ssbo readonly Words a (desc_set=0, binding=0)
            decl_var ssbo Words b (desc_set=0, binding=0)
            impl main {{
                decl_var Words saved
                %a = deref_var &a
                %b = deref_var &b
                %saved = deref_var &saved
                @copy_deref (%saved, %a)
                loop {{
                    %i = phi 0, %next
                    %j = isub 3, %i
                    {word("from", "saved", "%j")}{word("to", "b", "%i")}
                    %x = @load_deref (%from)
                    @store_deref (%to, %x)
                    %next = iadd %i, 1
                    %done = ieq %next, 4
                    if %done {{
                        break
                    }}
                }}
            }}""")
        shader.variables[1].binding = 1
        nirpy.optimize(shader, "copy_prop_vars,O")
        shader.variables[1].binding = 0
        run = execute(shader, buffers={0: struct.pack("4I", 1, 2, 3, 4)})
        assert run.buffer(0).integers() == [4, 3, 2, 1]

    @pytest.mark.parametrize(
        ("head", "sides"),
        [
            (
                "decl_var ssbo Words a (binding=0)\ndecl_var global Words b",
                "%a = deref_var &a\n%b = deref_var &b",
            ),
            (
                "decl_var ssbo Words[2] all (binding=0)",
                "%all = deref_var &all\n%a = deref_array &(*%all)[0]\n%b = deref_array &(*%all)[1]",
            ),
        ],
    )
    def test_a_split_copy_reads_all_before_it_writes(self, result, head, sides):
        text = result(f"{sides}\n@copy_deref (%a, %b)", WORDS + head, pipeline="lower_var_copies")
        assert count(text, "load_deref") == 4
        assert text.rindex("@load_deref") < text.index("@store_deref")


class TestOrdering:
    HEAD = WORDS + "decl_var ssbo restrict Words a (binding=0)\ndecl_var shared uint turn"

    def through_a_copy(self, result, between, operands=""):
        return result(
            f"""
            decl_var Words saved
            %a = deref_var &a
            %saved = deref_var &saved
            %turn = deref_var &turn
            %whole = @load_deref (%a) {operands}
            @store_deref (%saved, %whole)
            {between}
            %k = iand %i, 3
            {word("p", "saved", "%k")}
            %r = @load_deref (%p)
            @use (%r)
            """,
            self.HEAD,
        )

    @pytest.mark.parametrize(
        "between",
        [
            "@barrier (execution_scope=WORKGROUP, mem_semantics=ACQ|REL, mem_modes=shared)",
            "@barrier (execution_scope=SUBGROUP, mem_semantics=NONE, mem_modes=none)",
            "@deref_atomic_store (%turn, 1) (mem_semantics=REL, mem_modes=none)",
        ],
    )
    def test_a_read_stays_above(self, result, between):
        text = self.through_a_copy(result, between)
        assert "function_temp" in text
        assert text.index("@load_deref") < text.index(between.split()[0])

    def test_a_redirected_load_keeps_its_memory_operands(self, result):
        text = self.through_a_copy(result, "", "(non_private=1)")
        (load,) = [line for line in text.splitlines() if "@load_deref" in line]
        assert "function_temp" not in text and "non_private=1" in load

    @pytest.mark.parametrize(("first", "loads"), [("", 2), ("(non_private=1)", 1)])
    def test_a_private_load_does_not_stand_for_an_ordered_one(self, result, first, loads):
        body = f"%r = @load_deref (%p) {first}\n%s = @load_deref (%p) (non_private=1)"
        text = result(f"%a = deref_var &a\n{word('p', 'a', 0)}{body}\n@use (%r, %s)", self.HEAD)
        assert count(text, "load_deref") == loads

    @pytest.mark.parametrize(("semantics", "stores"), [("REL", 2), ("NONE", 1)])
    def test_a_release_that_names_no_storage_publishes_a_store(self, result, semantics, stores):
        text = result(
            f"""
            %a = deref_var &a
            %turn = deref_var &turn
            {word("p", "a", 0)}
            @store_deref (%p, 1)
            @deref_atomic_store (%turn, 1) (mem_semantics={semantics}, mem_modes=none)
            @store_deref (%p, 2)
            """,
            self.HEAD,
        )
        assert count(text, "store_deref") == stores

    @pytest.mark.parametrize(("semantics", "fences"), [("ACQ|REL", 2), ("NONE", 0)])
    def test_metal_fences_an_atomic_that_names_no_storage(self, semantics, fences):
        shader = nirpy.loads(f"""shader: MESA_SHADER_COMPUTE
            decl_var shared uint turn
            impl main {{
                %turn = deref_var &turn
                @deref_atomic_store (%turn, 1) (mem_semantics={semantics}, mem_modes=none)
            }}""")
        code = nirpy.dumps(shader, "msl")
        assert code.count("atomic_thread_fence(mem_flags::mem_device | ") == fences


class TestSpecializableLengths:
    HEAD = """shader: MESA_SHADER_COMPUTE
        target: casts=false, natural_layout=false
        decl_value $n: uint = spec_constant (2) #[SpecId(0)]
        struct B (block) { uint[$n=2, stride=4] items (offset=0); uint count (offset=8) }
        decl_var ssbo restrict B a (desc_set=0, binding=0)
        decl_var ssbo restrict B b (desc_set=0, binding=1)
    """

    @pytest.mark.parametrize("in_local", [False, True])
    @pytest.mark.parametrize(
        "copy",
        [
            "@copy_deref (%to, %from)",
            "%items = @load_deref (%from)\n@store_deref (%to, %items)",
            "%t = deref_array &(*%to)[*]\n%f = deref_array &(*%from)[*]\n@copy_deref (%t, %f)",
        ],
    )
    def test_a_write_of_the_array_leaves_the_next_member(self, copy, in_local):
        shader = nirpy.loads(f"""{self.HEAD}
            impl main {{
                decl_var B local
                %a = deref_var &a
                %b = deref_var &{"local" if in_local else "b"}
                %from = deref_struct &%a->items
                %to = deref_struct &%b->items
                %a_count = deref_struct &%a->count
                %b_count = deref_struct &%b->count
                @store_deref (%a_count, 7)
                @store_deref (%b_count, 5)
                {copy}
                %count = @load_deref (%b_count)
                %second = deref_array &(*%to)[1]
                %item = @load_deref (%second)
                %sum = iadd %count, %item
                @store_deref (%a_count, %sum)
            }}""")
        nirpy.optimize(shader)
        run = execute(shader, buffers={0: struct.pack("3I", 10, 20, 0), 1: bytes(12)})
        assert run.buffer(0).integers() == [10, 20, 25]
        assert in_local or run.buffer(1).integers() == [10, 20, 5]

    def test_a_local_without_offsets_is_still_overwritten(self, result):
        text = result(
            """
            decl_var uint[$n=2] local
            %local = deref_var &local
            %first = deref_array &(*%local)[0]
            @store_deref (%first, 7)
            %a = deref_var &a
            %items = deref_struct &%a->items
            @copy_deref (%local, %items)
            %r = @load_deref (%first)
            @use (%r)
            """,
            self.HEAD,
            pipeline="dead_write_vars",
        )
        assert count(text, "store_deref") == 0


class TestHiddenAccesses:
    @pytest.mark.parametrize("flags", ["can_eliminate", "can_eliminate|can_reorder"])
    def test_a_function_operand_has_the_effects_of_a_call(self, result, flags):
        text = result(
            f"""
            decl_intrinsic apply (flags={flags}, reads=none, writes=none)
            decl_var uint limit
            decl_function callback ()
            decl_function main () (entrypoint)
            impl callback {{
                %limit = deref_var &limit
                %old = @load_deref (%limit)
                %new = iadd %old, 1
                @store_deref (%limit, %new)
            }}
            impl main {{
                %limit = deref_var &limit
                @store_deref (%limit, 5)
                call callback
                32 %a = @apply () (operands=(function<callback>))
                32 %b = @apply () (operands=(function<callback>))
                %seen = @load_deref (%limit)
                @store_deref (%limit, 100)
                32 %unused = @apply () (operands=(function<callback>))
                @use (%a, %b, %seen)
            }}
            """
        )
        main = text[text.index("impl main") :]
        assert "impl callback" in text and "function_temp" not in text
        assert [count(main, op) for op in ("apply", "store_deref", "load_deref")] == [3, 2, 1]

    @pytest.mark.parametrize(
        ("local", "address", "accesses"),
        [
            ("volatile uint", "", 3),
            ("S", "%whole = deref_var &flag\n%flag = deref_struct &%whole->a", 3),
            ("uint", "", 1),
        ],
    )
    def test_a_volatile_local_stays_volatile_in_a_callee(self, result, local, address, accesses):
        text = result(
            f"""
            struct S {{ volatile uint a; uint b }}
            impl twice (ptr<function_temp uint> p) -> uint (dont_inline) {{
                %cell = deref_cast (uint *)%p
                @store_deref (%cell, 1)
                @store_deref (%cell, 2)
                %x = @load_deref (%cell)
                return %x
            }}
            impl main {{
                decl_var {local} flag
                {address or "%flag = deref_var &flag"}
                %x = call twice %flag
                @use (%x)
            }}
            """
        )
        assert count(text, "store_deref") + count(text, "load_deref") == accesses

    @pytest.mark.parametrize("initializer", ["", " = { 2, 2 }"])
    def test_a_volatile_member_is_no_table(self, result, initializer):
        text = result(
            f"""
            decl_var S s{initializer}
            %s = deref_var &s
            S %ones = construct 1, 1
            @store_deref (%s, %ones)
            %b = deref_struct &%s->b
            %r = @load_deref (%b)
            @use (%r)
            """,
            "struct S { volatile uint a; uint b }",
        )
        assert count(text, "store_deref") == 1

    @pytest.mark.parametrize(("qualifier", "loads"), [("volatile", 1), ("coherent", 0)])
    def test_an_unused_read_of_a_volatile_image_stays(self, result, qualifier, loads):
        text = result(
            """
            %p = deref_var &image
            %image = @load_deref (%p)
            32x4 %r = @image_load (%image (texture_handle), %i (coord))
            @use (%x)
            """,
            f"decl_var uniform {qualifier} uimage1D<format=R32ui> image (desc_set=0, binding=0)",
        )
        assert text.count("image_load") == loads

    @pytest.mark.parametrize(("qualifier", "loads"), [("volatile", 1), ("", 0)])
    def test_an_image_stays_volatile_in_a_callee(self, qualifier, loads):
        shader = nirpy.loads(f"""
            decl_var uniform {qualifier} uimage1D<format=R32ui> image (desc_set=0, binding=0)
            decl_function peek (uimage1D<format=R32ui> given) (dont_inline)
            impl peek {{
                %given = @load_param (param_idx=0)
                %at = load_const (0)
                32x4 %r = @image_load (%given (texture_handle), %at (coord))
            }}
            impl main {{
                %p = deref_var &image
                %image = @load_deref (%p)
                call peek %image
            }}
        """)
        nirpy.optimize(shader, "O")
        assert nirpy.dumps(shader, "nir").count("image_load") == loads
