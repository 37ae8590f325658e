import pytest

HEAD = """
    struct Data (block) { uint[70, stride=8] words (offset=0); uint[4, stride=8] few (offset=560) }
    decl_var ssbo Data data (desc_set=0, binding=0)
    decl_var shader_temp uint[70] tile = null
    decl_var shader_temp uint[4] small
"""
SETUP = """
    %data = deref_var &data
    %words = deref_struct &%data->words
    %tile = deref_var &tile
    %third = deref_array &(*%words)[3]
"""
READ = """
    %mine = deref_array &(*%tile)[3]
    %read = @load_deref (%mine)
    %last = deref_array &(*%words)[69]
    @store_deref (%last, %read)
"""
LOAD = "%whole = @load_deref (%words)\nuint[70] %bare = copy_logical %whole\n"
STORE = "@store_deref (%tile, %bare)\n"


@pytest.mark.parametrize("copy", [LOAD + STORE, "@copy_deref (%tile, %words)"])
def test_a_large_copy_becomes_a_loop(result, copy):
    text = result(copy + READ)
    assert text.count("loop {") == 1
    assert "copy_logical" not in text
    assert "copy_deref" not in text


def test_a_write_between_the_load_and_the_store_keeps_them(keeps):
    keeps(LOAD + "@store_deref (%third, 1)\n" + STORE + READ)


def test_a_value_that_is_also_read_stays(keeps):
    keeps(LOAD + STORE + "%part = extract %whole [5]\n@store_deref (%third, %part)")


def test_a_small_copy_stays(keeps):
    keeps("%few = deref_struct &%data->few\n%small = deref_var &small\n@copy_deref (%small, %few)")
