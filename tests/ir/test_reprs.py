import nirpy
from nirpy.ir import types

PROGRAM = """
struct Pair { uint first; vec2 second }
decl_value $size: uint = spec_constant (4) #[SpecId(0)]
decl_var ssbo Pair "</pre><b>" (desc_set=0, binding=3)
impl main {
    %pair = deref_var &"</pre><b>"
    %second = deref_struct &%pair->second
    %x = @load_deref (%second)
    32x2 %k = load_const (0.1, -2.0)
    %y = fadd %x.yx, %k
    @store_deref (%second, %y)
}"""


def test_reprs():
    shader = nirpy.loads(PROGRAM)
    (main,) = shader.functions
    things = [shader, main, *shader.variables, *shader.declarations, *main.instructions()[1:]]
    assert [repr(thing) for thing in things] == [
        "<Shader compute main: 1 variable, 6 instructions>",
        "<Function main()>",
        "<Variable ssbo Pair </pre><b> set=0 binding=3>",
        "<Declaration uint $size = spec_constant>",
        "<Deref floatx2* %second = deref_struct %pair->second>",
        "<Intrinsic floatx2 %x = @load_deref %second>",
        "<Alu floatx2 %y = fadd %x.yx, (0.1, -2.0)>",
        "<Intrinsic @store_deref %second, %y>",
        "<Exit return>",
    ]
    assert repr(shader.integer(-1, types.I32)) == "<Const int -1>"


def test_a_notebook_shows_the_text_escaped():
    shader = nirpy.loads(PROGRAM)
    page = shader._repr_html_()
    assert str(shader) == nirpy.dumps(shader)
    assert "fadd" in page and "&lt;/pre&gt;&lt;b&gt;" in page and page.count("<") == 2


def test_a_type_says_what_it_holds():
    given = [types.F16, types.resized(types.F32, 3), types.I8, types.B1, types.array(types.F32, 2)]
    assert [type.is_float for type in given] == [True, True, False, False, False]
    assert [type.is_integer for type in given] == [False, False, True, False, False]
    assert [type.is_bool for type in given] == [False, False, False, True, False]
