"""An input's format is told from its code, and a wrong one is named."""

import json

import pytest

import nirpy
from tests.support import VLOAD2

WGSL = "@compute @workgroup_size(1) fn main() { let x: u32 = 1; }\n"
WORDS = [
    "#version 450",
    "decl_var ssbo data",
    "shader: MESA_SHADER_COMPUTE",
    "impl main {",
    "OpCapability Shader",
    "0x07230203",
]


@pytest.mark.parametrize("form", ["// {}\n\n\n", "/*\n{}\n*/\n", "/* /* inner */\n{}\n*/\n"])
@pytest.mark.parametrize("words", WORDS)
def test_a_comment_neither_decides_the_format_nor_hides_an_error(form, words):
    comment = form.format(words)
    assert nirpy.loads(comment + WGSL).entry_points[0].stage == "compute"
    for wrong in (WGSL.replace("= 1", "= 1.5"), "const x: u32 = 1.5;"):
        with pytest.raises(nirpy.InputError, match=r"^a\.wgsl:4:"):
            nirpy.loads(comment + wrong, name="a.wgsl")


@pytest.mark.parametrize("noise", ["building src/*.c\n", "wrote a file with nirpy_version: 1\n"])
def test_a_log_does_not_hide_its_dump(noise):
    assert nirpy.loads(noise + VLOAD2.read_text()).entry_points[0].stage == "kernel"


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"\xef\xbb\xbf\n// caf\xe9\n", "line 2, column 7, is 0xe9.* such as Latin-1"),
        (WGSL.encode("utf-16"), "line 1, column 1.* UTF-16"),
        (WGSL.encode("utf-16-le"), "line 1, column 2.* UTF-16"),
        (b"{0x07230203,0x00010000,\n0x000d000b}", "a C header"),
        (b"unsigned char a_spv[] = {\n  0x03, 0x02, 0x23, 0x07, 0x00", "a C header"),
    ],
)
def test_the_cause_is_named(data, message):
    with pytest.raises(nirpy.InputError, match=message):
        nirpy.loads(data)


def test_an_accented_name_in_an_ascii_locale(cli, tmp_path):
    source = "override côté = 1u; var<private> n: u32;"
    (tmp_path / "é.wgsl").write_text(source + WGSL.replace("let x: u32 = 1", "n = côté"), "utf-8")
    (tmp_path / "case.json").write_text(json.dumps([{"name": "café"}]))
    ascii = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    words = ["é.wgsl", "--override", "côté=7"]
    assert "caf\\xe9" in cli("run", *words, "--case", "case.json", env=ascii).stdout
    cli("opt", *words, "-p", "", "-o", "out.nir", env=ascii)
    assert "0x00000007" in (tmp_path / "out.nir").read_text("utf-8")


@pytest.mark.parametrize("route", ["call put %x", "%p = mov %x\n{}"])
def test_a_bad_cast_is_the_inputs_fault_whichever_pass_exposes_it(route):
    store = "%c = deref_cast (uint *)%p (global uint)\n@store_deref (%c, 1)"
    shader = nirpy.loads(f"""shader: MESA_SHADER_KERNEL
        decl_var shared uint a
        impl put (uint p) {{
            {store}
        }}
        impl main {{
            %x = deref_var &a
            {route.format(store)}
        }}""")
    with pytest.raises(nirpy.ValidationError, match=r"^invalid shader: .* mode global") as caught:
        nirpy.optimize(shader)
    assert caught.value.exit_status == 1
    assert f"at line {4 if 'call' in route else 10}\n" in str(caught.value)
