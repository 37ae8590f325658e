"""Programs that are large in one way each. The text of each grows in proportion to `n`."""

from __future__ import annotations

import struct
from collections.abc import Callable
from typing import NamedTuple


class Shape(NamedTuple):
    make: Callable[[int], str | bytes]
    size: int  # the smaller of the two that are compared
    pipeline: str = "O"
    formats: tuple[str, ...] = ("spv", "msl")


def each(template: str, n: int, glue: str = "\n") -> str:
    """`template` n times, with # for the count, $ for the next and ¢ for the one after that."""
    counted = (template.replace("#", str(i)).replace("$", str(i + 1)) for i in range(n))
    return glue.join(text.replace("¢", str(i + 2)) for i, text in enumerate(counted))


def wgsl(body: str, top: str = "") -> str:
    return f"""@group(0) @binding(0) var<storage, read_write> b: array<u32>;\n{top}
@compute @workgroup_size(1) fn main() {{\n{body}\n}}"""


def straight(step: str, before: str = "", after: str = "", top: str = "") -> Callable[[int], str]:
    """A step repeated, in which x and y are variables and k is not known."""
    start = "var x = b[1]; var y = b[2]; let k = b[3];"
    return lambda n: wgsl(f"{start} {before}\n{each(step, n)}\n{after} b[0] = x + y;", top)


def with_variables(body: str, step: str, after: str = "") -> Callable[[int], str]:
    """A variable for each step, all of which are read at the end."""
    return lambda n: wgsl(
        f"let k = b[0]; {each('var v# = #u;', n)} {body} {each(step, n)} {after}"
        + each("b[$] = v#;", n)
    )


def chain(link: str) -> Callable[[int], str]:
    first = "fn f0(x: u32) -> u32 { return x; }\n"
    return lambda n: wgsl(
        f"b[0] = f{n}(b[0]);", first + each(f"fn f$(x: u32) -> u32 {{ {link} }}", n)
    )


def callee(step: str, before: str = "", after: str = "") -> Callable[[int], str]:
    return lambda n: wgsl(
        "b[0] = f(b[1]);", f"fn f(k: u32) -> u32 {{ {before} {each(step, n)} {after} return 0u; }}"
    )


def members(step: str, after: str = "") -> Callable[[int], str]:
    """A struct with a member for each step, in two locals and in a buffer."""
    return lambda n: wgsl(
        f"var s = g[0]; var t = g[1]; {each(step, n)} {each(after, n)} g[2] = s; g[3] = t;",
        f"struct S {{ {each('m#: u32,', n)} }}\n"
        "@group(0) @binding(1) var<storage, read_write> g: array<S>;",
    )


def array(step: str, space: str = "function", after: str = "") -> Callable[[int], str]:
    """Two arrays with an element for each step."""

    def make(n: int) -> str:
        arrays = f"var<{space}> a: array<u32, {n}>; var<{space}> c: array<u32, {n}>;"
        body = f"let k = b[0]; {each(step, n)} {each(after, n)} b[0] = a[k] + c[k];"
        return wgsl(arrays + body) if space == "function" else wgsl(body, arrays)

    return make


def globals_of(declaration: str, step: str) -> Callable[[int], str]:
    return lambda n: wgsl(f"var x = b[0]; {each(step, n)} b[0] = x;", each(declaration, n))


