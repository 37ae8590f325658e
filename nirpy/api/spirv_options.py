"""The environment that a SPIR-V module is written for."""

from __future__ import annotations

from nirpy.arguments import one_of
from nirpy.errors import InputError

# The latest minor version of SPIR-V 1 that each accepts, by the names that spirv-opt gives them.
ENVIRONMENTS = {
    **{f"spv1.{minor}": minor for minor in range(7)},
    **{"vulkan1.0": 0, "vulkan1.1": 3, "vulkan1.1spv1.4": 4, "vulkan1.2": 5},
    **{"vulkan1.3": 6, "vulkan1.4": 6},
    **{f"opengl{version}": 0 for version in ("4.0", "4.1", "4.2", "4.3", "4.5")},
    **{
        f"opencl{version}{profile}": minor
        for version, minor in (("1.2", 0), ("2.0", 0), ("2.1", 0), ("2.2", 2))
        for profile in ("", "embedded")
    },
}


class SpirvOptions:
    """Options for `dumps(shader, "spv", options)`. `target_env` is a name such as "vulkan1.3"."""

    def __init__(self, target_env: str | None = None) -> None:
        if target_env is not None:
            one_of(target_env, ENVIRONMENTS, "environment")
        self.target_env = target_env

    @property
    def has_demote(self) -> bool:
        """Can every consumer in the environment demote a fragment? SPIR-V 1.6 made that core."""
        return self.target_env is not None and ENVIRONMENTS[self.target_env] >= 6

    def check_version(self, module: bytes) -> None:
        is_little_endian = module[0] == 3
        name, minor = (
            self.target_env,
            module[5 if is_little_endian else 6],
        )
        if name is not None and minor > ENVIRONMENTS[name]:
            latest = ENVIRONMENTS[name]
            raise InputError(
                f"the module is SPIR-V 1.{minor}, but {name} allows at most 1.{latest}"
            )
