#version 450
layout(local_size_x = 4) in;
layout(set = 1, binding = 0) uniform Settings { vec3 unused; float factor; } settings;
layout(set = 0, binding = 0) buffer Data { uint count; float items[]; } data;

void main() { data.items[gl_LocalInvocationIndex] *= settings.factor; }
