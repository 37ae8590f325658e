import subprocess
import sys

import pytest


@pytest.fixture
def driver_verdicts(shared, webgpu, tmp_path):
    """Run pairs of modules on a Vulkan driver, which asking for `webgpu` shows to be there."""

    def compare(pairs):
        for name, modules in pairs.items():
            for folder, module in zip(("before", "after"), modules):
                (tmp_path / folder).mkdir(exist_ok=True)
                (tmp_path / folder / f"{name}.spv").write_bytes(module)
        command = [sys.executable, shared / "tools/vkdiff.py", "before", "after", "--rounds", "2"]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
        lines = [line.split(".spv\t") for line in done.stdout.splitlines()[:-1]]
        assert len(lines) == len(pairs), done.stderr
        return dict(lines)

    return compare
