"""Built-in passes and the examples use nothing that an outside pass may not."""

import ast
import re
import subprocess
import sys
from importlib import import_module

import pytest

import nirpy
from nirpy import analysis, ir, rewrite
from tests.support import ROOT


def imports(folder):
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "nirpy":
                yield from ((path, node.module, alias.name) for alias in node.names)
            elif isinstance(node, ast.Import):
                assert not any(alias.name.startswith("nirpy.") for alias in node.names), path


def is_public_path(module, name):
    top, *inner = [*module.split("."), name][1:]
    if top == "ir":
        return not name.startswith("_") and (not inner or inner[0] in ir.__all__)
    return name in import_module(module).__all__ if len(inner) <= 1 else False


def is_offered(module, name):
    """Compiled passes import from the module that defines a name, which is quicker."""
    homes = [home for home in (nirpy, ir, analysis, rewrite) if name in home.__all__]
    return any(getattr(home, name) is getattr(import_module(module), name) for home in homes)


def test_examples_import_only_public_names():
    assert [each for each in imports("examples") if not is_public_path(*each[1:])] == []


def test_passes_import_only_public_names_and_passes():
    private = [
        (path.name, module, name)
        for path, module, name in imports("passes")
        if not module.startswith("nirpy.passes")
        and (module, name) != ("nirpy.machine", "Small")  # which is `int`
        and not (module.startswith("nirpy.ir") and is_public_path(module, name))
        and not is_offered(module, name)
    ]
    assert private == []


@pytest.mark.parametrize(("package", "page"), [(analysis, "analysis"), (rewrite, "rewrite")])
def test_each_public_name_exists_and_is_in_the_manual(package, page):
    text = (ROOT / "docs" / f"{page}.md").read_text("utf-8")
    assert set(package.__all__) - set(re.findall(r"`(\w+)[`(]", text)) == set()
    assert all(hasattr(package, name) for name in package.__all__)
    assert not hasattr(package, "nothing")


def test_the_packages_import_nothing_before_its_use():
    script = "import sys, nirpy.analysis, nirpy.rewrite; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not [name for name in loaded if re.match(r"nirpy\.(ir|analysis\.|rewrite\.)", name)]
