import pytest

import nirpy
from nirpy.analysis import RoundingFreedom

OUTPUTS = """
    shader: MESA_SHADER_VERTEX
    struct Vertex { float place #[Invariant]; float size }
    decl_var shader_out Vertex vertex
    decl_var shader_in float given (location=0)
    decl_var float kept
"""
START = """
    %given = deref_var &given
    %x = @load_deref (%given)
    %vertex = deref_var &vertex
    %place = deref_struct &%vertex->place
    %size = deref_struct &%vertex->size
    %kept = deref_var &kept
    %asked = fmul %x, %x
"""


def obstacle(text):
    shader = nirpy.loads(text)
    asked = next(instr for instr in shader.instructions() if instr.name == "asked")
    return RoundingFreedom(shader).obstacle(asked)


@pytest.mark.parametrize(
    "body",
    [
        "%y = fneg %asked\n@store_deref (%place, %y)",
        "Vertex %both = construct %asked, %x\n@store_deref (%vertex, %both)",
        "@store_deref (%kept, %asked)\n%y = @load_deref (%kept)\n@store_deref (%place, %y)",
        "@store_deref (%kept, %asked)\n@copy_deref (%place, %kept)",
        "%low = flt %asked, %x\nif %low {\n}\n%y = phi %x, 1.0\n@store_deref (%place, %y)",
        "%low = flt %asked, %x\nif %low {\n@store_deref (%place, %x)\n}",
        "%low = flt %asked, %x\nif %low {\nreturn\n}\n@store_deref (%place, %x)",
        "%low = flt %asked, %x\nloop {\n@store_deref (%place, %x)\nif %low {\nbreak\n}\n}",
        "@store_deref (%place, %x)\ncall other %asked\n}\nimpl other (float y) {",
    ],
    ids="value whole memory copy phi if return loop call".split(),
)
def test_what_feeds_an_invariant_output(body):
    assert "an invariant output" in obstacle(f"{OUTPUTS}impl main {{{START}{body}\n}}")


@pytest.mark.parametrize(
    "body",
    [
        "@store_deref (%place, %x)\n@store_deref (%size, %asked)",
        "%y = fmax! %asked, %x\n@store_deref (%size, %y)",
        "%exact = fmul! %x, %x\n%y = fadd %exact, %asked\n@store_deref (%size, %y)",
    ],
    ids=["another member", "a maximum that knows NaN", "beside a precise value"],
)
def test_what_is_free(body):
    assert obstacle(f"{OUTPUTS}impl main {{{START}{body}\n}}") == ""


@pytest.mark.parametrize(
    ("stage", "mode", "mark", "is_free"),
    [
        ("compute", "RoundingModeRTE(16)", "", True),
        ("compute", "SignedZeroInfNanPreserve(32)", "", False),
        ("compute", "DenormPreserve(32)", "", False),
        ("compute", "FPFastMathDefault(type<float>, const<uint> 15)", "", False),
        ("compute", "FPFastMathDefault(type<float>, const<uint> 458767)", "", True),
        (
            "compute",
            "FPFastMathDefault(type<float>, const<uint> 0)",
            "FPFastMathMode(458767)",
            True,
        ),
        ("compute", "", "FPFastMathMode(65536)", False),
        ("kernel", "", "", False),
        ("kernel", "", "FPFastMathMode(16)", True),
    ],
)
def test_modes(stage, mode, mark, is_free):
    mode, mark = (f"#[{text}]" if text else "" for text in (mode, mark))
    text = f"""
        decl_entry main (stage={stage}, function=main) {mode}
        impl main (float x) {{
            %asked = fmul %x, %x {mark}
        }}
    """
    assert (obstacle(text) == "") == is_free


def test_library():
    text = "impl f (float x) -> float {\n%asked = fmul %x, %x\nreturn %asked\n}"
    assert "library" in obstacle(text)