def nested(opening: str, closing: str, is_called: bool = False) -> Callable[[int], str]:
    """NIR text, since WGSL nests only 127 deep."""
    head = """struct Data (block) { uint[4096, stride=4] words (offset=0) }
decl_var ssbo Data data (desc_set=0, binding=0)\n"""
    start = """decl_var uint local\n%local = deref_var &local\n%data = deref_var &data
%words = deref_struct &%data->words\n%out = deref_array &(*%words)[0]
%k = @load_deref (%out)\n%c = ieq %k, 7\n@store_deref (%local, %k)\n"""
    end = "%result = @load_deref (%local)\n@store_deref (%out, %result)\n}"
    load = "%p# = deref_array &(*%words)[$]\n%x# = @load_deref (%p#)\n%c# = ult %x#, %k"
    count = "%l# = @load_deref (%local)\n%s# = iadd %l#, %x#\n@store_deref (%local, %s#)"

    def make(n: int) -> str:
        opened = each(opening.replace("LOAD", load).replace("COUNT", count), n)
        closed = "\n".join(reversed(each(closing, n, "\0").split("\0")))
        code = f"{start}{opened}\n{closed}\n{end}"
        if is_called:
            return f"{head}impl f {{\n{code}\nimpl main {{\ncall f\n}}"
        return f"{head}impl main {{\n{code}"

    return make


def kernel(
    targets: Callable[[int, int], tuple[int, int]], keeps_values: bool = False
) -> Callable[[int], bytes]:
    """An OpenCL module whose block i counts, and then goes to one of two blocks, or to the last.

    With `keeps_values` the last block reads a value from each of the third and later ones.
    """

    def make(n: int) -> bytes:
        void, uint, boolean, pointer, local, signature, main, out, counter = range(1, 10)
        entry, start, first = 10, 11, 12  # each block has five ids, from its label
        code = [(17, 4), (17, 6), (14, 2, 2), (15, 6, main, ord("k")), (19, void)]
        code += [(21, uint, 32, 0), (20, boolean), (32, pointer, 5, uint), (32, local, 7, uint)]
        code += [(33, signature, void, pointer), (54, void, main, 0, signature), (55, pointer, out)]
        code += [(248, entry), (59, local, counter, 7), (61, uint, start, out)]
        code += [(62, counter, start), (249, first)]
        for i in range(n):
            label, old, step, new, test = range(first + 5 * i, first + 5 * i + 5)
            code += [(248, label), (61, uint, old, counter), (61, uint, step, out, 1)]
            code += [
                (128, uint, new, old, step),
                (62, counter, new),
                (174, boolean, test, new, old),
            ]
            code += [(250, test, *(first + 5 * min(max(j, 0), n) for j in targets(i, n)))]
        last = first + 5 * n
        code += [(248, last), (61, uint, last + 1, counter), (62, out, last + 1)]
        code += [(62, out, first + 5 * i + 3, 1) for i in range(2, n * keeps_values)] + [
            (253,),
            (56,),
        ]
        words = [0x07230203, 0x10000, 0, last + 2, 0]
        for opcode, *operands in code:
            words += [len(operands) + 1 << 16 | opcode, *operands]
        return struct.pack(f"<{len(words)}I", *words)

    return make


def _cases(n: int) -> str:
    return wgsl(f"switch b[0] {{ case {each('#u', n, ', ')} {{ b[1] = 1u; }} default {{}} }}")


def _entry_points(n: int) -> str:
    entry = "@compute @workgroup_size(1) fn e#() { p# = b[#]; b[0] = p#; }"
    return wgsl("", each("var<private> p#: u32;" + entry, n))


def entry_points_on_a_chain(first: str, entry: str) -> Callable[[int], str]:
    """Each entry point calls one link further up."""
    links = "fn f$() { f#(); b[#] += 1u; } " + entry
    return lambda n: wgsl("", f"fn f0() {{ {first} }}" + each(links, n))


def with_debug_values(opening: str, closing: str) -> Callable[[int], str]:
    """Like `nested`. Each level gives a value to a variable of its own."""
    body = nested(opening.replace("DEBUG", "debug value §v#, §e, uint %x#"), closing)
    head = 'decl_debug §e: void = record ("DebugExpression")\n'
    variable = 'decl_debug §v#: void = record ("DebugLocalVariable", #)'
    return lambda n: f"{head}{each(variable, n)}\n{body(n)}".replace("§", "$")


