"""A draw with the WGSL, and one with nirpy's SPIR-V for both stages, give the same picture."""

import pytest

SOURCE = """
struct Varyings {
    @builtin(position) position: vec4f,
    @location(0) corrected: vec2f,
    @location(1) @interpolate(linear) straight: vec2f,
    @location(2) @interpolate(flat) corner: u32,
}

@group(0) @binding(0) var picture: texture_2d<f32>;
@group(0) @binding(1) var blend: sampler;

@vertex fn corner(@builtin(vertex_index) index: u32) -> Varyings {
    let at = array(vec2(-0.95, -0.9), vec2(0.95, -0.8), vec2(0.1, 0.95))[index];
    return Varyings(vec4(at, 0.5, 1) * f32(index + 1), at, at, index + 5);
}

@fragment fn shade(in: Varyings, @builtin(front_facing) is_front: bool) -> @location(0) vec4f {
    let uv = in.position.xy / 16;
    let texels = textureSample(picture, blend, uv, vec2(1, 0))
        + textureSampleBias(picture, blend, uv, 1);
    let slopes = vec2(dpdx(in.straight.x), fwidthFine(in.corrected.y));
    return texels + vec4(in.corrected + slopes, in.straight.x, f32(in.corner + u32(is_front)));
}
"""


def draw(webgpu, code):
    device = webgpu.device
    picture = device.create_texture(
        size=(16, 16, 1), format="rgba8unorm", mip_level_count=2, usage="TEXTURE_BINDING|COPY_DST"
    )
    for level, side in enumerate((16, 8)):
        texels = bytes((index * 37 + level) % 251 for index in range(side * side * 4))
        place = {"texture": picture, "mip_level": level}
        device.queue.write_texture(place, texels, {"bytes_per_row": side * 4}, (side, side, 1))
    return webgpu.draw(code, [picture.create_view(), device.create_sampler()], 16)


@pytest.mark.parametrize("optimize", [False, True])
def test_same_picture(webgpu, to_spirv, optimize):
    expected = draw(webgpu, SOURCE)
    assert len(set(expected)) > 250
    assert draw(webgpu, to_spirv(SOURCE, optimize)) == pytest.approx(expected, abs=1e-4)
