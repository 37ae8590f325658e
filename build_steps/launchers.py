"""How the commands get installed.

Before version 25.2, the launcher that pip writes for an entry point imports `re`, which adds a
fifth to a small run. A script of our own does not. But pip puts the path of Python in its first
line as it is, so the script fails if that path is long or has a space. We know the path only when
pip installs a folder, since it then uses the wheel once. All other wheels get entry points.
"""

import os
import sys
from pathlib import Path

COMMANDS = {
    "nirpy": ("nirpy.cli.main", "run_process"),
    "nirpy-spirv-opt": ("nirpy.cli.spirv_opt", "run_spirv_opt"),
}
SCRIPT = """\
#!python
from {0} import {1}

if __name__ == "__main__":
    {1}()
"""
LONGEST_FIRST_LINE = 127


def launchers(folder):
    """The arguments for `setup`. Scripts are written to `folder`."""
    if not may_use_scripts(sys.executable, Path.cwd(), words_of_pip()):
        lines = [f"{name} = {':'.join(target)}" for name, target in COMMANDS.items()]
        return {"entry_points": {"console_scripts": lines}}
    folder.mkdir(parents=True, exist_ok=True)
    for name, target in COMMANDS.items():
        (folder / name).write_text(SCRIPT.format(*target))
    return {"scripts": [str(folder / name) for name in COMMANDS]}


def may_use_scripts(python, source, pip_words):
    is_unpacked = any(part.startswith("pip-") for part in source.parts)  # pip may keep that wheel
    fits = python.split() == [python] and len(os.fsencode(f"#!{python}\n")) <= LONGEST_FIRST_LINE
    command = next((word for word in pip_words if word in (b"install", b"wheel")), None)
    return command == b"install" and not is_unpacked and fits


def words_of_pip():
    """The command line of the pip that runs this build. Only Linux tells it."""
    if sys.platform != "linux" or "PIP_BUILD_TRACKER" not in os.environ:
        return []
    words = Path(f"/proc/{os.getppid()}/cmdline")
    return words.read_bytes().split(b"\0") if os.access(words, os.R_OK) else []
