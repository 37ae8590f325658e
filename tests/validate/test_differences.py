"""Where two types are spelled alike, a message says what tells them apart."""

import pytest

import nirpy

STRUCTS = """
struct Data (block) { uint[stride=4] items (offset=0) }
struct A { uint a (offset=0); float[2, stride=4] b (offset=4) }
struct Moved { uint a (offset=0); float[2, stride=4] b (offset=8) }
struct Wide { uint a (offset=0); float[2, stride=16] b (offset=4) }
struct Twin { uint a (offset=0); float[2, stride=4] b (offset=4) }
decl_var ssbo Data data (desc_set=0, binding=0)
decl_var ssbo A a
"""
STORE = "%a = deref_var &a\n{} %x = undefined\n@store_deref (%a, %x)"
CASES = {
    "the first has stride none, and the second 4": (
        "%d = deref_var &data\n%items = deref_struct &%d->items (ssbo uint[])"
    ),
    "the first has member 1 at offset 8, and the second 4": STORE.format("Moved"),
    "in member b, the first has stride 16, and the second 4": STORE.format("Wide"),
    "separate structs, although their members are alike": STORE.format("Twin"),
}


@pytest.mark.parametrize("message", CASES)
def test_mismatch_names_what_differs(message):
    with pytest.raises(nirpy.ValidationError, match=message):
        nirpy.optimize(nirpy.loads(f"{STRUCTS}impl main {{\n{CASES[message]}\n}}"), "")
