import pytest

import nirpy

HEAD = """
    target: casts=false
    struct Link { uint next; uint depth }
    struct Hit { uvec4 tint; uint range; Link link }
"""
SETUP = """
    decl_var Hit[4] hits = null
    %hits = deref_var &hits
    %at = iand %i, 3
    Link %link = construct %x, %y
    Hit %hit = construct %v, %x, %link
    %put = deref_array &(*%hits)[%at]
    @store_deref (%put, %hit)
    %other = iand %j, 3
    %got = deref_array &(*%hits)[%other]
"""
TINT = "%tint = deref_struct &%got->tint\n%r = @load_deref (%tint)\n@use (%r)\n"


def members(text):
    """Those of the array's element."""
    shader = nirpy.loads(text)
    [array] = shader.variables + shader.functions[0].locals
    return [member.name for member in array.type.element.members]


def test_only_the_member_that_is_read_is_stored(result):
    text = result(TINT)
    assert members(text) == ["tint"]
    assert text.count("@store_deref") == 1


def test_store_to_a_dropped_member_goes(result):
    text = result("%range = deref_struct &%got->range\n@store_deref (%range, %y)\n" + TINT)
    assert text.count("@store_deref") == 1


def test_load_of_an_element_reads_what_is_taken_from_it(result):
    text = result(
        "%whole = @load_deref (%got)\n%r = extract %whole [2, 1]\n@use (%r)\n"
        + TINT.replace("%r", "%t")
    )
    assert members(text) == ["tint", "link_depth"]


def test_array_outside_the_function(result):
    text = result(
        """
        decl_var shader_temp Link[2] links
        impl main (uint x, uint y) {
            %links = deref_var &links
            %one = deref_array &(*%links)[1]
            Link %link = construct %x, %y
            @store_deref (%one, %link)
            %depth = deref_struct &%one->depth
            %r = @load_deref (%depth)
            @use (%r)
        }"""
    )
    assert members(text) == ["depth"]


@pytest.mark.parametrize(
    "more",
    [
        "%whole = @load_deref (%got)\n@use (%whole)",
        "%all = @load_deref (%hits)\n@use (%all)",
        "@copy_deref (%got, %put)",
        "@use (%got)",
        "@store_deref (%got, %hit) (access=volatile)",
    ],
)
def test_array_that_is_seen_whole_stays(keeps, more):
    keeps(TINT + more)


def test_array_whose_members_are_all_read_stays(keeps):
    rest = "%all = @load_deref (%got)\n%a = extract %all [1]\n%b = extract %all [2]\n@use (%a, %b)"
    keeps(TINT + rest)


@pytest.mark.parametrize(("align", "is_dropped"), [(4, True), (1, False)])
def test_an_array_with_a_misaligned_access_keeps_its_layout(result, align, is_dropped):
    text = result(f"""
        struct Pair {{ uint unread; uint read }}
        impl main (uint i) {{
            decl_var Pair[2] pairs = null
            %pairs = deref_var &pairs
            %k = iand %i, 1
            %pair = deref_array &(*%pairs)[%k]
            %member = deref_struct &%pair->read
            %r = @load_deref (%member) (align={align})
            @use (%r)
        }}""")
    assert ("unread" not in text) == is_dropped
