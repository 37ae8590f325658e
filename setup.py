"""Build nirpy, with its hot modules compiled by mypyc where there is a C compiler.

NIRPY_COMPILE=0 builds pure Python, and NIRPY_COMPILE=1 refuses to. An editable install is never
compiled, since a stale extension would hide edits.
"""

import gc
import os
import re
import shutil
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

sys.path.insert(0, str(Path(__file__).parent))  # setuptools does not
from build_steps.imports import with_quick_imports
from build_steps.launchers import launchers
from build_steps.modules import c_name, table_of_modules
from build_steps.words import refuse_wrapping
from build_steps.wrappers import without_private_wrappers

# Everything between the bytes read and the bytes written.
COMPILED = [
    "ir/*",
    "analysis/*",
    "rewrite/*",
    "validate/*",
    "formats/*",
    "manager/collector.py",
    "manager/pipeline.py",
    "manager/protocol.py",
    "manager/runner.py",
    "passes/*",
]
# Tables run once, and each lambda in them would become a C class. Nor are modules that use attrs
# compiled: mypyc makes its classes slower, where it accepts them at all.
INTERPRETED = ["*/__init__.py", "*_table.py", "ir/ops/arithmetic.py", "passes/_presets.py"]
INTERPRETED += ["ir/ops/members.py"]
# Few runs need these, so they are not worth the install's time.
RARE = ["passes/lower_ubo_reference/*", "passes/raise_descriptors.py", "passes/raise_dump/*"]

# Where the time goes, by folder. The rest is compiled at -O1, in under half the time.
HOT = {
    "ir": "builder control instructions layout numbers shader ssa types values",
    "analysis": "calls conditions dominance effects lanes locations offsets references volatility",
    "rewrite": "rules",
    "validate": "alu control functions memory rows target",
    "manager": "runner",
    "passes": "copy_prop cse dce dead_components dead_write_vars simplify",
    "passes/vars_to_ssa": "promotion",
    "passes/copy_prop_vars": "facts forwarding memory",
    "formats/spirv/reader": "arithmetic cursor functions instructions memory module sections",
    "formats/spirv/writer": "arithmetic blocks control declarations operands output values",
    "formats/text": "tokens",
    "formats/text/mesa": "framing plain_lines",
    "formats/wgsl": "lexer parse_expressions source syntax tree",
    "formats/wgsl/check": "expressions statements",
    "formats/msl": "flow syntax",
}
# The interpreted modules that a plain run imports. Their code is built into the library.
FROZEN = [*INTERPRETED, "api/*", "cli/*", "manager/*"]
FROZEN += ["arguments.py", "buffers.py", "errors.py", "exports.py", "limits.py", "stand_ins.py"]

# These passes of GCC take a third of its time at -O1, and find little in mypyc's code.
SLOW_GCC_PASSES = """
    tree-pta tree-dominator-opts ipa-modref dse tree-dse thread-jumps forward-propagate
    if-conversion if-conversion2 tree-reassoc tree-sink tree-bit-ccp
""".split()
# Lay each function out for the run in which nothing fails, even at -O1.
GCC_LAYOUT = ["-freorder-blocks-algorithm=stc", "-freorder-blocks-and-partition"]
GCC_LAYOUT += ["--param=builtin-expect-probability=100"]
BATCH_BYTES = 1_500_000  # of C, compiled together so that the headers are parsed less often
CALLED_BY_PYTHON = r"(?m)^(?=PyObject \*CPyPy_\w+\(.*\{$)"
RUNS_ONCE = r"(?m)^(char \w+__top_level__\(void\)|(?:int CPyExec|PyObject \*CPyInit)\w+\(.*\))\s*\{"

LOADER = ["loader", "imports", "literals", "arenas"]  # in native/
PASSES_LINK = Path("nirpy/passes")
GENERATED = Path("build/nirpy")  # where the group's name puts mypyc's headers


def sources(patterns):
    for package in find_packages(include=["nirpy", "nirpy.*"]):
        for path in sorted(Path(*package.split(".")).glob("*.py")):
            if any(fnmatch(path.relative_to("nirpy").as_posix(), one) for one in patterns):
                yield path


def compiled_sources():
    interpreted = set(sources(INTERPRETED + RARE))
    return [
        path
        for path in sources(COMPILED)
        if path not in interpreted
        and not re.search(r"(?m)^(import|from) attrs", path.read_text("utf-8"))
    ]


def compiler_takes(*flags):
    from distutils import ccompiler, sysconfig  # setuptools provides it

    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <Python.h>\nint probe;\n")
        headers = [sysconfig.get_python_inc()]
        try:
            compiler = ccompiler.new_compiler()
            sysconfig.customize_compiler(compiler)
            compiler.compile([str(probe)], folder, include_dirs=headers, extra_postargs=[*flags])
        except (BaseError, CCompilerError, OSError):
            return False
    return True


