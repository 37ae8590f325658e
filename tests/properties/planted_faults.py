"""Faults that other compilers shipped, planted in interpreted copies of nirpy's own passes.

Each replaces one piece of source text. If a change to a pass takes that text away, planting fails
and says so: move the fault to the new code.
"""

import importlib
import importlib.abc
import importlib.util
import sys
import types
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import nirpy
from nirpy.testing import run_checked

ROOT = Path(nirpy.__file__).parent
COPIED = ("nirpy.passes.", "nirpy.analysis.")


class Fault(NamedTuple):
    pass_name: str
    file: str
    right: str
    wrong: str


FORWARDING = "passes/copy_prop_vars/forwarding.py"
EFFECTS = "analysis/effects.py"

FAULTS = {
    # Mesa, 2019: a load through a cast takes the value stored at its address, whatever its size.
    "forwards_across_a_cast": Fault(
        "copy_prop_vars",
        FORWARDING,
        "        made, pieces = plan_from(self.target, type, location.offset, facts)\n",
        """\
        known = facts[0].contents
        if location.is_punned and known.value is not None and known.origin == location.offset:
            if not self.context.rewrite("forward a load", load):
                return False
            load.replace_with(known.value)
            self.progress = True
            return True
        made, pieces = plan_from(self.target, type, location.offset, facts)
""",
    ),
    "takes_all_bindings_for_apart": Fault(
        "copy_prop_vars",
        "analysis/aliasing.py",
        "    if one.is_isolated or other.is_isolated or",
        "    if one.modes & BUFFER_MODES or one.is_isolated or other.is_isolated or",
    ),
    "overlooks_an_escaped_pointer": Fault(
        "copy_prop_vars",
        "analysis/locations.py",
        "variable not in self.escaped",
        "True",
    ),
    "merges_volatile_accesses": Fault(
        "copy_prop_vars",
        "analysis/volatility.py",
        "UNSTABLE: Final = VOLATILE | COHERENT",
        "UNSTABLE: Final = COHERENT",
    ),
    "forwards_across_a_barrier": Fault(
        "copy_prop_vars", EFFECTS, '_fenced_modes(instr, "ACQ")', "0"
    ),
    "sinks_a_read_past_a_control_barrier": Fault(
        "copy_prop_vars", EFFECTS, 'indices.get("execution_scope") != "NONE"', "False"
    ),
    "orders_nothing_without_a_storage_class": Fault(
        "dead_write_vars",
        EFFECTS,
        "means all of them\n        return VISIBLE_MODES",
        "\n        return 0",
    ),
    "takes_a_bound_for_an_extent": Fault(
        "dead_write_vars", "analysis/extents.py", "layout_of(deref.pointee).is_whole or", "True or"
    ),
    "forwards_across_an_atomic": Fault(
        "copy_prop_vars",
        FORWARDING,
        "instr.op.written_srcs, 0",
        '0 if "atomic" in instr.op.name else instr.op.written_srcs, 0',
    ),
    "forwards_across_a_call": Fault(
        "copy_prop_vars",
        EFFECTS,
        "return ALL_MODES & ~READ_ONLY_MODES",
        "return 0",
    ),
    "ignores_the_back_edge": Fault(
        "copy_prop_vars", FORWARDING, "len(loop.head.edges) == 1", "True"
    ),
    "ignores_the_write_mask": Fault(
        "copy_prop_vars",
        FORWARDING,
        "deref.pointee, store.write_mask)",
        "deref.pointee, full_mask(deref.pointee))",
    ),
    "reads_a_copy_from_its_changed_source": Fault(
        "copy_prop_vars", FORWARDING, " or self.memory.source_ended_by(copy)", ""
    ),
    "covers_a_store_across_a_discard": Fault(
        "dead_write_vars", EFFECTS, "op.flags & MAY_EXIT", "False"
    ),
    "does_not_see_a_copy_read": Fault(
        "dead_write_vars",
        "passes/dead_write_vars.py",
        "instr.op.read_srcs >> index & 1",
        "instr.op.read_srcs & 1 & 1 << index",
    ),
    "drops_the_stride_of_a_cast": Fault(
        "opt_deref", "passes/opt_deref.py", "not _is_stride_unused(cast)", "False"
    ),
    "runs_an_inlined_initializer_once": Fault(
        "inline_functions",
        "passes/inline_functions.py",
        "_initialize_here(builder, variable)",
        "pass",
    ),
    "makes_a_private_local_to_a_callee": Fault(
        "lower_global_vars_to_local",
        "passes/lower_global_vars_to_local.py",
        "user in run_once and ",
        "",
    ),
    "puts_every_chunk_at_offset_zero": Fault(
        "lower_memcpy", "passes/lower_memcpy.py", "self._number(offset // width)", "self._number(0)"
    ),
    "stores_masked_lanes_of_a_row_major_column": Fault(
        "lower_ubo_reference", "passes/lower_ubo_reference/accesses.py", "mask >> lane & 1", "True"
    ),
}


class Planter(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports passes and analyses from their source, which lies beside any compiled module."""

    def __init__(self, fault):
        self.fault = fault
        self.planted = False

    def find_spec(self, name, path, target=None):
        base = ROOT.joinpath(*name.split(".")[1:])
        if not name.startswith(COPIED):
            return None
        if base.is_dir():
            file, folders = base / "__init__.py", [str(base)]
        else:
            file, folders = base.with_suffix(".py"), None
        return importlib.util.spec_from_file_location(
            name, file, loader=self, submodule_search_locations=folders
        )

    def exec_module(self, module):
        file = Path(module.__spec__.origin)
        if file == ROOT / self.fault.file:
            source = file.read_text("utf-8")
            count = source.count(self.fault.right)
            assert count == 1, f"{self.fault.file} has {self.fault.right!r} {count} times, not once"
            code = compile(source.replace(self.fault.right, self.fault.wrong), file, "exec")
            self.planted = True
        else:
            code = unchanged_code(file)
        exec(code, vars(module))


@cache
def unchanged_code(file):
    return compile(file.read_text("utf-8"), file, "exec")


@cache
def plant(name):
    """The pass with the fault in it. The real modules are back in place afterwards."""
    fault = FAULTS[name]
    planter = Planter(fault)
    packages = [importlib.import_module(prefix.rstrip(".")) for prefix in COPIED]

    def is_copied(module):
        return (module + ".").startswith(COPIED)

    real = {module: sys.modules.pop(module) for module in list(sys.modules) if is_copied(module)}
    for package in packages:
        stand_in = sys.modules[package.__name__] = types.ModuleType(package.__name__)
        stand_in.__path__ = package.__path__
    sys.meta_path.insert(0, planter)
    try:
        faulty = importlib.import_module(f"nirpy.passes.{fault.pass_name}").PASS
    finally:
        sys.meta_path.remove(planter)
        for module in list(filter(is_copied, sys.modules)):
            del sys.modules[module]
        sys.modules.update(real)
    assert planter.planted, f"{fault.pass_name} does not import {fault.file}"
    return faulty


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
