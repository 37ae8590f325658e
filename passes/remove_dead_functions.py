"""Remove the functions that no entry point or exported function can reach.

    impl unused { ... }     =>  impl main { ... }
    impl main { ... }

Such a function can never run. One that an instruction names as a callback counts as reached. A
shader with neither entry points nor exported functions keeps all its functions, since any of them
may be the one that matters.
"""

from __future__ import annotations

from nirpy.analysis.calls import reached_from
from nirpy.analysis.references import pinned_functions
from nirpy.ir import Shader
from nirpy.manager.protocol import Context, shader_pass


def remove_dead_functions(shader: Shader, context: Context) -> bool:
    if len(shader.functions) == 1:
        return False
    live = set(reached_from(list(pinned_functions(shader))))
    if len(live) == len(shader.functions) or not context.rewrite("remove uncalled functions"):
        return False
    shader.functions = [function for function in shader.functions if function in live]
    return True


PASS = shader_pass("remove_dead_functions", "Remove uncalled functions", remove_dead_functions)