def extensions():
    wanted = os.environ.get("NIRPY_COMPILE")
    if wanted == "0" or sys.implementation.name != "cpython":
        return []
    if wanted != "1" and not compiler_takes():
        print("nirpy: no C compiler or no Python headers, so building pure Python", file=sys.stderr)
        return []
    from mypyc.build import mypycify

    compiled = compiled_sources()
    gc.disable()  # mypyc keeps nearly all that it makes
    library, *shims = mypycify(
        ["--follow-imports=silent", "--no-warn-unused-configs", *mypy_arguments(compiled)],
        opt_level="2",
        debug_level="0",
        multi_file=True,
        group_name="nirpy._compiled",
    )
    library.include_dirs += [str(GENERATED), "native"]
    library.define_macros.append(("NDEBUG", None))  # setting CFLAGS would drop Python's own
    # A newer compiler's new warning is no reason to refuse an install.
    library.extra_compile_args = [a for a in library.extra_compile_args if a != "-Werror"]
    c_files = {Path(file).name: Path(file) for file in library.sources}
    c_texts = c_of_modules(compiled, c_files)
    library.sources = [*in_batches(c_texts), *sorted(map(str, Path("native").glob("fast_*.c")))]
    if sysconfig.get_config_var("Py_GIL_DISABLED"):  # there mypyc starts modules in another way
        library.sources += map(str, c_files.values())
        return [library, *shims]
    frozen = [path for path in sources(FROZEN) if path not in c_texts]
    (GENERATED / "modules.h").write_text(table_of_modules(c_texts, frozen))
    del c_files["__native__compiled.c"]  # literals.c includes it
    library.sources += [*map(str, c_files.values()), *[f"native/{name}.c" for name in LOADER]]
    return [library]


def c_of_modules(compiled, c_files):
    """The C of each module, by its source. Its file is taken out of `c_files`."""
    texts = {p: c_files.pop(f"__native_{c_name(p)}.c").read_text("utf-8") for p in compiled}
    for path, text in texts.items():
        refuse_wrapping(path, text)
    interpreted = [path.read_text("utf-8") for path in sources(["*"]) if path not in texts]
    return without_private_wrappers(texts, interpreted)


def mypy_arguments(compiled):
    """Name each file, and have a copy with quicker imports read in its place."""
    arguments = ["--disable-error-code=attr-defined"]  # the stubs of private modules have gaps
    arguments += ["--shadow-file", "nirpy/machine.py", "build_steps/machine.pyi"]
    for path in compiled:
        copy = GENERATED.with_name("sources") / path
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(with_quick_imports(path.read_text("utf-8")), "utf-8")
        arguments += ["--shadow-file", path.as_posix(), copy.as_posix()]
    return [*arguments, *map(Path.as_posix, compiled)]


def in_batches(c_texts):
    """Join the modules' C into a few files, named `hot*` and `warm*`."""
    hot = {Path("nirpy", folder, f"{name}.py") for folder in HOT for name in HOT[folder].split()}
    batches = {"hot": [""], "warm": [""]}
    sizes = dict.fromkeys(batches, 0)
    for path, text in c_texts.items():
        heat = "hot" if path in hot else "warm"
        if sizes[heat] > BATCH_BYTES:
            batches[heat].append("")
            sizes[heat] = 0
        sizes[heat] += len(text)
        batches[heat][-1] += "".join(f"RUNS_ONCE {head};\n" for head in re.findall(RUNS_ONCE, text))
        batches[heat][-1] += re.sub(CALLED_BY_PYTHON, "SELDOM ", text)
    made = {GENERATED / f"{heat}{n}.c": c for heat in batches for n, c in enumerate(batches[heat])}
    for path, text in made.items():
        path.write_text('#include "batch.h"\n' + text, "utf-8")
    return [*map(str, made)]


class ParallelBuild(build_ext):
    """Compile the C files of the one shared library on every core, each as well as it deserves."""

    def build_extensions(self):
        if self.compiler.compiler_type != "unix":
            return super().build_extensions()
        compile_in_turn = self.compiler.compile
        direct_calls = ["-fno-plt", "-fno-semantic-interposition"] * (sys.platform == "linux")
        skipped = [f"-fno-{name}" for name in SLOW_GCC_PASSES]
        is_gcc = compiler_takes(*skipped, *GCC_LAYOUT)
        cheaper = ["-O1", *skipped * is_gcc]

        def compile_one(file, extra_postargs, **options):
            flags = [*extra_postargs, *direct_calls, *GCC_LAYOUT * is_gcc]
            if Path(file).name.startswith("warm") and "-O2" in flags:
                flags += cheaper
            return compile_in_turn([file], extra_postargs=flags, **options)

        with ThreadPoolExecutor(os.cpu_count()) as pool:

            def compile_at_once(files, **options):
                objects = pool.map(lambda file: compile_one(file, **options), files)
                return [path for paths in objects for path in paths]

            self.compiler.compile = compile_at_once
            self.parallel = True
            return super().build_extensions()


@contextmanager
def passes_in_package():
    """Where a checkout has a plain file for the link, stand a copy in for it during the build."""
    if PASSES_LINK.is_dir():
        yield
        return
    placeholder = PASSES_LINK.read_bytes() if PASSES_LINK.exists() else None
    PASSES_LINK.unlink(missing_ok=True)
    try:
        shutil.copytree("passes", PASSES_LINK)
        yield
    finally:
        shutil.rmtree(PASSES_LINK)
        if placeholder is not None:
            PASSES_LINK.write_bytes(placeholder)


def main():
    editable = not {"editable_wheel", "develop"}.isdisjoint(sys.argv)
    building = not {"bdist_wheel", "build", "build_ext", "install"}.isdisjoint(sys.argv)
    folders = {"nirpy.passes": "passes"} if editable and not PASSES_LINK.is_dir() else {}
    if building:
        for stale in Path("build").glob("lib*/nirpy"):
            shutil.rmtree(stale)
    with passes_in_package():
        setup(
            packages=find_packages(include=["nirpy", "nirpy.*"]),
            package_dir=folders,
            package_data={"": ["py.typed", "*.css", "*.js", "*.json", "*.txt", "*.h", "*.wgsl"]},
            ext_modules=extensions() if building and not editable else [],
            cmdclass={"build_ext": ParallelBuild},
            **launchers(GENERATED.with_name("launchers")),
        )


if __name__ == "__main__":
    main()
