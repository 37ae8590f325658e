#version 450
// A box filter over a row of samples. The host, or the build, chooses its two sizes.

layout(local_size_x = 32, local_size_x_id = 0) in;
layout(constant_id = 1) const uint RADIUS = 1;

layout(binding = 0) readonly buffer Samples { float samples[]; };
layout(binding = 1) writeonly buffer Means { float means[]; };

shared float window[gl_WorkGroupSize.x + 2 * RADIUS];

void main() {
    uint first = gl_WorkGroupID.x * gl_WorkGroupSize.x;
    for (uint i = gl_LocalInvocationID.x; i < window.length(); i += gl_WorkGroupSize.x)
        window[i] = samples[first + i];
    barrier();

    float sum = 0.0;
    for (uint i = 0; i <= 2 * RADIUS; i++)
        sum += window[gl_LocalInvocationID.x + i];
    means[gl_GlobalInvocationID.x] = sum / float(2 * RADIUS + 1);
}
