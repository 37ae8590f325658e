"""The type of each index that nirpy understands. Names and spellings are Mesa's."""

from __future__ import annotations

from typing import TypeVar

from nirpy.ir.modes import ALL_MODES, GENERIC_MODES, MODES_BY_NAME
from nirpy.ir.ops.indices import Index
from nirpy.ir.ops.members import IntFlag, StrEnum

Word = TypeVar("Word", bound=str)
Member = TypeVar("Member", bound=StrEnum)


class SyncScope(StrEnum):
    """The invocations that take part in a barrier or an atomic."""

    NONE = "NONE"
    INVOCATION = "INVOCATION"
    SUBGROUP = "SUBGROUP"
    SHADER_CALL = "SHADER_CALL"
    WORKGROUP = "WORKGROUP"
    QUEUE_FAMILY = "QUEUE_FAMILY"
    DEVICE = "DEVICE"
    CROSS_DEVICE = "CROSS_DEVICE"


class Ordering(IntFlag):
    NONE = 0
    ACQ = 1
    REL = 2
    AVAILABLE = 4
    VISIBLE = 8
    SEQ_CST = 16
    VOLATILE = 32


class Rounding(StrEnum):
    DEFAULT = "undef"  # toward zero for an integer, and else to nearest even
    NEAREST_EVEN = "rtne"
    UP = "ru"
    DOWN = "rd"
    TOWARD_ZERO = "rtz"


class Combiner(StrEnum):
    """What an atomic or a reduction does. One that an ALU row computes has that row's name."""

    IADD = "iadd"
    FADD = "fadd"
    IMUL = "imul"
    FMUL = "fmul"
    IMIN = "imin"
    UMIN = "umin"
    FMIN = "fmin"
    IMAX = "imax"
    UMAX = "umax"
    FMAX = "fmax"
    IAND = "iand"
    IOR = "ior"
    IXOR = "ixor"
    ISUB = "isub"
    INC_WRAP = "inc_wrap"
    DEC_WRAP = "dec_wrap"
    XCHG = "xchg"
    CMPXCHG = "cmpxchg"
    FCMPXCHG = "fcmpxchg"
    LOAD = "load"
    STORE = "store"


_REDUCTIONS = [
    Combiner(name)
    for name in "iadd fadd imul fmul imin umin fmin imax umax fmax iand ior ixor".split()
]
_ATOMICS = [each for each in Combiner if each not in (Combiner.IMUL, Combiner.FMUL)]
_MODES = {**MODES_BY_NAME, "generic": GENERIC_MODES, "all": ALL_MODES, "none": 0, "0": 0, "": 0}


def _one_of(name: str, words: list[Word], default: Word | None = None) -> Index[Word]:
    known = {str(word): word for word in words}
    return Index(name, known.__getitem__, f"one of {', '.join(words)}", default)


def _member(name: str, enum: type[Member]) -> Index[Member]:
    """The first member is the default. Old dumps give a member by its number."""
    members = list(enum)
    known = {key: each for n, each in enumerate(members) for key in (each.value, str(n))}
    return Index(name, known.__getitem__, f"one of {', '.join(members)}", members[0])


def _number(name: str) -> Index[int]:
    return Index(name, int, "a number", 0)


def _ordering(text: str) -> Ordering:
    words = {word.strip().upper() for word in text.split("|")} - {"", "0"}
    return Ordering(sum([Ordering[word] for word in words]))


def _modes(text: str) -> int:
    mask = 0
    for word in text.split("|"):
        mask |= _MODES[word.strip()]
    return mask


def _number_kind(name: str) -> Index[str]:
    """A type such as `float32` is read as its kind in a signature. The operand has the size."""
    kinds = {"float": "f", "int": "i", "uint": "u", "bool": "u"}
    return Index(name, lambda text: kinds[text.rstrip("0123456789")], "a type such as float32")


_TRUTH = {"true": True, "1": True, "false": False, "0": False}

ATOMIC_OP = _one_of("atomic_op", _ATOMICS)
REDUCTION_OP = _one_of("reduction_op", _REDUCTIONS)
EXECUTION_SCOPE = _member("execution_scope", SyncScope)
MEMORY_SCOPE = _member("memory_scope", SyncScope)
MEM_SEMANTICS = Index("mem_semantics", _ordering, "orderings such as ACQ|REL", Ordering.NONE)
MEM_MODES = Index("mem_modes", _modes, "modes such as ssbo|shared", 0)
UNEQUAL_SEMANTICS = _number("unequal_semantics")  # of a swap that fails
SRC_TYPE = _number_kind("src_type")
DEST_TYPE = _number_kind("dest_type")
ROUNDING_MODE = _member("rounding_mode", Rounding)
SATURATE = Index("saturate", _TRUTH.__getitem__, "true or false", False)
IMAGE_ARRAY = Index("image_array", _TRUTH.__getitem__, "true or false", False)
EXTEND = _one_of("extend", ["none", "sign", "zero"], "none")
BASE = _number("base")
COMPONENT = _number("component")
ALIGN_MUL = _number("align_mul")
ALIGN_OFFSET = _number("align_offset")
DESC_SET = _number("desc_set")
BINDING = _number("binding")
CLUSTER_SIZE = _number("cluster_size")
GATHER_COMPONENT = _number("gather_component")
STREAM_ID = _number("stream_id")
SIZE = _number("size")
