"""The pipelines behind `-O`, `-Os`, `-Ofast` and `--legalize-hlsl`."""

_CORE = """
    vars_to_ssa, simplify, dead_cf, dce,
    copy_prop_vars, split_struct_vars, combine_stores(masks=false),
    dead_write_vars(trim=false),
    constant_tables, opt_if, dead_components, {unroll}
"""
# The second group adds what is too costly or too rare for every round. It repeats the core only if
# that finds work.
_PIPELINE = """
    remove_dead_functions, {inline}, lower_global_vars_to_local,
    settle(CORE),
    settle(CORE, fold_ranges, copy_prop_loops, drop_dead_members, {promote} shrink_arrays),
    {legalize}, {floats} nest_early_exits,
    vars_to_ssa, simplify, dead_cf, dce,
    repeat(remove_dead_variables, dce), vectorize_private, dce
""".replace("CORE", _CORE)


def _pipeline(
    inline: str = "inline_functions",
    unroll: str = "loop_unroll",
    promote: str = "",
    floats: str = "",
    legalize: str = "legalize_hlsl",
) -> str:
    return _PIPELINE.format(
        inline=inline, unroll=unroll, promote=promote, floats=floats, legalize=legalize
    )


# Work leaves loops only for speed, since that may add code. Hoisting leaves nothing to clear up.
OPTIMIZE = _pipeline(promote="promote_in_loops,") + ", hoist_invariants"
# Invariant products of matrices leave their loops first, and only those that stay are taken apart.
OPTIMIZE_FAST = _pipeline(promote="promote_in_loops,", floats="regroup_floats,")
OPTIMIZE_FAST += ", hoist_invariants, order_matrix_chains, simplify, dce"
OPTIMIZE_SIZE = _pipeline(
    inline="inline_functions(growth=1, slack=500)", unroll="loop_unroll(size=32, per_element=0)"
)
LEGALIZE = _pipeline(inline="inline_functions(force)", legalize="legalize_hlsl(assume_hlsl)")
