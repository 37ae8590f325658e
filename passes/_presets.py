"""The pipelines behind `-O`, `-Os`, `-Ofast` and `--legalize-hlsl`."""

_CORE = """
    vars_to_ssa, simplify, dead_cf, dce,
    copy_prop_vars, split_struct_vars, combine_stores, dead_write_vars(trim=false),
    constant_tables, opt_if, dead_components, copy_prop_loops, {unroll}
"""
# Ranges cost too much for every round. The second group repeats the core only if they find work.
_PIPELINE = """
    remove_dead_functions, {inline}, lower_global_vars_to_local,
    settle(CORE),
    settle(CORE, fold_ranges, shrink_arrays),
    legalize_hlsl, drop_dead_members, {loops} nest_early_exits,
    vars_to_ssa, simplify, dead_cf, dce,
    repeat(remove_dead_variables, dce), vectorize_private, dce
""".replace("CORE", _CORE)
_LOOPS = "promote_in_loops,"  # for speed, and may add code

OPTIMIZE = _PIPELINE.format(inline="inline_functions", unroll="loop_unroll", loops=_LOOPS)
OPTIMIZE += ", hoist_invariants"  # last, since it leaves nothing to clear up
# Invariant products of matrices leave their loops first, and only those that stay are taken apart.
OPTIMIZE_FAST = _PIPELINE.format(
    inline="inline_functions", unroll="loop_unroll", loops=f"regroup_floats, {_LOOPS}"
)
OPTIMIZE_FAST += ", hoist_invariants, order_matrix_chains, simplify, dce"
OPTIMIZE_SIZE = _PIPELINE.format(
    inline="inline_functions(growth=1, slack=500)",
    unroll="loop_unroll(size=32, per_element=0)",
    loops="",
)
LEGALIZE = _PIPELINE.format(inline="inline_functions(force)", unroll="loop_unroll", loops="")