_SPV = ("spv",)
_FLOATS = "var f = bitcast<f32>(k); var v = vec4f(f); var m = mat4x4f(v, v * v, v + v, v - 1);"
_BITS = "x = bitcast<u32>(f + v.x + m[1].y);"
_LOOP = "for (var i = 0u; i < k; i++) {"
_LEAVE = "if %c# {\nbreak\n}\n}"
_COUNTED = """decl_var uint i#\n%i# = deref_var &i#\n@store_deref (%i#, 0)\nloop {\nLOAD
%n# = @load_deref (%i#)\n%e# = uge %n#, %k\nif %e# {\nbreak\n}\nCOUNT"""
_COUNT_ON = "%m# = iadd %n#, 1\n@store_deref (%i#, %m#)\n}"
_COMPUTE = "@compute @workgroup_size(1) fn e#() { f$(); }"
_RETURN = "loop {\nLOAD\nif %c# {\nreturn\n}\nCOUNT"

SHAPES = {
    # Calls
    "call_chain": Shape(chain("var t = x + b[#]; return f#(t) * 3u;"), 400),
    "call_chain_with_ifs": Shape(
        chain("if x == b[#] { return 1u; } return f#(x + 1u);"), 100, "O", _SPV
    ),
    "call_chain_with_arrays": Shape(
        chain("var t: array<u32, 2>; t[x] = 1u; return f#(t[b[#]]);"), 100
    ),
    "many_callees": Shape(
        globals_of("fn f#(x: u32) -> u32 { return x * b[#]; }", "x = f#(x);"), 100
    ),
    "many_calls": Shape(
        straight("x = f(x);", top="fn f(x: u32) -> u32 { if x > 9u { return x; } return b[x]; }"),
        100,
    ),
    "entry_points": Shape(_entry_points, 100),
    # Wide joins
    "returns": Shape(callee("if k == b[¢] { return #u; }"), 500),
    "returns_in_a_loop": Shape(
        callee("if i == b[¢] { return i + #u; } b[#] = i;", _LOOP, "}"), 100
    ),
    "returns_from_main": Shape(straight("if x == b[¢] { return; } b[#] = x;"), 100),
    "breaks": Shape(
        straight(
            "x = x * 3u + b[#]; if x == #u { break; } y += x; if y == 5u { continue; }",
            "loop {",
            "}",
        ),
        300,
    ),
    "breaks_with_one_value": Shape(
        straight("if b[#] == k { x = y; break; }", "loop { y++;", "}"), 100
    ),
    "dead_breaks": Shape(
        straight(
            "x += b[#]; if never { break; }", "var never = false; loop { if x > k { break; }", "}"
        ),
        100,
    ),
    "breaks_with_variables": Shape(
        with_variables("loop {", "v# += b[#]; if v# == k { break; }", "}"), 50
    ),
    "cases": Shape(straight("case #u { x = b[#] + y; }", "switch k {", "default {} }"), 100),
    "cases_with_variables": Shape(
        with_variables("switch k {", "case #u { v# = b[#]; }", "default {} }"), 100
    ),
    "cases_in_a_loop": Shape(
        straight(
            "case #u { y += b[#]; x = $u; }", "while x != k { switch x {", "default { x = k; } } }"
        ),
        100,
    ),
    "known_case": Shape(
        straight("case #u { x = b[#] + y; }", "var z = 5u; switch z {", "default {} }"), 100
    ),
    "case_labels": Shape(_cases, 1000),
    "else_ifs": Shape(straight("if k == #u { x = b[#] + 1u; } else", "", "{}"), 100),
    "else_ifs_with_variables": Shape(
        with_variables("", "if k < b[#] { v# = b[¢]; } else", "{}"), 50
    ),
    "crossing_gotos": Shape(kernel(lambda i, n: (i + 1, i + 2)), 100, "O", _SPV),
    "far_gotos": Shape(kernel(lambda i, n: (i + 1, i + n // 2)), 300, "O", _SPV),
    "irreducible_gotos": Shape(
        kernel(lambda i, n: (i + 1, i - 3 if i % 2 else i + 3)), 100, "O", _SPV
    ),
    "irreducible_gotos_with_values": Shape(
        kernel(lambda i, n: (i + 1, i - 1 if i else 2), True), 100, "O", _SPV
    ),
    "backward_gotos": Shape(kernel(lambda i, n: (i + 1, i - 2)), 100, "O", _SPV),
    "scattered_gotos": Shape(kernel(lambda i, n: (i + 1, (i * 7 + 3) % n)), 100, "O", _SPV),
    "mirrored_gotos": Shape(kernel(lambda i, n: (i + 1, n - 1 - i)), 100, "O", _SPV),
    # Nesting
    "nested_ifs_with_early_returns": Shape(
        nested("LOAD\nCOUNT\nif %c# {", "} else {\nreturn\n}", True), 40, "O", _SPV
    ),
    "nested_ifs_with_branching_arms": Shape(
        nested("LOAD\nCOUNT\nif %c# {", "} else {\nif %c {\n@store_deref (%out, #)\n}\nreturn\n}"),
        100,
        "O",
        _SPV,
    ),
    "nested_known_ifs": Shape(nested("LOAD\nCOUNT\n%t# = ult #, $\nif %t# {", "}"), 100, "O", _SPV),
    "nested_dead_ifs": Shape(nested("LOAD\nif %c# {", "}"), 100, "O", _SPV),
    "nested_dead_ifs_with_debug_values": Shape(
        with_debug_values("LOAD\nDEBUG\nif %c# {", "}"), 300, "O", ("nir",)
    ),
    "nested_ifs_in_metal": Shape(
        nested("LOAD\nCOUNT\nif %c# {", "@store_deref (%p#, 1)\n}"), 19, "O", ("msl",)
    ),
    "nested_counted_loops": Shape(nested(_COUNTED, _COUNT_ON), 50, "O", _SPV),
    "nested_scopes": Shape(
        nested("s#: scope {\nLOAD\nCOUNT\nif %c# {\nbreak s0\n}", "@store_deref (%p#, 1)\n}"),
        50,
        "O",
        _SPV,
    ),
    "nested_ifs": Shape(nested("LOAD\nCOUNT\nif %c# {", "}"), 100, "O", _SPV),
    "nested_ifs_on_one_condition": Shape(
        nested("LOAD\nCOUNT\nif %c {", "@store_deref (%p#, 1)\n}"), 100, "O", _SPV
    ),
    "nested_ifs_with_stores": Shape(
        nested(
            "LOAD\n@store_deref (%p#, #)\nif %c# {",
            "%y# = @load_deref (%p#)\n@store_deref (%out, %y#)\n}",
        ),
        100,
        "O",
        _SPV,
    ),
    "nested_loops": Shape(nested("loop {\nLOAD\nCOUNT", _LEAVE), 50, "O", _SPV),
    "nested_loops_with_returns": Shape(
        nested(_RETURN, "if %c {\nbreak\n}\n}", True), 40, "O", _SPV
    ),
    "nested_loops_that_return_from_main": Shape(
        nested(_RETURN, "if %c {\nbreak\n}\n}"), 50, "O", _SPV
    ),
    "nested_loops_of_one_trip": Shape(nested("loop {\nLOAD\nCOUNT", "break\n}"), 50, "O", _SPV),
    "nested_switches": Shape(
        nested("LOAD\nswitch %x# {\ncase 1:\nCOUNT", "default:\n}"), 50, "O", _SPV
    ),
    # Runs of ifs and loops
    "ifs": Shape(straight("if b[#] > x { x += y; } else { y ^= x; }"), 100),
    "ifs_on_one_condition": Shape(straight("if k > 3u { x += b[#]; b[¢] = y; }"), 100),
    "bounds": Shape(straight("if k > #u + y { return; } x += b[k / $u];"), 100),
    "narrowing_bounds": Shape(straight("if k <= #u { return; } x += b[min(k, #u)];"), 100),
    "short_circuits": Shape(straight("b[#] > k &&", "if", "true { x = 1u; }"), 100),
    "loops": Shape(straight(_LOOP + " x += b[i] * (k + #u); b[#] += i; }"), 50),
    "counted_loops": Shape(
        straight("for (var i = 0u; i < 3u; i++) { x = x * y + b[i + #u]; }"), 50
    ),
    "dependent_loops": Shape(
        straight(
            "{ var s = 0u; for (var i = 0u; i < z; i++) { s++; x += b[i]; } z = s; }", "var z = 2u;"
        ),
        50,
    ),
    "invariants": Shape(straight("x += (k * ¢u + y) * b[i + k * $u];", _LOOP, "}"), 100),
    "accumulators": Shape(straight("b[#] += i;", _LOOP, "}"), 100),
    "loop_variables": Shape(with_variables(_LOOP, "v# = v# * 3u + i;", "}"), 100),
    "shifting_variables": Shape(
        lambda n: wgsl(
            f"let k = b[0]; {each('var v# = 0u;', n + 1)} {_LOOP}"
            f"{each('v# = v$;', n)} v{n} = i; }} b[0] = v0;"
        ),
        100,
    ),
    # Memory
    "struct_copies": Shape(members("if b[#] == 1u { s = t; t.m# = b[$]; }"), 60),
    "struct_copies_read": Shape(
        members("if b[#] == 1u { s = t; t.m# = b[$]; }", "b[#] = s.m#;"), 60
    ),
    "struct_stores": Shape(members("s.m# = b[#]; g[b[$]] = s;"), 60),
    "struct_members": Shape(members("s.m# = t.m# + b[#];"), 100),
    "array_copies": Shape(array("a[#] = b[#]; if k == #u { c = a; }"), 60),
    "array_elements": Shape(array("a[#] = b[#];", after="c[#] = a[#] + a[k];"), 100),
    "indexed_stores": Shape(array("a[k + #u] = b[#]; c[b[$]] = a[k];"), 100),
    "filling_loops": Shape(
        array("for (var i = 0u; i < k; i++) { a[i] = b[i + #u]; } c[#] = a[k / 2u];"), 50
    ),
    "barriers": Shape(array("a[#] = b[#]; workgroupBarrier(); c[#] = a[k];", "workgroup"), 100),
    "stores_under_ifs": Shape(
        array("a[#] = k;", "private", "if b[#] == k { a[#] = 1u; } b[$] = a[#];"), 100
    ),
    "privates": Shape(
        globals_of("var<private> p#: u32 = #u;", "if x > #u { p# = x; } x += p#;"), 100
    ),
    "shared_variables": Shape(
        globals_of("var<workgroup> w#: u32;", "w# = x; workgroupBarrier(); x += w#;"), 100
    ),
    "buffers": Shape(
        globals_of("@group(1) @binding(#) var<storage, read_write> g#: u32;", "x += g#; g# = x;"),
        100,
        "O",
        _SPV,
    ),
    "table": Shape(
        lambda n: wgsl(f"var t = array({each('#u', n, ',')}); {each('b[#] = t[b[$]];', n)}"), 100
    ),
    "local_arrays": Shape(straight("{ var t: array<u32, 4>; t[x] = b[#]; x = t[y]; }"), 100),
    "local_structs": Shape(
        straight(
            "{ var t: S; t.a[x] = b[#]; t.n = y; x = t.a[y] + t.n; }",
            top="struct S { n: u32, a: array<u32, 4> }",
        ),
        100,
    ),
    "copy_chain": Shape(
        lambda n: wgsl(
            f"var a0: array<u32, 40>; a0[b[0]] = 1u;"
            f"{each('var a$ = a#; a$[b[$]] = #u;', n)} b[0] = a{n}[b[1]];"
        ),
        100,
    ),
    "pointer_arguments": Shape(
        straight(
            "f(&x, &y, #u);",
            top="fn f(p: ptr<function, u32>, q: ptr<function, u32>, i: u32) {"
            "if b[i] > *q { return; } *p += *q; *q = b[i]; }",
        ),
        100,
    ),
    "dead_stores": Shape(straight("b[k + #u] = x; if b[y] > #u { b[k + #u] = y; }"), 100),
    # Declarations
    "constants": Shape(
        lambda n: wgsl(f"b[0] = c{n};", "const c0 = 1u;" + each("const c$ = c# ^ 3;", n)), 1000
    ),
    "struct_types": Shape(
        globals_of(
            "struct S# { a: u32, v: vec2u }", "{ var s = S#(x, vec2u(b[#])); x = s.a * s.v.y; }"
        ),
        100,
    ),
    "shadowed_names": Shape(straight("{ let t = b[#]; let u = t * t; x += u * u; }"), 100),
    "overridden_sizes": Shape(
        globals_of("override o# = 2u; var<workgroup> w#: array<u32, o#>;", "w#[x] = x; x = w#[1];"),
        100,
    ),
    "functions_with_globals": Shape(
        lambda n: wgsl(
            f"f{n}();",
            "fn f0() {}"
            + each("var<private> p#: u32; fn f$() { p# += b[#]; f#(); b[#] = p#; }", n),
        ),
        100,
    ),
    "call_tree": Shape(chain("return f#(f#(x)) + b[#];"), 100),
    "kept_call_chain": Shape(chain("if x == b[#] { return 1u; } return f#(x + 1u);"), 100, ""),
    "entry_points_with_one_chain": Shape(entry_points_on_a_chain("b[0] = 1u;", _COMPUTE), 60),
    "entry_points_with_a_kept_chain": Shape(
        entry_points_on_a_chain("b[0] = 1u;", _COMPUTE), 100, ""
    ),
    "entry_points_that_discard": Shape(
        entry_points_on_a_chain("if b[0] == 1u { discard; }", "@fragment fn e#() { f$(); }"),
        100,
        "",
    ),
    "entry_points_with_inputs": Shape(
        lambda n: wgsl(
            "",
            each(
                "@compute @workgroup_size(64) fn e#(@builtin(local_invocation_index) i: u32) {"
                "if i < 99u { b[i] = #u; } }",
                n,
            ),
        ),
        150,
    ),
    "textures": Shape(
        globals_of(
            "@group(1) @binding(#) var t#: texture_2d<u32>;", "x += textureLoad(t#, vec2u(x), 0).x;"
        ),
        100,
        "O",
        _SPV,
    ),
    # Arithmetic
    "sums": Shape(straight("x = x + b[#] + #u; y = (y & x) >> 1u;"), 100),
    "one_expression": Shape(straight("b[#] +", "x =", "1u;"), 100),
    "float_sums": Shape(
        straight("f = f * 1.5 + bitcast<f32>(b[#]) * 2.0;", _FLOATS, _BITS), 100, "Ofast"
    ),
    "float_scales": Shape(
        straight("f = f * 1.01 * bitcast<f32>(b[#]);", _FLOATS, _BITS), 100, "Ofast"
    ),
    "matrix_chain": Shape(
        straight("m = m * n;", _FLOATS + "let n = m;", "v = m * v;" + _BITS), 100, "Ofast"
    ),
    "lanes": Shape(straight("v[# % 4] = v[$ % 4] + bitcast<f32>(b[#]);", _FLOATS, _BITS), 100),
    "overrides": Shape(
        lambda n: wgsl(f"b[0] = o{n};", "override o0 = 1u;" + each("override o$ = o# ^ 3;", n)), 100
    ),
}
