import struct

import pytest

import nirpy
from nirpy.interp import execute
from tests.support import sides_of

BUFFERS = """
decl_var ssbo restrict uint[stride=4] out (desc_set=0, binding=0)
decl_var ssbo restrict readonly uint[stride=4] in (desc_set=0, binding=1)
"""


def build(body, head="", size=1):
    """A compute shader. In `body`, `put N %x` stores to word N of one buffer, and `%x = get N`
    loads from another. N is a number or a value."""
    lines = []
    for number, line in enumerate(body.replace(";", "\n").splitlines()):
        match line.split():
            case ["put", index, value]:
                lines += [f"%at{number} = deref_array &(*%out)[{index}]"]
                lines += [f"@store_deref (%at{number}, {value})"]
            case [name, "=", "get", index]:
                lines += [f"%at{number} = deref_array &(*%in)[{index}]"]
                lines += [f"{name} = @load_deref (%at{number})"]
            case _:
                lines.append(line)
    start = ["impl main {", "%out = deref_var &out", "%in = deref_var &in"]
    header = f"shader: MESA_SHADER_COMPUTE\nworkgroup_size: {size}, 1, 1"
    shader = nirpy.loads("\n".join([header, BUFFERS, head, *start, *lines, "}"]))
    nirpy.optimize(shader, "")
    return shader


@pytest.fixture
def shader():
    return build


@pytest.fixture
def words():
    """Run a body on the words `given`, and return the first `count` words of its output."""

    def run(body, count=1, given=(), head="", size=1, **options):
        buffers = {0: bytes(4 * count), 1: struct.pack(f"<{len(given)}I", *given)}
        return execute(build(body, head, size), buffers=buffers, **options).buffer(0).integers()

    return run


@pytest.fixture
def check():
    """Compare the two versions of a body, or of a whole shader if it has a `shader:` line."""

    def run(diff, head="", size=1, **options):
        if "shader:" in diff:
            a, b = map(nirpy.loads, sides_of(diff))
        else:
            a, b = (build(*parts, size) for parts in zip(sides_of(diff), sides_of(head)))
        return nirpy.compare(a, b, **options)

    return run
