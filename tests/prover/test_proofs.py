"""Pairs of small programs: those that must be proved, and near misses that must not be."""

import sys

import pytest

import nirpy
from nirpy.prover import prove

from .programs import BARRIER, loop, parsed

SUM = "%sum = phi 0, %more"
IN_MEMORY = "store p[0], 0;" + loop(
    "%old = load p[0]; %e = load a[%i]; %more = iadd %old, %e; store p[0], %more"
)
IN_MEMORY += "%sum = load p[0]; store b[0], %sum"
ACCUMULATE = "%o = load {0}[0]; %e = load a[%i]; %more = iadd %o, %e; store {0}[0], %more"
PROMOTED = loop("%e = load a[%i]; %more = iadd %sum, %e", "%sum = phi %first, %more")
GUARDED_LOAD = "%c = ult 0, %x; if %c {; %g = load a[%y]; }; %e = phi %g, 0;"

PROVED = {
    "arithmetic that only the solver sees through": (
        "%o = ior %x, %y; %n = iand %x, %y; %z = iadd %o, %n; store a[0], %z",
        "%z = iadd %x, %y; store a[0], %z",
    ),
    "a branch becomes a select": (
        "%c = ult %x, 5; if %c {; store p[1], %x; } else {; store p[1], %y; };"
        "%z = load p[1]; store a[0], %z",
        "%c = uge %x, 5; %z = bcsel %c, %y, %x; store a[0], %z",
    ),
    "a dead store goes": (
        "store a[%x], 1; store b[0], 2; store a[%x], 3",
        "store b[0], 2; store a[%x], 3",
    ),
    "forwarding past a restrict buffer": (
        "store a[0], 1; store r[0], 2; %z = load a[0]; store r[1], %z",
        "store a[0], 1; store r[0], 2; store r[1], 1",
    ),
    "an undefined value is defined": ("%z = load p[0]; store a[0], %z", "store a[0], 7"),
    "a local becomes a phi": (
        IN_MEMORY,
        loop("%e = load a[%i]; %more = iadd %e, %sum", SUM) + "store b[0], %sum",
    ),
    "a location stays in a register": (
        "%first = load r[0];" + loop(ACCUMULATE.format("r")),
        f"%c = ult 0, %x; if %c {{; %first = load r[0]; {PROMOTED} store r[0], %sum; }}",
    ),
    "arithmetic is hoisted": (
        loop("%z = imul %y, %y; store a[%i], %z"),
        "%z = imul %y, %y;" + loop("store a[%i], %z"),
    ),
    "a load is hoisted, under the loop's own test": (
        loop("%e = load a[%y]; store r[%i], %e"),
        GUARDED_LOAD + loop("store r[%i], %e"),
    ),
    "a loop is unrolled": (
        loop("store a[%i], %i", limit=3),
        "store a[2], 2; store a[0], 0; store a[1], 1",
    ),
    "a loop is a copy": (
        loop("%e = load u[%i]; store q[%i], %e", limit=4) + "%z = load q[%x]; store a[0], %z",
        "%z = load u[%x]; store a[0], %z",
    ),
    "a dead loop goes": (loop("store p[0], %i") + "store a[0], 1", "store a[0], 1"),
    "a clamp is idle by the loop's test": (
        loop("%j = umin %i, 4999; store a[%j], %y", limit=5000),
        loop("store a[%i], %y", limit=5000),
    ),
    "a mask is idle by the loop's step": (
        loop("%j = iand %i, 0xfffffffc; store a[%j], %y", step=4),
        loop("store a[%i], %y", step=4),
    ),
    "a local array shrinks": (
        "%j = iand %x, 3; %k = iand %y, 3; store p[%j], 5; %z = load p[%k]; store a[0], %z",
        "%j = iand %x, 3; %k = iand %y, 3; store q[%j], 5; %z = load q[%k]; store a[0], %z",
    ),
    "workgroup memory that nobody reads goes": (f"store s[0], 1; {BARRIER}", BARRIER),
}

