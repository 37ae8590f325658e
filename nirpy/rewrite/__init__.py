"""The edits that passes share. See docs/rewrite.md."""

from typing import TYPE_CHECKING

from nirpy.exports import lazily

if TYPE_CHECKING:
    from nirpy.ir.builder import CountedLoop as CountedLoop
    from nirpy.ir.clone import *
    from nirpy.ir.debug_records import *
    from nirpy.ir.retyping import *
    from nirpy.ir.spills import *
    from nirpy.ir.ssa import *
    from nirpy.ir.unreachable import *
    from nirpy.ir.watches import forget_lanes as forget_lanes
    from nirpy.rewrite.addresses import *
    from nirpy.rewrite.control import *
    from nirpy.rewrite.copies import *
    from nirpy.rewrite.loops import *
    from nirpy.rewrite.matrices import *
    from nirpy.rewrite.patterns import *
    from nirpy.rewrite.reassembly import *
    from nirpy.rewrite.rules import *
    from nirpy.rewrite.values import *
else:
    _HOMES = {
        "nirpy.ir.builder": "CountedLoop",
        "nirpy.ir.clone": "Cloner",
        "nirpy.ir.debug_records": "mark_inlined mark_made_local",
        "nirpy.ir.retyping": "inherit_types",
        "nirpy.ir.spills": "Spills",
        "nirpy.ir.ssa": "PhiBudget Slot SsaWalk promote_variables sole_value",
        "nirpy.ir.unreachable": "cut_off is_unreachable prune_unreachable remove_from",
        "nirpy.ir.watches": "forget_lanes",
        ".addresses": "Offset ZERO_OFFSET deref_at_byte remove_if_unused resized_integer",
        ".control": "add_jump builder_before ends_with_jump_to hoist move_range "
        "redirect resolve_phis values_on_edge",
        ".copies": "MAX_UNROLLED can_split is_splittable split_copy",
        ".loops": "hoist_from",
        ".matrices": "fold_matrix_op",
        ".patterns": "Rules",
        ".reassembly": "ALL_LANES MAX_LEAVES Piece Plan build_value pieces_used plan_value",
        ".rules": "Rewriter apply_rules",
        ".values": "aggregate_of can_stand_for constant_aggregate forward in_layout part_of peel "
        "remove_if_dead retyped",
    }
    __all__, __getattr__ = lazily(__name__, _HOMES)
