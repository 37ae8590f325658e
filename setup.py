"""Build nirpy, with its hot modules compiled by mypyc where there is a C compiler.

NIRPY_COMPILE=0 builds pure Python, and NIRPY_COMPILE=1 refuses to. An editable install is never
compiled, since a stale extension would hide edits.
"""

import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatch
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import BaseError, CCompilerError

# Everything between the bytes read and the bytes written.
COMPILED = [
    "ir/*",
    "analysis/*",
    "rewrite/*",
    "validate/*",
    "formats/text/*",
    "formats/spirv/*",
    "manager/pipeline.py",
    "manager/protocol.py",
    "manager/runner.py",
    "passes/*",
]
# Tables run once, and each lambda in them would become a C class. Nor are modules that use attrs
# compiled: mypyc makes its classes slower, where it accepts them at all.
INTERPRETED = ["*/__init__.py", "*_table.py", "ir/ops/arithmetic.py", "passes/_presets.py"]

PASSES_LINK = Path("nirpy/passes")


def hot_modules():
    for package in find_packages(include=["nirpy", "nirpy.*"]):
        for path in sorted(Path(*package.split(".")).glob("*.py")):
            name = path.relative_to("nirpy").as_posix()
            if (
                any(fnmatch(name, pattern) for pattern in COMPILED)
                and not any(fnmatch(name, pattern) for pattern in INTERPRETED)
                and not re.search(r"(?m)^(import|from) attrs", path.read_text("utf-8"))
            ):
                yield path.as_posix()


def has_c_compiler():
    from distutils import ccompiler, sysconfig  # setuptools provides it

    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe.c")
        probe.write_text("#include <Python.h>\nint probe;\n")
        try:
            compiler = ccompiler.new_compiler()
            sysconfig.customize_compiler(compiler)
            compiler.compile([str(probe)], folder, include_dirs=[sysconfig.get_python_inc()])
        except (BaseError, CCompilerError, OSError):
            return False
    return True


def extensions():
    wanted = os.environ.get("NIRPY_COMPILE")
    if wanted == "0" or sys.implementation.name != "cpython":
        return []
    if wanted != "1" and not has_c_compiler():
        print("nirpy: no C compiler or no Python headers, so building pure Python", file=sys.stderr)
        return []
    from mypyc.build import mypycify

    made = mypycify(
        ["--follow-imports=silent", "--no-warn-unused-configs", *hot_modules()],
        opt_level="2",
        debug_level="0",
        multi_file=True,
        group_name="nirpy._compiled",
    )
    for extension in made:
        extension.include_dirs.append("build/nirpy")  # where the group's name puts its headers
        # A newer compiler's new warning is no reason to refuse an install.
        extension.extra_compile_args = [a for a in extension.extra_compile_args if a != "-Werror"]
        if os.name == "posix":  # calls between the C files then skip the dynamic linker's table
            extension.extra_compile_args.append("-fvisibility=hidden")
    return made


class ParallelBuild(build_ext):
    """Compile the many C files of the one shared library on every core."""

    def build_extensions(self):
        if self.compiler.compiler_type != "unix":
            return super().build_extensions()
        compile_in_turn = self.compiler.compile
        with ThreadPoolExecutor(os.cpu_count()) as pool:

            def compile_at_once(sources, **options):
                largest_first = sorted(sources, key=os.path.getsize, reverse=True)
                objects = pool.map(lambda c: compile_in_turn([c], **options), largest_first)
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
        )


if __name__ == "__main__":
    main()
