"""The flags of spirv-opt, which `nirpy-spirv-opt`, `nirpy opt` and `nirpy.spirv_opt` share."""
