"""What a run says, at its end, about the programs and folders that it lacked."""

import re
from collections import Counter

_CONDA = "install {} from conda-forge, and put it on PATH".format
_DEBIAN = "apt install {}".format
_LAVAPIPE = "install mesa-lavapipe from conda-forge, and set {} as .ci/run does".format
_EXTRA = "pip install '.[test]'"

# The first pattern that is found in the reason for a skip gives the advice.
_ADVICE = {
    r"\.\./shared": "these corpora are not distributed; if you have them, set NIRPY_SHARED",
    r"could not import '(pty|resource)'": "Windows has no such module",
    r"could not import|wgpu is not installed": _EXTRA,
    r"vulkan package": f"{_EXTRA}, and {_DEBIAN('libvulkan1')}",
    r"driver": _LAVAPIPE("VK_DRIVER_FILES"),
    r"llvm-spirv-19": _CONDA("llvm-spirv-19"),
    r"llvm-spirv": _DEBIAN("llvm-spirv-15"),
    r"spirv-cross": _DEBIAN("spirv-cross"),
    r"spirv-|SPIRV-Tools": _CONDA("spirv-tools=2026.4"),
    r"glslang": _CONDA("glslang"),
    r"glslc": _CONDA("shaderc"),
    r"poclcc": _CONDA("pocl-cpu"),
    r"clang": _DEBIAN("clang-15"),
    r"^[gc]\+\+ ": _DEBIAN("g++"),
    r"^(\S+) is not installed": _DEBIAN(r"\1"),
}


def summarize_skips(reasons):
    """One line for each reason, the most costly first."""
    counts = Counter(reason.removeprefix("Skipped: ").split(": ")[0] for reason in reasons)
    for reason, count in counts.most_common():
        matches = ((re.search(pattern, reason), advice) for pattern, advice in _ADVICE.items())
        advice = next((f": {found.expand(advice)}" for found, advice in matches if found), "")
        yield f"{count:5} skipped, as {reason}{advice}"
