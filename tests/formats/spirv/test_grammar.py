"""The grammar knows all that the installed SPIRV-Tools does.

If this fails, run `tools/generate_spirv_grammar.py` on the newest SPIRV-Headers.
"""

import ctypes
import struct
from pathlib import Path

import pytest

from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, MAGIC, table

UNIVERSAL_1_6 = 25
NUMBERS = range(1 << 14)  # Khronos has handed out those below 8,000
BITS = [1 << shift for shift in range(32)]
# For each kind of number, the opcode and the words that lead up to one.
PREFIXES = {
    "Capability": [Op.Capability],
    "Decoration": [Op.Decorate, 1],
    "BuiltIn": [Op.Decorate, 1, table("Decoration").numbers["BuiltIn"]],
    "ExecutionMode": [Op.ExecutionMode, 1],
    "StorageClass": [Op.TypePointer, 1],
    "FPEncoding": [Op.TypeFloat, 1, 8],
    "MemoryAccess": [Op.Store, 1, 1],
    "ImageOperands": [Op.ImageWrite, 1, 1, 1],
    "LoopControl": [Op.LoopMerge, 1, 1],
    "TensorAddressingOperands": [CORE.numbers["OpCooperativeMatrixStoreTensorNV"], 1, 1, 1, 0],
}


class Diagnostic(ctypes.Structure):
    _fields_ = (("position", ctypes.c_size_t * 3), ("message", ctypes.c_char_p))


@pytest.fixture(scope="module")
def is_known(program):
    """Asks the tools' parser about one instruction. A process for each would take minutes."""
    prefix = Path(program("spirv-val")).resolve().parents[1]
    paths = sorted(prefix.glob("lib*/libSPIRV-Tools-shared.*"))
    library = ctypes.CDLL(paths[0] if paths else program("libSPIRV-Tools-shared.so"))
    library.spvContextCreate.restype = ctypes.c_void_p
    context = ctypes.c_void_p(library.spvContextCreate(UNIVERSAL_1_6))

    def ask(opcode, *operands):
        words = [MAGIC, 0x10600, 0, 2, 0, len(operands) + 1 << 16 | opcode, *operands]
        data, count = struct.pack(f"={len(words)}I", *words), ctypes.c_size_t(len(words))
        found = ctypes.POINTER(Diagnostic)()
        library.spvBinaryParse(context, None, data, count, None, None, ctypes.byref(found))
        message = found.contents.message if found else b""
        library.spvDiagnosticDestroy(found)
        return not message or message.startswith(b"End of input")

    yield ask
    library.spvContextDestroy(context)


def test_every_opcode_is_in_the_grammar(is_known):
    theirs = {opcode for opcode in NUMBERS if is_known(opcode)}
    assert {Op.Load, CORE.numbers["OpTraceRayKHR"]} <= theirs
    assert theirs - set(CORE.lines) == set()


@pytest.mark.parametrize("kind", PREFIXES)
def test_every_enumerant_is_in_the_grammar(is_known, kind):
    ours = table(kind)
    theirs = {n for n in (BITS if ours.is_mask else NUMBERS) if is_known(*PREFIXES[kind], n)}
    assert len(theirs) >= 2
    assert theirs - set(ours.lines) == set()


def test_a_promoted_name_still_stands_for_its_number():
    assert CORE.named("OpControlBarrierArriveINTEL") is CORE.named("OpControlBarrierArriveEXT")
    assert table("Capability").named("CooperativeMatrixReductionsNV").number == 5430
