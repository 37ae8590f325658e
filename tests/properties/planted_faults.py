"""Faults that other compilers shipped, planted in nirpy's own passes.

The seam is the function that makes a decision. A fault names it, in whichever module it is, and
stands in its place with the real one as its first argument. Compiled code cannot be patched, so
this is done to a private copy of the pass, imported from the source beside the compiled modules.
"""

import importlib
import sys
from functools import cache, partial
from importlib.machinery import FileFinder, SourceFileLoader
from inspect import isclass, isfunction
from typing import NamedTuple
from unittest import mock

import nirpy
from nirpy.ir import Const, Intrinsic
from nirpy.ir.instructions import full_mask
from nirpy.ir.layout import layout_of
from nirpy.ir.modes import BUFFER_MODES, COHERENT, FUNCTION_TEMP, SHARED, VISIBLE_MODES
from nirpy.ir.ops.intrinsics import ATOMIC, MAY_EXIT
from nirpy.ir.ops.known import COPY_DEREF, MEMCPY_DEREF
from nirpy.testing import run_checked

COPIED = ("nirpy.passes.", "nirpy.rewrite.", "nirpy.analysis.")


class Fault(NamedTuple):
    pass_name: str
    seams: tuple
    wrong: object


FAULTS = {}


def fault(pass_name, *seams):
    def register(wrong):
        FAULTS[wrong.__name__] = Fault(pass_name, seams, wrong)

    return register


def _has_flag(instr, flag):
    return isinstance(instr, Intrinsic) and instr.op.flags & flag


@fault("copy_prop_vars", "_Forwarder._forward")
def forwards_across_a_cast(real, walk, load):
    """Mesa, 2019: a load through a cast takes the value stored there, whatever its size."""
    location = walk.locations.of(load.deref())
    span = real.__globals__["span_at"](location, layout_of(load.deref().pointee).extent)
    for known in [fact.contents for fact in walk._facts_for(load, span)[:1]]:
        if location.is_punned and known.value is not None and known.origin == location.offset:
            if not walk.context.rewrite("forward a load", load):
                return False
            load.replace_with(known.value)
            walk.progress = True
            return True
    return real(walk, load)


@fault("copy_prop_vars", "roots_may_alias")
def takes_all_bindings_for_apart(real, one, other):
    return not one.modes & BUFFER_MODES and real(one, other)


@fault("copy_prop_vars", "Locations.of_variable")
def overlooks_an_escaped_pointer(real, locations, variable):
    location = real(locations, variable)
    location.root.is_isolated = variable.mode == FUNCTION_TEMP
    return location


@fault("copy_prop_vars", "Volatility.of_access", "Volatility.of_instruction")
def merges_volatile_accesses(real, *arguments):
    return real(*arguments) & COHERENT


@fault("copy_prop_vars", "modes_acquired")
def forwards_across_a_barrier(real, instr):
    return 0


@fault("copy_prop_vars", "modes_acquired", "modes_released")
def orders_only_shared_memory_at_a_control_barrier(real, instr):
    modes = real(instr)
    return SHARED if modes == VISIBLE_MODES and not _has_flag(instr, ATOMIC) else modes


@fault("dead_write_vars", "modes_released")
def orders_nothing_without_a_storage_class(real, instr):
    modes = real(instr)
    return 0 if modes == VISIBLE_MODES and _has_flag(instr, ATOMIC) else modes


@fault("dead_write_vars", "is_span_certain")
def takes_a_bound_for_an_extent(real, locations, instr, index):
    return instr.op is not MEMCPY_DEREF or real(locations, instr, index)


@fault("copy_prop_vars", "_Forwarder._write")
def forwards_across_an_atomic(real, walk, instr):
    if not _has_flag(instr, ATOMIC) or real.__globals__["modes_written"](instr):
        real(walk, instr)


@fault("copy_prop_vars", "modes_written")
def forwards_across_a_call(real, instr):
    return real(instr) if isinstance(instr, Intrinsic) else 0


@fault("copy_prop_vars", "_Forwarder._enter_loop")
def ignores_the_back_edge(real, walk, loop):
    pass


@fault("copy_prop_vars", "_spans")
def ignores_the_write_mask(real, location, type, mask):
    return real(location, type, full_mask(type))


@fault("copy_prop_vars", "source_ended_by")
def reads_a_copy_from_its_changed_source(real, memory, copy):
    return None


