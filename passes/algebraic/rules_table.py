"""Each rule is (pattern, replacement), in the form that docs/rewrite.md describes."""

from __future__ import annotations

from typing import TypeAlias

Expression: TypeAlias = "str | int | float | tuple[Expression, ...]"
Rule: TypeAlias = tuple[tuple[Expression, ...], Expression]

_INTEGER: list[Rule] = [
    (("iadd", "a", 0), "a"),
    (("isub", "a", 0), "a"),
    (("isub", "a", "a"), 0),
    (("isub", 0, "a"), ("ineg", "a")),
    (("imul", "a", 0), 0),
    (("imul", "a", 1), "a"),
    (("imul", "a", -1), ("ineg", "a")),
    (("udiv", "a", 1), "a"),
    (("idiv", "a", 1), "a"),
    (("umod", "a", 1), 0),
    (("imod", "a", 1), 0),
    (("irem", "a", 1), 0),
    (("ineg", ("ineg", "a")), "a"),
    (("ineg", ("isub", "a", "b")), ("isub", "b", "a")),
    (("iadd", "a", ("ineg", "b")), ("isub", "a", "b")),
    (("isub", "a", ("ineg", "b")), ("iadd", "a", "b")),
    (("iadd", ("isub", "a", "b"), "b"), "a"),
    (("isub", ("iadd", "a", "b"), "b"), "a"),
    (("isub", "a", ("isub", "a", "b")), "b"),
    (("iadd", ("isub", "a", "#b"), "#c"), ("iadd", "a", ("isub", "c", "b"))),
    (("iadd", ("isub", "#b", "a"), "#c"), ("isub", ("iadd", "b", "c"), "a")),
    (("isub", ("iadd", "a", "#b"), "#c"), ("iadd", "a", ("isub", "b", "c"))),
    (("isub", ("isub", "a", "#b"), "#c"), ("isub", "a", ("iadd", "b", "c"))),
    (("isub", "#c", ("iadd", "a", "#b")), ("isub", ("isub", "c", "b"), "a")),
    (("imul", ("ineg", "a"), "#b"), ("imul", "a", ("ineg", "b"))),
    *(
        ((op, (op, "a", "#b"), "#c"), (op, "a", (op, "b", "c")))
        for op in ("iadd", "imul", "iand", "ior", "ixor")
    ),
    *(((op, "a", "a"), "a") for op in ("imin", "imax", "umin", "umax")),
]

_BITS: list[Rule] = [
    (("iand", "a", 0), 0),
    (("iand", "a", -1), "a"),
    (("iand", "a", "a"), "a"),
    (("iand", "a", ("inot", "a")), 0),
    (("ior", "a", 0), "a"),
    (("ior", "a", -1), -1),
    (("ior", "a", "a"), "a"),
    (("ior", "a", ("inot", "a")), -1),
    (("ixor", "a", 0), "a"),
    (("ixor", "a", "a"), 0),
    (("ixor", ("ixor", "a", "b"), "b"), "a"),
    (("inot", ("inot", "a")), "a"),
    *(((op, "a", 0), "a") for op in ("ishl", "ishr", "ushr")),
    *(((op, 0, "a"), 0) for op in ("ishl", "ishr", "ushr")),
]

_OPPOSITES = [
    ("ieq", "ine"),
    ("ilt", "ige"),
    ("ult", "uge"),
    ("feq", "fneu"),
]

# Beside a comparison that stays, its opposite would be a second one, and drivers keep both.
SINGLE_USE_RULES: list[Rule] = [
    rule
    for pair in _OPPOSITES
    for one, other in (pair, pair[::-1])
    for rule in (
        (("inot", (one, "a", "b")), (other, "a", "b")),
        (("bcsel", (one, "a", "b"), "c", -1), ("ior", (other, "a", "b"), "c")),
        (("bcsel", (one, "a", "b"), 0, "c"), ("iand", (other, "a", "b"), "c")),
    )
]

