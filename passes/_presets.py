"""The pipelines behind `-O`, `-Os`, `-Ofast` and `--legalize-hlsl`."""

_PIPELINE = """
    remove_dead_functions, {inline}, lower_global_vars_to_local,
    settle(
        vars_to_ssa, simplify, dead_cf, dce,
        copy_prop_vars, split_struct_vars, combine_stores, dead_write_vars(trim=false),
        constant_tables, opt_if, dead_components, copy_prop_loops, {unroll}
    ),
    legalize_hlsl, drop_dead_members, {loops} nest_early_exits,
    vars_to_ssa, simplify, dead_cf, dce,
    remove_dead_variables, vectorize_private, dce
"""
_LOOPS = "promote_in_loops,"  # for speed, and may add code

OPTIMIZE = _PIPELINE.format(inline="inline_functions", unroll="loop_unroll", loops=_LOOPS)
OPTIMIZE += ", hoist_invariants"  # last, since it leaves nothing to clear up
# Invariant products of matrices leave their loops first, and only those that stay are taken apart.
OPTIMIZE_FAST = _PIPELINE.format(
    inline="inline_functions", unroll="loop_unroll", loops=f"regroup_floats, {_LOOPS}"
)
OPTIMIZE_FAST += ", hoist_invariants, order_matrix_chains, simplify, dce"
OPTIMIZE_SIZE = _PIPELINE.format(
    inline="inline_functions(growth=1, slack=500)", unroll="loop_unroll(size=32)", loops=""
)
LEGALIZE = _PIPELINE.format(inline="inline_functions(force)", unroll="loop_unroll", loops="")
