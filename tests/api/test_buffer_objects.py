"""Any buffer object stands for its bytes."""

import array
from concurrent.futures import ProcessPoolExecutor

import numpy
import pytest

import nirpy
from nirpy.interp import execute

DOUBLING = """
@group(0) @binding(0) var<storage, read_write> items: array<u32>;
@compute @workgroup_size(1) fn main() { items[3] *= 2; }
"""
KERNEL = """
decl_entry main (stage=kernel, function=main)
impl main (ptr<global float> out, float x) {
    %p = deref_cast (float *)%out (global float)
    %old = @load_deref (%p)
    %new = fadd %old, %x
    @store_deref (%p, %new)
}
"""
WORDS = numpy.array([5, 6, 7, 300], numpy.uint32)


@pytest.mark.parametrize(
    "data",
    [
        WORDS,
        WORDS.reshape(2, 2),
        numpy.asfortranarray(WORDS.reshape(2, 2)),
        WORDS.repeat(2)[::2],
        array.array("I", WORDS),
        bytearray(WORDS),
        memoryview(WORDS),
    ],
)
def test_buffer(data):
    run = execute(nirpy.loads(DOUBLING), buffers={0: data})
    assert run.buffer(0).integers() == [5, 6, 7, 600]


def test_a_kernel_takes_an_array_for_a_pointer_and_a_scalar_for_a_number():
    run = execute(nirpy.loads(KERNEL), [numpy.array([1.0], numpy.float32), numpy.float32(0.5)])
    assert run.argument(0).floats() == [1.5]


@pytest.mark.parametrize("data", [[1, 2, 3, 4], 16, "text", numpy.array([1, None])])
def test_anything_else_is_refused(data):
    with pytest.raises(nirpy.UsageError, match="buffer 0 must be bytes or an array of numbers"):
        execute(nirpy.loads(DOUBLING), buffers={0: data})


def test_a_module_as_words():
    module = nirpy.dumps(nirpy.loads(DOUBLING), "spv")
    words = numpy.frombuffer(module, numpy.uint32)
    assert nirpy.dumps(nirpy.loads(words)) == nirpy.dumps(nirpy.loads(module))
    with ProcessPoolExecutor(1) as pool:
        items = list(nirpy.optimize_batch([module, words, memoryview(words)], executor=pool))
    assert items[0].output is not None
    assert [item.output for item in items] == [items[0].output] * 3
