# Compiles shaders with glslc, and optimizes them with nirpy.
#
#     cmake -S examples/cmake -B build && cmake --build build
#
# Give -DSPIRV_OPT=/path/to/spirv-opt to build the same project with spirv-opt.

cmake_minimum_required(VERSION 3.21)
project(shaders LANGUAGES NONE)

find_program(GLSLC glslc HINTS "$ENV{VULKAN_SDK}/bin" REQUIRED)
find_program(SPIRV_OPT nirpy-spirv-opt REQUIRED)

# add_shader(NAME SOURCE [FLAG...]) builds NAME.spv. The flags reach the optimizer before -O.
function(add_shader name source)
  set(environment --target-env=vulkan1.1)
  cmake_path(ABSOLUTE_PATH source NORMALIZE)
  set(compiled "${CMAKE_CURRENT_BINARY_DIR}/${name}.unoptimized")
  set(optimized "${CMAKE_CURRENT_BINARY_DIR}/${name}.spv")
  add_custom_command(
    OUTPUT "${compiled}"
    COMMAND "${GLSLC}" ${environment} $<$<CONFIG:Debug>:-g> -MD -MF "${compiled}.d"
            "${source}" -o "${compiled}"
    DEPENDS "${source}"
    DEPFILE "${compiled}.d"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_command(
    OUTPUT "${optimized}"
    COMMAND "${SPIRV_OPT}" ${environment} ${ARGN} -O $<$<NOT:$<CONFIG:Debug>>:--strip-debug>
            "${compiled}" -o "${optimized}"
    DEPENDS "${compiled}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target("${name}" ALL DEPENDS "${optimized}")
endfunction()

add_shader(tonemap ../shaders/tonemap.frag)
add_shader(box box.comp)
add_shader(box_wide box.comp --set-spec-const-default-value "0:128 1:4" --freeze-spec-const)
