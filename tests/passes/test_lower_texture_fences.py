import pytest

HEAD = """
    decl_var uniform uimage1D<format=R32ui> a (desc_set=0, binding=0)
"""
SETUP = """
    %pa = deref_var &a
    %a = @load_deref (%pa)
"""
WRITE = "@image_store (%a (texture_handle), %i (coord), %v (value))"


def read(name, texture="a"):
    return f"32x4 %{name} = @image_load (%{texture} (texture_handle), %i (coord))\n@use (%{name})"


def test_one_fence_serves_until_the_next_write(rewrites):
    fenced = f"{WRITE}\n+@image_fence (%a)"
    rewrites("\n".join([fenced, read("r"), read("s"), fenced, read("t")]))


def test_write_reaches_the_next_round_of_a_loop(rewrites):
    rewrites(f"""
        loop {{
            %n = phi 0, %next
            +@image_fence (%a)
            {read("r")}
            {WRITE}
            %next = iadd %n, 1
            %done = uge %n, 2
            if %done {{
                break
            }}
        }}
    """)


def test_read_before_any_write_needs_none(keeps):
    keeps(f"{read('r')}\n{WRITE}")


OTHER = "decl_var uniform {} uimage1D<format=R32ui> b (desc_set=0, binding=1)"
READ_OTHER = f"%pb = deref_var &b\n%b = @load_deref (%pb)\n{WRITE}\n{{}}\n{read('r', 'b')}"


def test_two_bindings_may_be_one_texture(rewrites):
    rewrites(READ_OTHER.format("+@image_fence (%b)"), OTHER.format(""))


@pytest.mark.parametrize("qualifier", ["restrict", "readonly"])
def test_other_texture_that_is_apart_or_cannot_be_fenced_gets_none(keeps, qualifier):
    keeps(READ_OTHER.format(""), OTHER.format(qualifier))
