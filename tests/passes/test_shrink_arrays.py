import pytest

SETUP = "%k = iand %i, 3\n%low = iand %j, 1"


def indexed(declaration, index="%k", more=""):
    return f"""
        decl_var {declaration}
        %a = deref_var &a
        {more}
        %to = deref_array &(*%a)[{index}]
        @store_deref (%to, %x)
        %from = deref_array &(*%a)[{index}]
        %r = @load_deref (%from)
        @use (%r)
    """


def test_the_end_goes(result):
    assert "uint[4] a" in result(indexed("uint[128] a"))


def test_the_start_goes_if_that_halves_the_array(result):
    assert "uint[4] a" in result(indexed("uint[128] a", "%far", "%far = iadd %k, 100"))
    assert "uint[6] a" in result(indexed("uint[128] a", "%far", "%far = iadd %k, 2"))


def test_each_dimension_and_the_initializer_are_cut(result):
    text = result("""
        decl_var uint[3][3] a = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 } }
        %a = deref_var &a
        %row = deref_array &(*%a)[%low]
        %second = ixor %low, 1
        %p = deref_array &(*%row)[%second]
        %r = @load_deref (%p)
        @use (%r)
    """)
    assert "uint[2][2] a = { { 1, 2 }, { 4, 5 } }" in text


@pytest.mark.parametrize(
    "text",
    [
        indexed("uint[4] a"),
        indexed("uint[128] a", "%i"),
        indexed("uint[128] a", "%before", "%before = isub %k, 1"),
        indexed("volatile uint[128] a"),
        indexed("uint[128] a", more="@use (%a)"),
        indexed("uint[128] a", more="%all = @load_deref (%a)\n@use (%all)"),
        indexed("uint[128] a", more="%w = deref_cast (uint64_t *)%a\n@store_deref (%w, 1)"),
        indexed("uint[$n=128] a"),
    ],
)
def test_arrays_that_stay_whole(keeps, text):
    keeps(text.replace("%w", "%wide"), "decl_value $n: uint = OpSpecConstant (128) #[SpecId(0)]")


def test_in_c_an_inner_index_may_run_on(keeps):
    keeps("""
        decl_var uint[8][2] a
        %a = deref_var &a
        %row = deref_array &(*%a)[%low]
        %p = deref_array &(*%row)[%k]
        %r = @load_deref (%p)
        @use (%r)
    """)


def test_a_row_that_has_moved_promises_no_more_alignment_than_its_elements(result):
    text = result("""
        decl_var uint[4][8] a
        %a = deref_var &a
        %row = deref_array &(*%a)[%k]
        %first = deref_array &(*%row)[0]
        @store_deref (%first, %x) (align=32)
        %some = deref_array &(*%row)[%low]
        %r = @load_deref (%some)
        @use (%r)
    """)
    assert "uint[4][2] a" in text and "=32" not in text