DIFFERENT = {
    "one value in four billion": (
        "store a[0], %y",
        "%m = imul %x, 77; %c = ieq %m, 0x9e3779b1; %z = bcsel %c, 0, %y; store a[0], %z",
    ),
    "one specialization value": (
        "store a[0], 1; %z = iadd $n, 1; store a[1], %z",
        "%c = ieq $n, 123456; %k = bcsel %c, 2, 1; store a[0], %k; %z = iadd $n, 1; store a[1], %z",
    ),
    "one rare value in a loop": (
        loop("store a[%i], %y"),
        loop("%c = ieq %y, 0x12345; %z = bcsel %c, %i, %y; store a[%i], %z"),
    ),
    "a default is taken for the value": ("%z = iadd $n, 1; store a[0], %z", "store a[0], 5"),
    "forwarding past another binding": (
        "store a[0], 1; store b[0], 2; %z = load a[0]; store r[1], %z",
        "store a[0], 1; store b[0], 2; store r[1], 1",
    ),
    "a value becomes undefined": ("store a[0], 7", "%z = load p[0]; store a[0], %z"),
    "undefined values do not cancel": (
        "store a[0], 0",
        "%z = load p[0]; %w = load p[1]; %d = isub %z, %w; store a[0], %d",
    ),
    "defined bits beside undefined ones": (
        "%z = load p[0]; %h = iand %z, 0xff00; %w = ior %h, 1; store a[0], %w",
        "store a[0], 2",
    ),
    "a volatile load goes": ("%z = load v[0]; store a[0], 1", "store a[0], 1"),
    "a barrier goes": (f"store a[0], 1; {BARRIER}", "store a[0], 1"),
    "forwarding across a barrier, from a variable that then goes": (
        f"store s[0], %x; {BARRIER}; %z = load s[0]; store a[0], %z",
        f"{BARRIER}; store a[0], %x",
    ),
    "a loop takes another step": (loop("store a[%i], 9"), loop("store a[%i], 9", step=2)),
}

BALLOT = "%c = ult %x, 5; %t = ult %y, 5;"
# No run of the interpreter need show these.
UNPROVED = {
    "a load is hoisted out of a loop that may not run": (
        loop("%e = load a[%y]; store r[%i], %e"),
        "%e = load a[%y];" + loop("store r[%i], %e"),
    ),
    "a division is speculated": (
        "%c = ine %y, 0; if %c {; %d = udiv %x, %y; store a[0], %d; }",
        "%c = ine %y, 0; %d = udiv %x, %y; if %c {; store a[0], %d; }",
    ),
    "a clamp goes that is needed": (
        "%j = umin %x, 3; %z = load u[%j]; %w = imul %z, 0; store a[0], %w",
        "%z = load u[%x]; %w = imul %z, 0; store a[0], %w",
    ),
    "a local array shrinks too far": (
        "%j = iand %x, 7; store p[%j], 5; %z = load p[%j]; store a[0], %z",
        "%j = iand %x, 7; store q[%j], 5; %z = load q[%j]; store a[0], %z",
    ),
    "a loop is skipped where it would take one trip": (
        loop("store a[%i], %y"),
        "%c = ult 1, %x; if %c {;" + loop("store a[%i], %y") + "}",
    ),
    "an index wraps round": ("store a[%x], 1", "%j = iadd %x, 0x40000000; store a[%j], 1"),
    "a read sinks past a barrier": (
        f"%z = load a[%x]; {BARRIER}; store r[0], %z",
        f"{BARRIER}; %z = load a[%x]; store r[0], %z",
    ),
    "a vote sinks into a branch": (
        BALLOT + "1 %z = @vote_any (%t); if %c {; %w = b2i32 %z; store a[0], %w; }",
        BALLOT + "if %c {; 1 %z = @vote_any (%t); %w = b2i32 %z; store a[0], %w; }",
    ),
    "an operand is equal only in this invocation": (
        "32 %z = @read_first_invocation (%x); %c = ieq %x, %y; if %c {; store a[0], %z; }",
        "32 %z = @read_first_invocation (%y); %c = ieq %x, %y; if %c {; store a[0], %z; }",
    ),
    "a collective operation leaves its loop": (
        loop("32 %z = @read_first_invocation (%y); store a[%i], %z"),
        "32 %z = @read_first_invocation (%y);" + loop("store a[%i], %z"),
    ),
    "a promise not to wrap is added": (
        "%z = iadd %x, %y; store a[0], %z",
        "%z = iadd.nsw %x, %y; store a[0], %z",
    ),
    "precise is dropped": ("%z = fmul! %x, %y; store a[0], %z", "%z = fmul %x, %y; store a[0], %z"),
    "a loop may not end": ("store a[0], 1", loop("", step=2) + "store a[0], 1"),
    "a branch on an undefined value": (
        "store a[0], 1",
        "%z = load p[0]; %c = ult %z, 3; if %c {; store a[0], 1; } else {; store a[0], 1; }",
    ),
    "what holds after a loop does not hold in it": (
        loop("store a[0], %i; %z = load v[0]", limit=100) + "%j = isub %i, 100; store q[%j], 1",
        loop("store a[0], 100; %z = load v[0]", limit=100) + "%j = isub %i, 100; store q[%j], 1",
    ),
    "a register holds a location that the loop reads under another name": (
        "%first = load b[0];" + loop(ACCUMULATE.format("b")),
        f"%c = ult 0, %x; if %c {{; %first = load b[0]; {PROMOTED} store b[0], %sum; }}",
    ),
}


