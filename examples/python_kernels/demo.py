"""Run a few kernels on the GPU, and compare each with NumPy."""

from math import sqrt

import numpy as np
from device import atomic_add, subgroup_min, subgroup_sum
from launch import compile_kernel, launch

TILE = 4
TILE_AREA = TILE * TILE


def saxpy(i: int, a: float, x: list[float], y: list[float]):
    y[i] += a * x[i]


def clamp(n: int, low: int, high: int) -> int:
    if n < low:
        return low
    return min(n, high)


def moving_rms(i: int, radius: int, signal: list[float], out: list[float]):
    total = 0.0
    for offset in range(-radius, radius + 1):
        sample = signal[clamp(i + offset, 0, len(signal) - 1)]
        total += sample * sample
    out[i] = sqrt(total / (2 * radius + 1))


def gcd(i: int, xs: list[int], ys: list[int], out: list[int]):
    a = xs[i]
    b = ys[i]
    while b != 0:
        rest = a % b
        a = b
        b = rest
    out[i] = abs(a)


def bucket(i: int, width: int, xs: list[int], out: list[int]):
    if xs[i] > -500 and not xs[i] > 500:
        out[i] = xs[i] // 8
    else:
        out[i] = xs[i] // width


def matmul(i: int, width: int, depth: int, a: list[float], b: list[float], out: list[float]):
    """Each invocation keeps a tile of `out` in registers. Its sides are multiples of TILE."""
    top = i // (width // TILE) * TILE
    left = i % (width // TILE) * TILE
    sums = [0.0] * TILE_AREA
    b_row = [0.0] * TILE
    for k in range(depth):
        for column in range(TILE):
            b_row[column] = b[k * width + left + column]
        for row in range(TILE):
            factor = a[(top + row) * depth + k]
            for column in range(TILE):
                sums[row * TILE + column] += factor * b_row[column]
    for row in range(TILE):
        for column in range(TILE):
            out[(top + row) * width + left + column] = sums[row * TILE + column]


def total(i: int, stride: int, xs: list[int], out: list[int]):
    """`stride` invocations sum `xs`. Each subgroup, whatever its size, adds to `out` once."""
    own = 0
    for k in range(i, len(xs), stride):
        own += xs[k]
    together = subgroup_sum(own)
    if i == subgroup_min(i):
        atomic_add(out, 0, together)


def check(kernel, args, expected, count=None):
    """The last argument is the kernel's output."""
    launch(kernel, count or len(expected), *args)
    np.testing.assert_allclose(args[-1], expected, rtol=1e-5, atol=1e-6)
    print(f"{kernel.__name__}: {len(compile_kernel(kernel))} bytes of SPIR-V, matches NumPy")


def main():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(2, 1000)).astype(np.float32)
    m, n = random.integers(-1000, 1000, (2, 1000), np.int32)
    check(saxpy, [2.5, x, y.copy()], 2.5 * x + y)
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(x, 3, "edge"), 7)
    check(moving_rms, [3, x, np.zeros_like(x)], np.sqrt((windows**2).mean(axis=1)))
    check(gcd, [m, n, np.zeros_like(m)], np.gcd(m, n))
    check(bucket, [-7, m, np.zeros_like(m)], np.where((m > -500) & (m <= 500), m // 8, m // -7))
    a, b = random.random((24, 37), np.float32), random.random((37, 20), np.float32)
    product = (a @ b).ravel()
    args = [20, 37, a.ravel(), b.ravel(), np.zeros_like(product)]
    check(matmul, args, product, product.size // TILE_AREA)
    check(total, [150, m, np.zeros(1, np.int32)], [m.sum()], 150)


if __name__ == "__main__":
    main()
