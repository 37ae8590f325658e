"""What passes and writers need to know about a shader. See docs/analysis.md."""

from typing import TYPE_CHECKING

from nirpy.exports import lazily

if TYPE_CHECKING:
    from nirpy.analysis.aliasing import *
    from nirpy.analysis.buffer_views import *
    from nirpy.analysis.cache import *
    from nirpy.analysis.calls import *
    from nirpy.analysis.conditions import *
    from nirpy.analysis.constants import *
    from nirpy.analysis.dominance import *
    from nirpy.analysis.effects import *
    from nirpy.analysis.extents import *
    from nirpy.analysis.footprints import *
    from nirpy.analysis.induction import *
    from nirpy.analysis.intervals import *
    from nirpy.analysis.jumps import *
    from nirpy.analysis.lanes import *
    from nirpy.analysis.locations import *
    from nirpy.analysis.loop_bodies import *
    from nirpy.analysis.loops import *
    from nirpy.analysis.offsets import *
    from nirpy.analysis.ranges import *
    from nirpy.analysis.references import *
    from nirpy.analysis.rounding import *
    from nirpy.analysis.termination import *
    from nirpy.analysis.texture_uses import *
    from nirpy.analysis.textures import *
    from nirpy.analysis.trips import *
    from nirpy.analysis.uniformity import *
    from nirpy.analysis.volatility import *
    from nirpy.ir.host import needs_loop_guards as needs_loop_guards
else:
    _HOMES = {
        ".aliasing": "Span UNKNOWN_SIZE aliasing_modes are_apart bindings_may_alias may_overlap "
        "on_any_trip may_overlay roots_may_alias span_at",
        ".buffer_views": "DESCRIPTOR_TYPES access_obstacle binding_key block_dimensions "
        "resource_index_of "
        "is_storage_only",
        ".cache": "cached",
        ".calls": "called_functions callees_first calls_in functions_run_by reached_from",
        ".conditions": "Fact RELATIONS source_lane",
        ".constants": "evaluate is_same_value",
        ".dominance": "DominatorWalk",
        ".effects": "can_remove can_reorder can_speculate is_ordered_like modes_acquired "
        "modes_read modes_released modes_written reads_stored_handle",
        ".extents": "accessed_span has_overlapping_bounds is_span_certain lane_spans memcpy_size",
        ".footprints": "Footprint",
        ".induction": "Counting EntryTest Induction counting_of entry_test induction_of "
        "passes_first_time value_on_entry",
        ".intervals": "Range",
        ".jumps": "JumpPlan Nesting",
        ".lanes": "lane_origin lanes_in lanes_read lanes_read_by",
        ".locations": "FAR Frame Location Locations Root is_past_end is_same_view",
        ".loop_bodies": "ALWAYS LoopBody NEVER UNDER_GUARD cannot_fault loops_of sources_in",
        ".loops": "ancestors earliest_after enclosing is_in_continue_list is_inside is_invariant "
        "loops_around",
        ".offsets": "MAX_ALIGN alignment_at chain_of is_step_known known_alignment part_at "
        "parts_at power_of_two_in step_offset uncast",
        ".ranges": "Ranges",
        ".references": "Uses escaped_locals mentioned pinned_functions variable_derefs "
        "variables_reached written_variables",
        ".rounding": "RoundingFreedom",
        ".termination": "ends_invocation may_not_end surely_ends",
        ".textures": "COORDINATE_LANES LEVEL_ROLES has_1d_level has_signed_coordinate "
        "innermost is_projective texture_sources",
        ".texture_uses": "READ STORED TextureRoot TextureUses WRITTEN root_of texture_use "
        "used_texture",
        ".trips": "Formula TripCount count_trips runs_on_each_trip",
        ".uniformity": "STATIC UNIFORM VARYING has_uniform_index needs_uniform_index "
        "uniformities uniformity_in",
        ".volatility": "Volatility of_parameters of_variable",
        "nirpy.ir.host": "needs_loop_guards",
    }
    __all__, __getattr__ = lazily(__name__, _HOMES)
