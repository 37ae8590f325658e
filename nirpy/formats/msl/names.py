"""Identifiers. Every name that the user chose reaches the output through a `Namer`."""

from __future__ import annotations

import re
from typing import Final, final

MAX_NAME_LENGTH: Final = 200

_KEYWORDS: Final = frozenset(
    """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default defined delete do double dynamic_cast else enum explicit
    export extern false final float for friend goto if inline int long mutable namespace new
    noexcept not not_eq nullptr operator or or_eq override private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast
    struct switch template this thread_local throw true try typedef typeid typename typeof union
    unsigned using virtual void volatile wchar_t while xor xor_eq
    kernel vertex fragment mesh object visible intersection device constant thread threadgroup
    threadgroup_imageblock ray_data object_data coherent metal nirpy std as_type array sampler
    is_function_constant_defined size_t ptrdiff_t intptr_t uintptr_t vec packed_vec matrix
    interpolant assert offsetof NULL NAN INFINITY MAXFLOAT MAXHALF MAXBFLOAT NDEBUG
    """.split()
)

# What `using namespace metal` brings in. A member may have such a name; nothing else does.
_LIBRARY: Final = frozenset(
    """
    main abs absdiff access acos acosh addsat address all any array_ref asin asinh atan atan2 atanh
    atomic bias border_color ceil clamp clz command_buffer compare_func component compute_command
    compute_pipeline_state coord copysign cos cosh cospi cross ctz depth_stencil_state determinant
    dfdx dfdy discard_fragment distance distance_squared divide dot exp exp10 exp2 extract_bits fabs
    faceforward fast fdim filter floor fma fmax fmax3 fmedian3 fmin fmin3 fmod fract frexp fwidth
    get_num_samples get_sample_position gradient2d gradient3d gradientcube hadd ilogb imageblock
    imageblock_slice insert_bits interpolation isfinite isinf isnan isnormal isordered
    isunordered ldexp length length_squared level lod_clamp log log10 log2 mad24 madhi madsat
    mag_filter max max3 max_anisotropy median3 mem_flags min min3 min_filter min_lod_clamp
    mip_filter mix modf mul24 mulhi nextafter normalize numeric_limits os_log patch_control_point
    popcount pow powr precise primitive_type r_address raytracing reduction reflect refract
    render_command render_pipeline_state reverse_bits rhadd rint rotate round rsqrt s_address
    saturate select sign signbit sin sincos sinh sinpi smoothstep sparse_color sqrt step subsat
    t_address tan tanh tanpi tensor topology transpose trunc uniform make_uniform
    visible_function_table cull_mode winding triangle_fill_mode depth_clip_mode
    conditional enable_if is_same integral_constant bool_constant true_type false_type declval
    """.split()
)

# Families of type names and macros.
_TYPE_OR_MACRO: Final = re.compile(
    r"(packed_)?(bool|u?char|u?short|u?int|u?long|half|b?float|double|u?llong)(\d+(x\d+)?)?$"
    r"|u?int\d+_t$|(texture|depth)(\dd|cube|_buffer)(_ms)?(_array)?$"
    r"|(M|METAL|MTL|NIRPY|FLT|HALF|DBL|BFLT|FP|HUGE|TARGET)_[A-Z0-9_]+$"
    r"|[SU]?(CHAR|SHRT|INT|LONG|LLONG)\d*_(MIN|MAX|BIT)$"
)
_LIBRARY_FAMILY: Final = re.compile(
    r"(atomic|simd|simdgroup|quad|memory_order|thread_scope|threadgroup|pack|unpack)(_\w+)?$"
    r"|(rgba?|srgba|rg|r)\d+\w*(norm|f|e5)$|(is|add|remove|make)_(const|volatile|cv|reference|"
    r"pointer|signed|unsigned|integral|floating_point|arithmetic|scalar|vector|array|null_\w+)"
    r"(_[tv])?$"
)
# How their names begin, if not with a capital. It spares most names the slow expressions.
_FAMILY_STARTS: Final = tuple(
    """bool bfloat char depth double float half int llong long pack short texture u add_ atomic is_
    make_ memory_order quad r simd srgba thread""".split()
)
_NOT_IN_NAME: Final = re.compile(r"\W+")
_NOT_ALPHANUMERIC: Final = re.compile(r"[^A-Za-z0-9]+")


def _legal(wish: str, fallback: str, is_member: bool) -> str:
    # Leading and doubled underscores are the implementation's.
    is_plain = wish.isascii() and wish.isidentifier() and "__" not in wish
    name = (wish if is_plain else _NOT_ALPHANUMERIC.sub("_", wish)).lstrip("_") or fallback
    if name[0].isdigit():
        return f"{fallback}_{name}"
    if name in _KEYWORDS or (not is_member and name in _LIBRARY):
        return name + "_"
    if not (name.startswith(_FAMILY_STARTS) or name[0].isupper()):
        return name
    if _TYPE_OR_MACRO.match(name) or (not is_member and _LIBRARY_FAMILY.match(name)):
        return "user_" + name
    return name


def member_namer(types: list[str]) -> Namer:
    """For a struct whose members have these types. A member would hide a name that they use."""
    names = Namer(for_members=True)
    names.taken.update(_NOT_IN_NAME.split(" ".join(types)))
    return names


@final
class Namer:
    """Hands out legal names, each once. A function's namer has the module's as `outer`.

    No name shadows another, though the module goes on naming things after a function has begun.
    """

    def __init__(self, outer: Namer | None = None, for_members: bool = False) -> None:
        self.outer = outer
        self.for_members = for_members
        self.taken: set[str] = set()
        self.taken_inside: set[str] = set()
        self.last_suffix: dict[str, int] = {}

    def claim(self, wish: str, fallback: str = "v") -> str:
        name = stem = _legal(wish[:MAX_NAME_LENGTH], fallback, self.for_members)
        while self._is_taken(name):
            suffix = self.last_suffix[stem] = self.last_suffix.get(stem, 0) + 1
            name = _legal(f"{stem}_{suffix}", fallback, self.for_members)
        self.taken.add(name)
        if self.outer is not None:
            self.outer.taken_inside.add(name)
        return name

    def _is_taken(self, name: str) -> bool:
        if name in self.taken or name in self.taken_inside:
            return True
        return self.outer is not None and name in self.outer.taken
