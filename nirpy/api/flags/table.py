"""Each flag of spirv-opt 2026.4, with what nirpy does for it or why it is refused."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from nirpy.api.flags import edits, unused, values
from nirpy.api.flags.strip import strip_debug
from nirpy.ir import Shader

SPIRV_OPT_VERSION = "2026.4"


class Edit:
    """A change that the user can see, made to the shader or to the words of its module.

    `on_words` names an edit in `formats/spirv/editing`. Both kinds are given the flag's value, or
    what is preserved if the flag takes none. An edit that `is_last` waits for all the passes,
    which would undo it or leave it incomplete.
    """

    def __init__(
        self,
        on_shader: Callable[[Shader, Any], None] | None = None,
        on_words: str = "",
        is_last: bool = False,
    ) -> None:
        self.on_shader = on_shader
        self.on_words = on_words
        self.is_last = is_last


class Flag:
    """`steps` are pipelines and edits. A flag that `takes` a value has its name and its reader.

    The value may be left out if its name is in brackets. In a pipeline, `=N` stands for it.
    """

    def __init__(
        self,
        summary: str,
        *steps: str | Edit,
        takes: tuple[str, Callable[[str], object]] | None = None,
        is_refused: bool = False,
    ) -> None:
        self.summary = summary
        self.steps = steps
        self.takes = takes
        self.is_refused = is_refused


def _passes(pipeline: str, takes: tuple[str, Callable[[str], object]] | None = None) -> Flag:
    return Flag(f"runs {pipeline}", pipeline, takes=takes)


def _refused(work: str) -> Flag:
    return Flag(f"nirpy does not {work}", is_refused=True)


_DROP = Edit(unused.drop_unused)
_PRUNE = Edit(unused.prune_interfaces)
_SIMPLIFY = "simplify,dce"
_BRANCHES = "simplify,dead_cf,dce"
_PROMOTE = "vars_to_ssa,copy_prop,dce"
_FORWARD = "vars_to_ssa,copy_prop_vars,dead_write_vars,copy_prop,dce"
_DEAD_CODE = "remove_dead_functions,repeat(dce,remove_dead_variables)"
_INLINE = "inline_functions(force),remove_dead_functions"
_COUNTERS = f"vars_to_ssa,repeat({_BRANCHES})"  # loops are counted in SSA form
_HOIST = f"{_COUNTERS},promote_in_loops,hoist_invariants(registers=9999,scalars=9999)"
_COUNT = ("N", values.positive)
_DONE_BY_WRITING = Flag("writes the module anew, which has this effect", "")
_FOR_THE_VALIDATOR = Flag("accepted: nirpy does not check the rule that it relaxes")
_NON_SEMANTIC = Flag(
    "drops NonSemantic instructions and HLSL reflection", Edit(on_words="strip_nonsemantic")
)
_SPLITTING = _refused("split or merge descriptors")

FLAGS = {
    "-O": Flag("optimizes, and drops unused declarations", "O", _DROP),
    "-Os": Flag("the same, with less inlining and unrolling", "Os", _DROP),
    "--legalize-hlsl": Flag("makes an HLSL compiler's output valid", "legalize", _DROP, _PRUNE),
    # Settings, which hold wherever they stand
    "--target-env": Flag(
        "refuses a SPIR-V version that is too new for ENV, such as vulkan1.1",
        takes=("ENV", values.environment),
    ),
    "--preserve-bindings": Flag("keeps unused bindings"),
    "--preserve-interface": Flag("keeps all that the entry points list"),
    "--preserve-spec-constants": Flag("keeps unused specialization constants"),
    "--skip-validation": Flag("validates neither the input nor the passes"),
    "--validate-after-all": Flag("accepted: this is the default"),
    "--print-all": Flag("prints the shader before each pass, as NIR text"),
    "--time-report": Flag("prints the time of each pass"),
    "--max-id-bound": Flag(
        "accepted: nirpy stays below the default bound", takes=("N", values.id_bound)
    ),
    "--before-hlsl-legalization": _FOR_THE_VALIDATOR,
    "--relax-block-layout": _FOR_THE_VALIDATOR,
    "--relax-logical-pointer": _FOR_THE_VALIDATOR,
    "--relax-struct-store": _FOR_THE_VALIDATOR,
    "--scalar-block-layout": _FOR_THE_VALIDATOR,
    "--skip-block-layout": _FOR_THE_VALIDATOR,
    "--workgroup-scalar-block-layout": _FOR_THE_VALIDATOR,
    # Visible effects
    "--set-spec-const-default-value": Flag(
        "changes the defaults of specialization constants",
        Edit(on_words="set_defaults"),
        takes=('"ID:VALUE ..."', values.constant_values),
    ),
    "--freeze-spec-const": Flag(
        "fixes each specialization constant at its default", Edit(edits.freeze)
    ),
    "--fold-spec-const-op-composite": Flag(
        "computes the constants that depend only on fixed ones", Edit(edits.fold_frozen)
    ),
    "--strip-debug": Flag(
        "drops names, lines and debug records",
        Edit(lambda shader, _: strip_debug(shader), "strip_debug", is_last=True),
    ),
    "--strip-nonsemantic": _NON_SEMANTIC,
    "--strip-reflect": _NON_SEMANTIC,
    "--compact-ids": Flag("numbers ids without gaps", Edit(on_words="compact_ids", is_last=True)),
    "--canonicalize-ids": Flag(
        "numbers ids so that modules compress well together",
        Edit(on_words="canonicalize_ids", is_last=True),
    ),
    "--trim-capabilities": Flag(
        "drops unused capabilities and extensions", Edit(on_words="trim_capabilities", is_last=True)
    ),
    "--flatten-decorations": Flag(
        "replaces decoration groups", Edit(on_words="flatten_decorations", is_last=True)
    ),
    "--relax-float-ops": Flag(
        "marks float operations RelaxedPrecision", Edit(on_words="relax_float_ops")
    ),
    "--eliminate-dead-code-aggressive": Flag(
        "removes dead code, and drops unused declarations", _DEAD_CODE, _DROP
    ),
    "--eliminate-dead-variables": Flag(
        "drops global variables that nothing refers to", Edit(unused.drop_unlisted_variables)
    ),
    "--eliminate-dead-const": Flag("drops unused constants", Edit(unused.drop_unused_constants)),
    "--remove-unused-interface-variables": Flag("lists only what each entry point uses", _PRUNE),
    "--switch-descriptorset": Flag(
        "moves bindings to another set", Edit(edits.switch_set), takes=("FROM:TO", values.two_sets)
    ),
    "--resolve-binding-conflicts": Flag(
        "renumbers bindings that share a number", Edit(edits.resolve_binding_conflicts)
    ),
    "--modify-maximal-reconvergence": Flag(
        "adds or removes the MaximallyReconvergesKHR execution mode",
        Edit(edits.set_reconvergence),
        takes=("add|remove", values.addition),
    ),
    "--remove-dont-inline": Flag("lets every function be inlined", Edit(edits.allow_inlining)),
    # Optimizations
    "--ccp": _passes(f"repeat({_BRANCHES})"),
    "--cfg-cleanup": _passes("dead_cf"),
    "--combine-access-chains": _passes("opt_deref,dce"),
    "--convert-local-access-chains": _passes(_PROMOTE),
    "--copy-propagate-arrays": _passes(f"{_FORWARD},remove_dead_variables"),
    "--eliminate-dead-branches": _passes(_BRANCHES),
    "--eliminate-dead-functions": _passes("remove_dead_functions"),
    "--eliminate-dead-inserts": _passes("copy_prop,dead_components,dce"),
    "--eliminate-insert-extract": _passes(_SIMPLIFY),
    "--eliminate-local-multi-store": _passes(_PROMOTE),
    "--eliminate-local-single-block": _passes(_FORWARD),
    "--eliminate-local-single-store": _passes(_FORWARD),
    "--fix-func-call-param": _passes(_INLINE),
    "--if-conversion": _passes("opt_if,dce"),
    "--inline-entry-points-exhaustive": _passes(_INLINE),
    "--inline-entry-points-opaque": _passes(_INLINE),
    "--local-redundancy-elimination": _passes(_SIMPLIFY),
    "--loop-invariant-code-motion": _passes(_HOIST),
    "--loop-unroll": _passes(f"repeat({_COUNTERS},unroll_marked)"),
    "--loop-unroll-partial": _passes(f"{_COUNTERS},unroll_marked(factor=N),{_BRANCHES}", _COUNT),
    "--loop-unswitch": _passes(f"{_HOIST},unswitch_loops,{_BRANCHES}"),
    "--merge-blocks": _passes("dead_cf"),
    "--merge-return": _passes("merge_returns"),
    "--private-to-local": _passes("lower_global_vars_to_local"),
    "--reduce-load-size": _passes(f"{_FORWARD},dead_components", ("[RATIO]", values.fraction)),
    "--redundancy-elimination": _passes(_SIMPLIFY),
    "--remove-duplicates": _DONE_BY_WRITING,
    "--scalar-replacement": _passes(f"split_struct_vars,{_PROMOTE}", ("[N]", values.whole)),
    "--simplify-instructions": _passes(_SIMPLIFY),
    "--ssa-rewrite": _passes(_PROMOTE),
    "--strength-reduction": _passes(_SIMPLIFY),
    "--unify-const": _DONE_BY_WRITING,
    "--vector-dce": _passes("copy_prop,dead_components,dce"),
    # It prepares functions for spirv-opt's inliner. nirpy's takes them as they are.
    "--wrap-opkill": _passes("dead_cf"),
    # nirpy has no pass of the same kind, so these run all that it has.
    "--code-sink": _passes("O"),
    "--loop-fission": _passes("O", _COUNT),
    "--loop-fusion": _passes("O", _COUNT),
    "--loop-peeling": _passes("O"),
    "--loop-peeling-threshold": Flag("accepted: nirpy sets its own budgets", takes=_COUNT),
    # Parts of legalization
    "--fix-storage-class": _passes("legalize_hlsl"),
    "--interpolate-fixup": _passes("legalize_hlsl"),
    "--fix-opextinst-opcodes": _DONE_BY_WRITING,
    # Refused
    "--amd-ext-to-khr": _refused("replace AMD's extensions"),
    "--convert-relaxed-to-half": _refused("narrow arithmetic to 16 bits"),
    "--convert-to-sampled-image": _SPLITTING,
    "--convert-to-untyped": _refused("make pointers untyped"),
    "--descriptor-array-scalar-replacement": _SPLITTING,
    "--descriptor-composite-scalar-replacement": _SPLITTING,
    "--descriptor-scalar-replacement": _SPLITTING,
    "--eliminate-dead-input-components": _refused("shorten input arrays"),
    "--eliminate-dead-members": _refused("remove members from structs"),
    "--graphics-robust-access": _refused("clamp the indices in SPIR-V"),
    "--legalize-multidim-array": _SPLITTING,
    "--replace-desc-array-access-using-var-index": _SPLITTING,
    "--replace-invalid-opcode": _refused("remove instructions that a stage forbids"),
    "--split-combined-image-sampler": _SPLITTING,
    "--spread-volatile-semantics": _refused("mark built-in variables volatile"),
    "--struct-packing": _refused("change the layout of a struct"),
    "--upgrade-memory-model": _refused("change the memory model"),
    "--workaround-1209": _refused("replace OpUnreachable in loops"),
}
