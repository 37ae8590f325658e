"""C++ may assume that a loop ends, so only one that surely does may go unguarded."""

import pytest


@pytest.mark.parametrize(
    ("head", "ends"),
    [
        ("var i = 0u; i < n; i++", True),
        ("var i = 0u; i < 100; i += 8", True),
        ("var i = -2; i <= 2; i++", True),
        ("var i = n; i > 0; i--", True),
        ("var i = i32(n); i >= 0; i -= 3", True),
        ("var i = n; i > 0; i >>= 1", True),
        ("var i = 1u; i < 64; i *= 2", True),
        ("var i = n; i != 7; i++", True),
        ("var i = 0u; i < (n & 0xffff); i += 2", True),
        ("var i = 0u; i < 9 && n != 3; i++", True),
        ("var i = 0u; i != n; i++", False),
        ("var i = n; i != 7; i += 2", False),
        ("var i = 0u; i < 64; i *= 2", False),
        ("var i = 0u; i < 9 || n != 3; i++", False),
        ("var i = 0u; i <= n; i++", False),
        ("var i = 0u; i < n; i += 2", False),
        ("var i = 0u; i < 0xffffffff; i += 2", False),
        ("var i = n; i > 0; i -= 2", False),
        ("var i = n; i > 5; i += n", False),
        ("var i = 0; i <= 0x7fffffff - i32(n); i++", False),
        ("var i = 1u; i < n; i *= 2", False),
    ],
)
def test_guard(to_msl, head, ends):
    source = f"""
        @group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn f() {{ for ({head}) {{ n ^= 2; }} }}"""
    code, _ = to_msl(source, optimize=True)
    assert "while (" in code
    assert "volatile" not in code
    assert ("guard_high" not in code) == ends


@pytest.mark.parametrize(("bits", "is_guarded"), [("(n & 7) + 1", False), ("n & 63", True)])
def test_ranges_remove_the_guards_of_divisions_and_shifts(to_msl, bits, is_guarded):
    source = f"""
        @group(0) @binding(0) var<storage, read_write> n: u32;
        @compute @workgroup_size(1) fn f() {{ let k = {bits}; n = (n / k) << k; }}"""
    code, _ = to_msl(source, optimize=True)
    assert ("== 0" in code) == ("31" in code) == is_guarded
    assert "divisor" not in code