@pytest.mark.parametrize("name", PROVED)
def test_is_proved(name):
    proof = prove(*map(parsed, PROVED[name]))
    assert proof.verdict == "proved", proof.describe()


@pytest.mark.parametrize("name", DIFFERENT)
def test_is_different(name):
    proof = prove(*map(parsed, DIFFERENT[name]))
    assert proof.verdict == "different", proof.describe()
    assert proof.counterexample in proof.describe()


@pytest.mark.parametrize("name", UNPROVED)
def test_is_not_proved(name):
    original, wrong = map(parsed, UNPROVED[name])
    assert prove(original, wrong, trips=0).verdict in ("unknown", "different")
    assert prove(original, nirpy.clone(original)).verdict == "proved"


def test_the_counterexample_is_one_that_generated_inputs_miss():
    pair = [parsed(body) for body in DIFFERENT["one value in four billion"]]
    assert nirpy.compare(*pair, rounds=24).verdict == "same"
    assert f"{0x9E3779B1 * pow(77, -1, 2**32) % 2**32:#x}" in prove(*pair).counterexample


def test_a_difference_in_a_late_trip_is_only_bounded():
    late = loop("%c = ieq %i, 70000; %z = bcsel %c, 0, %y; store a[%i], %z")
    proof = prove(parsed(loop("store a[%i], %y")), parsed(late), trips=3)
    assert (proof.verdict, proof.trips) == ("bounded", 3)
    assert "more than 3 trips" in proof.describe()


def test_a_bound_that_no_input_keeps_proves_nothing():
    limit = "%k = ior %x, 0x10000;"
    late = "%c = ieq %i, 60000; %z = bcsel %c, 0, %y; store a[0], %z; %w = load v[0]"
    original = parsed(limit + loop("store a[0], %y; %w = load v[0]", limit="%k"))
    assert prove(original, parsed(limit + loop(late, limit="%k"))).verdict == "unknown"


def test_assume_restrict_keeps_bindings_apart():
    pair = map(parsed, DIFFERENT["forwarding past another binding"])
    assert prove(*pair, assume_restrict=True).verdict == "proved"


def test_unknown_names_the_construct():
    text = """
    impl main (ptr<global uint, address=64> p, uint size) {
        %to = deref_cast (uint *)%p
        @memcpy_deref (%to, %to, %size)
    }
    """
    proof = prove(nirpy.loads(text), nirpy.loads(text))
    assert (proof.verdict, proof.reason) == ("unknown", "the size of a memcpy is not a constant")


def test_limits_give_unknown():
    long = parsed(loop("store a[%i], %i", limit=1000))
    assert "time limit" in prove(long, long, seconds=0).reason
    assert "memory limit" in prove(long, long, megabytes=0).reason


def test_the_time_limit_stops_the_solver():
    product = "%p = u2u64 %x; %q = u2u64 %y; %m = imul %p, %q; %c = ieq %m, 0x7fffffffffffffe7;"
    original, hard = parsed("store a[0], 0"), parsed(product + "%z = b2i32 %c; store a[0], %z")
    proof = prove(original, hard, seconds=0.5)
    assert proof.verdict == "unknown" and "time" in proof.reason


def test_the_recursion_limit_is_put_back():
    before = sys.getrecursionlimit()
    prove(*map(parsed, PROVED["a loop is unrolled"]))
    assert sys.getrecursionlimit() == before


def test_without_z3_it_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    with pytest.raises(nirpy.UsageError, match=r"pip install 'nirpy-compiler\[prove\]'"):
        prove(parsed(""), parsed(""))


@pytest.mark.parametrize(("size", "verdict"), [(8, "proved"), (9, "different")])
def test_a_mask_is_idle_within_the_workgroup(size, verdict):
    source = """
        @group(0) @binding(0) var<storage, read_write> out: u32;
        @compute @workgroup_size(%d) fn main(@builtin(local_invocation_index) at: u32) { out = %s; }
    """
    pair = [nirpy.loads(source % (size, value)) for value in ("at & 7u", "at")]
    assert prove(*pair).verdict == verdict
