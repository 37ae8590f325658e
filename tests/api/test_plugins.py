import os
import pickle

import pytest

import nirpy
from nirpy.ir import PURE

PACKAGE = """
import nirpy
from nirpy.ir import PURE, Intrinsic

TWICE = nirpy.IntrinsicOp("twice", "v", PURE, evaluate=lambda x: [lane * 2 % 2**32 for lane in x])


def lower(function, context):
    found = [i for i in function.instructions() if isinstance(i, Intrinsic) and i.op is TWICE]
    progress = False
    for instr in found:
        if context.rewrite("lower twice", instr):
            builder = nirpy.ir.Builder(function)
            builder.move_before(instr)
            op = "imul" if context.options["wrong"] else "iadd"
            instr.replace_with(builder.op(op, instr.srcs[0], instr.srcs[0]))
            progress = True
    return progress


LOWER = nirpy.function_pass("lower_twice", "Turn twice into iadd", lower, {"wrong": False})
NAMES = nirpy.OutputFormat("names", ".names", lambda shader, options: shader.variables[0].name)


def read_cell(source):
    if source.data[4:] == b"?":
        raise nirpy.InputError("byte 4 is no name")
    return nirpy.loads(f"decl_var ssbo uint {source.data[4:].decode()}\\nimpl main {{\\n}}")


CELL = nirpy.InputFormat("cell", ".cell", lambda source: source.data[:4] == b"\\xffCEL", read_cell)
"""
ENTRY_POINTS = """
[nirpy.passes]
lower_twice = doubling:LOWER
not_a_pass = doubling:NAMES
broken = doubling:ABSENT
[nirpy.intrinsics]
twice = doubling:TWICE
[nirpy.formats]
names = doubling:NAMES
[nirpy.readers]
cell = doubling:CELL
"""
PROGRAM = """decl_var ssbo uint cell
impl main {
    %p = deref_var &cell
    %x = @load_deref (%p)
    32 %unused = @twice (%x)
    32 %y = @twice (%x)
    @store_deref (%p, %y)
}"""


@pytest.fixture(params=["entry points", "file"])
def opt(request, cli, tmp_path):
    site = tmp_path / "site"
    (site / "doubling-1.dist-info").mkdir(parents=True)
    (site / "doubling.py").write_text(PACKAGE)
    (site / "doubling-1.dist-info" / "METADATA").write_text("Name: doubling\nVersion: 1\n")
    (site / "doubling-1.dist-info" / "entry_points.txt").write_text(ENTRY_POINTS)
    (tmp_path / "in.nir").write_text(PROGRAM)
    if request.param == "file":
        own = ["--plugin", site / "doubling.py"]
        return lambda *words, **more: cli("opt", "in.nir", *own, *words, **more)
    env = {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.getenv("PYTHONPATH")]))}
    return lambda *words, **more: cli("opt", "in.nir", *words, env=env, **more)


def test_a_plugged_in_pass_is_verified_against_the_intrinsics_meaning(opt):
    lowered = opt("-p", "dce,lower_twice", "--verify")
    assert lowered.stdout.count("iadd") == 1 and lowered.stderr.startswith("nirpy: note: verified")
    wrong = opt("-p", "lower_twice(wrong)", "--verify", "--reproducer", "r.nir", status=3)
    assert "the first wrong rewrite is number 2, by lower_twice" in wrong.stderr


def test_a_plugged_in_format_is_chosen_by_name_or_suffix(opt, tmp_path):
    assert opt("--emit", "names").stdout == "cell"
    opt("-o", "out.names")
    assert (tmp_path / "out.names").read_text() == "cell"


def test_a_plugged_in_reader_gets_its_files(opt, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "good.cell").write_bytes(b"\xffCELtotal")
    (tmp_path / "more" / "bad.cell").write_bytes(b"\xffCEL?")
    (tmp_path / "more" / "other.cell").write_bytes(b"\xffother")
    shown = opt("more", "-p", "", "-o", "out", status=1).stderr
    assert "uint total" in (tmp_path / "out" / "good.nir").read_text()
    assert "bad.cell: byte 4 is no name" in shown and "other.cell: the input is not SPIR-V" in shown


@pytest.mark.parametrize("opt", ["entry points"], indirect=True)
def test_a_bad_entry_point_is_named(opt):
    assert "(doubling:NAMES) is not a nirpy.Pass" in opt("-p", "not_a_pass", status=2).stderr
    assert "(doubling:ABSENT) failed to load" in opt("-p", "broken", status=2).stderr


def test_an_intrinsic_has_the_worst_effects_until_it_gets_a_row():
    unknown = nirpy.loads(PROGRAM)
    known = nirpy.loads(PROGRAM, intrinsics=[nirpy.IntrinsicOp("twice", "v", PURE, evaluate=list)])
    restored = pickle.loads(pickle.dumps(known))
    assert restored.functions[0].instructions()[2].op.evaluate is list
    for shader, left in ((unknown, 2), (known, 1), (restored, 1)):
        nirpy.optimize(shader)
        assert nirpy.dumps(shader).count("= @twice") == left


def idle(name):
    return nirpy.function_pass(name, "", lambda function, context: False)


@pytest.mark.parametrize("make", [nirpy.function_pass, nirpy.shader_pass])
@pytest.mark.parametrize(("returned", "changed"), [(None, False), (0, False), (3, True)])
def test_a_pass_may_report_its_progress_by_any_truth_value(make, returned, changed):
    own = make("own", "", lambda subject, context: returned)
    assert nirpy.optimize(nirpy.loads(PROGRAM), own).changed is changed


@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ([idle("a"), idle("a")], "two passes are called a"),
        (idle("my pass"), "'my pass' cannot be written in a pipeline"),
        (idle("repeat"), "'repeat' cannot be written in a pipeline"),
        (lambda function, context: False, "is not a pass: make one with function_pass"),
    ],
)
def test_a_pass_that_cannot_be_named_is_refused(pipeline, message):
    with pytest.raises(nirpy.UsageError, match=message):
        nirpy.optimize(nirpy.loads(PROGRAM), pipeline)


def test_a_file_may_wrap_a_built_in_pass(cli, tmp_path):
    (tmp_path / "wrap.py").write_text(
        "import nirpy\n"
        "OWN = nirpy.function_pass('dce', '', lambda function, context: context.note('mine'))\n"
        "ORIGINAL = nirpy.find_pass('dce')\n"
    )
    assert "note: <stdin>: mine" in cli("opt", "-", "--plugin", "wrap.py", stdin=PROGRAM).stderr
