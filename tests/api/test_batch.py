import itertools
import os
import signal
import struct
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from multiprocessing import active_children, get_context

import pytest

import nirpy
from tests.support import EXAMPLES, VLOAD2

INVALID = (
    b"decl_var ssbo uint a\nimpl main {\n%p = deref_var &a\n@store_deref (%p, 1) (wrmask=xy)\n}"
)


@contextmanager
def dask():
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_port": 0}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client.get_executor()


EXECUTORS = {
    "none": nullcontext,
    "threads": lambda: ThreadPoolExecutor(2),
    "processes": lambda: ProcessPoolExecutor(2, get_context("spawn")),
    "dask": dask,
}


def optimized(source, format):
    shader = nirpy.loads(source)
    nirpy.optimize(shader, "O,dce")
    return nirpy.dumps(shader, format)


@pytest.mark.parametrize("kind", EXECUTORS)
def test_any_executor_gives_the_same_items_in_order(kind, tmp_path):
    shader = nirpy.load(VLOAD2)
    module = nirpy.dumps(nirpy.load(EXAMPLES / "wgsl" / "blur.wgsl"), "spv")
    inputs = [VLOAD2, module, tmp_path / "absent", INVALID, shader]
    pipeline = ["O", nirpy.find_pass("dce")]
    with EXECUTORS[kind]() as executor:
        items = list(
            nirpy.optimize_batch(inputs, pipeline, executor=executor, chunk_size=2, statistics=True)
        )
    text = optimized(VLOAD2.read_bytes(), "nir")
    assert [item.output for item in items] == [text, optimized(module, "spv"), None, None, text]
    assert items[0].result.statistics.after.temporaries == 0
    assert isinstance(items[2].error, nirpy.InputError)
    assert "write mask xy" in str(items[3].error)
    assert "function_temp" in nirpy.dumps(shader)


def test_an_endless_input_is_consumed_as_the_work_goes():
    with ThreadPoolExecutor(1) as pool:
        items = nirpy.optimize_batch(itertools.repeat(b""), executor=pool, chunk_size=1)
        assert "empty" in str(next(items).error)
        items.close()


@pytest.mark.parametrize(
    "mistake",
    [{"pipeline": "nope"}, {"format": "nope"}, {"chunk_size": 0}, {"jobs": -1}, {"time_limit": 0}],
)
def test_a_mistake_in_the_call_is_raised_at_once(mistake):
    with pytest.raises(nirpy.UsageError):
        nirpy.optimize_batch([VLOAD2], **mistake)


def die_while_answering():
    """Send the start of a long message where the answer belongs, as a killed worker may."""
    frame = sys._getframe()
    while "connection" not in frame.f_locals:
        frame = frame.f_back
    os.write(frame.f_locals["connection"].fileno(), struct.pack("!i", 1 << 20))
    os._exit(1)


@pytest.mark.skipif(sys.platform != "linux", reason="the passes reach the workers by fork")
@pytest.mark.parametrize(
    ("mishap", "limits", "message"),
    [
        (lambda: os.kill(os.getpid(), signal.SIGKILL), {}, "vload2.nir: its worker process died"),
        (die_while_answering, {}, "vload2.nir: its worker process died"),
        (lambda: time.sleep(300), {"time_limit": 3}, "vload2.nir: it took more than 3 s"),
        (lambda: bytes(1 << 33), {"memory_limit": 1 << 32}, "memory"),
    ],
)
def test_a_mishap_in_a_worker_costs_only_its_own_input(mishap, limits, message):
    own = nirpy.shader_pass(
        "own", "", lambda shader, _: len(nirpy.dumps(shader)) > 200 and mishap()
    )
    small = b"impl main {\n}"
    inputs = [small, VLOAD2, small, small, VLOAD2, small]
    items = list(nirpy.optimize_batch(inputs, own, jobs=2, chunk_size=3, **limits))
    assert [item.error is None for item in items] == [given is small for given in inputs]
    assert message in str(items[1].error).lower()
    assert not active_children()


def test_closing_a_batch_ends_its_processes():
    items = nirpy.optimize_batch(itertools.repeat(VLOAD2), jobs=2, chunk_size=1)
    assert next(items).output == optimized(VLOAD2.read_bytes(), "nir")
    items.close()
    assert not active_children()


def test_a_batch_needs_no_thread_in_the_caller():
    """With little address space none can start, and a batch that waited for one would hang."""
    before = threading.active_count()
    for item in nirpy.optimize_batch([VLOAD2] * 3, jobs=2, chunk_size=1, time_limit=100):
        assert item.error is None
        assert threading.active_count() <= before


def test_a_batch_that_is_left_open_lets_python_exit():
    program = f"""import nirpy
items = nirpy.optimize_batch([{str(VLOAD2)!r}] * 9, jobs=2, chunk_size=1)
assert next(items).output"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=100)
