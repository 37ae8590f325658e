"""Fixtures that run the pass that a test file is named after.

A case is written as a diff: a line that starts with `-` is only in the input, and one with `+`
only in the result. Unless it holds an `impl`, it is the body of `main`, whose parameters are
below. `@use (...)` shows values to the interpreter and touches no memory. A test file may set
`HEAD`, declarations for all its cases; `SETUP`, the lines that their bodies start with; and `PASS`.
"""

import pytest

from nirpy.testing import assert_rewrites, assert_unchanged, run_checked
from tests.support import sides_of

PARAMETERS = """(uint x, uint y, uint i, uint j, bool c, bool d, \
float f, float g, uint64_t w, uvec4 v)"""


class Cases:
    def __init__(self, module):
        file_name = module.__name__.rpartition(".")[2]
        self.name = getattr(module, "PASS", file_name.removeprefix("test_"))
        self.head = getattr(module, "HEAD", "")
        self.setup = getattr(module, "SETUP", "")

    def programs(self, text, head):
        if "impl " not in text:
            text = f"impl main {PARAMETERS} {{\n{self.setup}\n{text}\n}}"
        whole = f"{self.head}\n{head}\ndecl_intrinsic use (flags=none, reads=none, writes=none)\n"
        return sides_of(whole + text)

    def rewrites(self, text, head="", *, pipeline=None, behaviour=True):
        __tracebackhide__ = True
        before, after = self.programs(text, head)
        assert_rewrites(pipeline or self.name, before, after, behaviour=behaviour)

    def keeps(self, text, head="", *, pipeline=None):
        __tracebackhide__ = True
        assert_unchanged(pipeline or self.name, self.programs(text, head)[0])

    def result(self, text, head="", *, pipeline=None, behaviour=True):
        __tracebackhide__ = True
        before = self.programs(text, head)[0]
        return run_checked(pipeline or self.name, before, behaviour=behaviour)


@pytest.fixture
def rewrites(request):
    """The pass makes exactly this change, and the interpreter sees no difference."""
    return Cases(request.module).rewrites


@pytest.fixture
def keeps(request):
    """The pass changes nothing."""
    return Cases(request.module).keeps


@pytest.fixture
def result(request):
    """The text after the pass, in which the interpreter sees no difference."""
    return Cases(request.module).result