@fault("dead_write_vars", "modes_read")
def covers_a_store_across_a_discard(real, instr):
    return instr.op.reads if _has_flag(instr, MAY_EXIT) else real(instr)


@fault("dead_write_vars", "_bits_read")
def does_not_see_a_copy_read(real, walk, instr):
    return 0 if getattr(instr, "op", None) in (COPY_DEREF, MEMCPY_DEREF) else real(walk, instr)


@fault("dead_write_vars", "_Liveness._look_ahead")
def takes_an_index_for_the_same_on_each_trip(real, walk, back_edge):
    real(walk, back_edge)
    walk.indexed_reads = 0


@fault("hoist_invariants", "passes_first_time")
def hoists_a_load_without_its_guard(real, test):
    return True


@fault("opt_deref", "_is_stride_unused")
def drops_the_stride_of_a_cast(real, cast):
    return True


@fault("inline_functions", "_initialize_here")
def runs_an_inlined_initializer_once(real, builder, variable):
    pass


@fault("lower_global_vars_to_local", "_functions_run_once")
def makes_a_private_local_to_a_callee(real, shader):
    return set(shader.functions)


@fault("lower_memcpy", "_ByteMover._load", "_ByteMover._store")
def puts_every_chunk_at_offset_zero(real, copy, width, index, *value):
    return real(copy, width, copy._number(0) if isinstance(index, Const) else index, *value)


@fault("lower_ubo_reference", "AccessLowering._store")
def stores_masked_lanes_of_a_row_major_column(real, lowering, type, place, value, mask):
    real(lowering, type, place, value, full_mask(type) if type.stride else mask)


def _is_copied(name):
    return (name + ".").startswith(COPIED)


class _FromSource:
    @staticmethod
    def find_spec(name, path, target=None):
        if _is_copied(name):
            return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


def _private_copy(name):
    """A module and the copied ones that it imports. The real ones are back in place afterwards."""

    def take_out():
        return {key: sys.modules.pop(key) for key in list(sys.modules) if _is_copied(key)}

    importlib.import_module(name)
    real = take_out()
    try:
        with (
            mock.patch.object(sys, "meta_path", [_FromSource, *sys.meta_path]),
            mock.patch.dict(vars(nirpy)),
        ):
            importlib.import_module(name)
    finally:
        copies = take_out()
        sys.modules.update(real)
    return copies


@cache
def plant(name):
    """The pass with the fault in it."""
    pass_name, seams, wrong = FAULTS[name]
    modules = _private_copy(f"nirpy.passes.{pass_name}")
    classes = {c for m in modules.values() for c in vars(m).values() if isclass(c)}
    for seam in seams:
        bindings = [
            (owner, key, value)
            for owner in [*modules.values(), *classes]
            for key, value in vars(owner).items()
            if isfunction(value)
            and _is_copied(value.__module__ or "")
            and f".{value.__qualname__}".endswith(f".{seam}")
        ]
        count = len({value for _, _, value in bindings})
        assert count == 1, f"{pass_name} has {count} functions called {seam}, not one"
        for owner, key, real in bindings:
            setattr(owner, key, lambda *arguments, real=real: wrong(real, *arguments))
    return modules[f"nirpy.passes.{pass_name}"].PASS


def shows(faulty, shader, pipeline):
    """Does the property fail? Checking it is spared where the fault changes nothing."""
    if _result(shader, pipeline, [faulty]) == _result(shader, pipeline, []):
        return False
    return _fails(partial(run_checked, pipeline, shader, passes=[faulty]))


def tells_apart(reduction, faulty):
    """Does the test file that `reduce` writes fail with the fault, and pass without?"""

    def run(passes):
        names = {}
        with mock.patch("nirpy.testing.run_checked", partial(run_checked, passes=passes)):
            exec(reduction.as_test(), names)
        names[f"test_{faulty.name}_on_reduced_shader"]()

    return _fails(partial(run, [faulty])) and not _fails(partial(run, []))


def _result(shader, pipeline, passes):
    shader = nirpy.clone(shader)
    try:
        nirpy.optimize(shader, pipeline, passes=passes)
    except nirpy.NirpyError as error:
        return str(error)
    return nirpy.dumps(shader)


def _fails(check):
    try:
        check()
    except AssertionError:
        return True
    return False