_TESTS: list[Rule] = [
    *(((op, "a", "a"), -1) for op in ("ieq", "ige", "uge")),
    *(((op, "a", "a"), 0) for op in ("ine", "ilt", "ult")),
    (("ult", "a", 0), 0),
    (("uge", "a", 0), -1),
    (("bcsel", -1, "a", "b"), "a"),
    (("bcsel", 0, "a", "b"), "b"),
    (("bcsel", "c", "a", "a"), "a"),
    (("bcsel", ("inot", "c"), "a", "b"), ("bcsel", "c", "b", "a")),
    (("bcsel", "c", ("bcsel", "c", "a", "b"), "d"), ("bcsel", "c", "a", "d")),
    (("bcsel", "c", "a", ("bcsel", "c", "b", "d")), ("bcsel", "c", "a", "d")),
    # C turns a bool into an integer and back.
    (("ine", ("bcsel", "c", 1, 0), 0), "c"),
    (("ieq", ("bcsel", "c", 1, 0), 0), ("inot", "c")),
    (("ine", ("b2i32", "c"), 0), "c"),
    # These apply only where the replacement has the size of the result: to bools.
    (("bcsel", "c", -1, 0), "c"),
    (("bcsel", "c", 0, -1), ("inot", "c")),
    (("bcsel", "c", "a", "c"), ("iand", "c", "a")),
    (("bcsel", "c", "c", "a"), ("ior", "c", "a")),
    (("bcsel", "c", "a", 0), ("iand", "c", "a")),
    (("bcsel", "c", -1, "a"), ("ior", "c", "a")),
    (("ine", "a", 0), "a"),
    (("ieq", "a", -1), "a"),
]

# Narrowing undoes widening; again only where the sizes agree.
_CONVERSIONS: list[Rule] = [
    *(((f"{kind}2{kind}{size}", "a"), "a") for kind in "iuf" for size in (16, 32, 64)),
    *(
        ((f"{outer}2{outer}{narrow}", (f"{inner}2{inner}{wide}", "a")), "a")
        for narrow, wide in ((8, 16), (8, 32), (16, 32), (8, 64), (16, 64), (32, 64))
        for outer in "iu"
        for inner in "iu"
    ),
    (("f2f16", ("f2f32", "a")), "a"),
    (("f2f32", ("f2f64", "a")), "a"),
]

_FLOAT: list[Rule] = [
    (("fmul", "a", 1.0), "a"),
    (("fmul", "a", -1.0), ("fneg", "a")),
    (("fdiv", "a", 1.0), "a"),
    (("fadd", "a", -0.0), "a"),
    (("fsub", "a", 0.0), "a"),
    (("fneg", ("fneg", "a")), "a"),
    (("fabs", ("fneg", "a")), ("fabs", "a")),
    (("fabs", ("fabs", "a")), ("fabs", "a")),
    (("fadd", "a", ("fneg", "b")), ("fsub", "a", "b")),
    (("fsub", "a", ("fneg", "b")), ("fadd", "a", "b")),
    (("fmul", ("fneg", "a"), ("fneg", "b")), ("fmul", "a", "b")),
    (("fmul", ("fneg", "a"), "#b"), ("fmul", "a", ("fneg", "b"))),
    (("fdiv", ("fneg", "a"), "#b"), ("fdiv", "a", ("fneg", "b"))),
    (("fdiv", "#b", ("fneg", "a")), ("fdiv", ("fneg", "b"), "a")),
    *(((op, "a", "a"), "a") for op in ("fmin", "fmax")),
]

EXACT_RULES: list[Rule] = [*_INTEGER, *_BITS, *_TESTS, *SINGLE_USE_RULES, *_CONVERSIONS, *_FLOAT]

INEXACT_RULES: list[Rule] = [
    (("fadd", "a", 0.0), "a"),
    (("fmul", "a", 0.0), 0.0),
    (("fsub", "a", "a"), 0.0),
    (("fsub", 0.0, "a"), ("fneg", "a")),
    (("fneg", ("fsub", "a", "b")), ("fsub", "b", "a")),
    (("flrp", "a", "b", 0.0), "a"),
    (("flrp", "a", "b", 1.0), "b"),
    (("fadd", ("fadd", "a", "#b"), "#c"), ("fadd", "a", ("fadd", "b", "c"))),
    (("fmul", ("fmul", "a", "#b"), "#c"), ("fmul", "a", ("fmul", "b", "c"))),
    (("fadd", ("fmul", "a", "b"), "c"), ("ffma", "a", "b", "c")),
]
