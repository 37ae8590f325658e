"""Make valid what HLSL's front ends leave for the optimizer to mend, or say why it cannot be.

    @store_deref (&material.albedo, %texture)  =>  tex %texture, ...
    %t = @load_deref (&material.albedo)
    tex %t, ...

Vulkan wants each access to name its resource, texel offsets to be constants, and interpolation to
name an input. HLSL lets all of these pass through variables and calls. A module with no such
obstacle is only looked at. In any other, calls are inlined, the variables that hold resources
become values, and the counted loops that an obstacle depends on are unrolled, whatever the budgets
and hints say. Each step is an ordinary optimization, so behaviour is kept.

An obstacle that is left, such as a texture that is chosen at run time, is an error. Only SPIR-V
with logical addressing is checked, and a library may be mended after it is linked. GLSL
allows variable offsets, so in a module that names no language they are an error only with
`assume_hlsl`, which `--legalize-hlsl` sets.
"""

from nirpy.ir import Shader
from nirpy.manager.protocol import Context, shader_pass
from nirpy.passes.legalize_hlsl.obstacles import Legality


def legalize_hlsl(shader: Shader, context: Context) -> bool:
    legality = Legality(shader, context.options["assume_hlsl"])
    if not legality.applies or not (legality.obstacles() or legality.nested_bindings()):
        return False
    from nirpy.passes.legalize_hlsl.driver import remove_obstacles  # which few runs need

    return remove_obstacles(shader, legality, context)


PASS = shader_pass(
    "legalize_hlsl",
    "Make an HLSL compiler's SPIR-V valid, whatever it costs",
    legalize_hlsl,
    {"assume_hlsl": False},
)
