"""Rules of SPIR-V (section 2.16) and Vulkan that a pass could break, and spirv-val lets pass.

This reads spirv-dis's text, so that it shares no code with nirpy.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

HANDLES = {"OpTypeImage", "OpTypeSampler", "OpTypeSampledImage", "OpTypeAccelerationStructureKHR"}
CHAINS = {"OpAccessChain", "OpInBoundsAccessChain", "OpPtrAccessChain"}
CHOICES = {"OpPhi", "OpSelect"}
RESOURCES = {"UniformConstant", "Uniform", "StorageBuffer"}
# What a module may do with a type that it can store but not compute with.
MOVES = {"OpLoad", "OpStore", "OpCopyObject", "OpFConvert", "OpSConvert", "OpUConvert"}


@dataclass
class Instruction:
    id: str
    op: str
    words: list
    block: str  # empty outside a function's blocks


class Module:
    def __init__(self, text):
        self.instructions, self.ids, self.decorations = [], {}, defaultdict(dict)
        self.capabilities, block = set(), ""
        for id, op, rest in re.findall(r"(?m)^ *(?:(%\w+) = )?(Op\w+) *(.*)", text):
            block = id if op == "OpLabel" else "" if op == "OpFunctionEnd" else block
            made = Instruction(id, op, rest.split(), block)
            self.instructions.append(made)
            self.ids[id] = made
            if op == "OpDecorate":
                self.decorations[made.words[0]][made.words[1]] = made.words[2:]
            elif op == "OpCapability":
                self.capabilities.add(rest)
        self.ids.pop("", None)

    def type_of(self, instruction):
        found = self.ids.get(instruction.words[0]) if instruction.id and instruction.words else None
        is_typed = found and found.op.startswith("OpType") and "OpType" not in instruction.op
        return found if is_typed else None

    def uses(self):
        """Each instruction of a function, with each value that it reads and the value's type."""
        for user in self.instructions:
            for word in user.words if user.block else ():
                if word in self.ids and (type := self.type_of(self.ids[word])):
                    yield user, self.ids[word], type

    def holds(self, type, is_wanted):
        """Is the type, or a part of it, wanted? What a pointer points to is no part."""
        if is_wanted(type) or type.op in HANDLES | {"OpTypePointer"}:
            return is_wanted(type)
        parts = [self.ids[word] for word in type.words if word in self.ids]
        return any(self.holds(part, is_wanted) for part in parts if part.op.startswith("OpType"))


def _handle_rules(module, user, value, type):
    if type.op in HANDLES:
        if user.op in CHOICES:
            yield "a handle is chosen"
        made_here = value.op in ("OpLoad", "OpSampledImage", "OpCompositeExtract")
        if made_here and value.block != user.block:
            yield "a handle is used in another block"


def _pointer_rules(module, user, value, type):
    if type.op != "OpTypePointer":
        return
    is_physical = type.words[0] == "PhysicalStorageBuffer" or "Addresses" in module.capabilities
    is_variable = any(name.startswith("VariablePointers") for name in module.capabilities)
    if user.op in CHOICES and not is_physical:
        if not is_variable:
            yield "a logical pointer is chosen"
        elif module.holds(module.ids[type.words[1]], lambda part: part.op == "OpTypeMatrix"):
            yield "a variable pointer reaches a matrix"
    if user.op == "OpArrayLength" and value.op in CHOICES and not is_physical:
        yield "a variable pointer has a length"
    if type.words[0] == "PhysicalStorageBuffer" and module.ids[type.words[1]].op == "OpTypeMatrix":
        is_access = user.op in CHAINS or (user.op in MOVES and value.id in user.words[:2])
        if value.op not in CHAINS or not is_access:
            yield "a physical pointer to a matrix leaves its struct"


def _storage_only_rules(module, user, value, type):
    def is_storage_only(part):
        if part.op not in ("OpTypeInt", "OpTypeFloat") or int(part.words[0]) >= 32:
            return False
        is_ieee = part.op == "OpTypeInt" or len(part.words) == 1
        return is_ieee and part.op.removeprefix("OpType") + part.words[0] not in module.capabilities

    computes = user.op not in MOVES or "Constant" in value.op or value.op == "OpUndef"
    if computes and "Shader" in module.capabilities and module.holds(type, is_storage_only):
        yield "a storage-only type is computed with"


def violations(module):
    rules = (_handle_rules, _pointer_rules, _storage_only_rules)
    return {name for use in module.uses() for rule in rules for name in rule(module, *use)}


def _descriptor_index(module, value):
    """The variable that a pointer or handle comes from, and its first index."""
    found = []
    while value.op != "OpVariable":
        if value.op not in CHAINS | {"OpLoad", "OpImage", "OpCopyObject", "OpImageTexelPointer"}:
            if value.op != "OpSampledImage":
                return []
            found += _descriptor_index(module, module.ids[value.words[2]])
        source = module.ids[value.words[1]]
        if source.op == "OpVariable" and value.op in CHAINS and len(value.words) > 2:
            is_array = "Array" in module.ids[module.type_of(source).words[1]].op
            if is_array and source.words[1] in RESOURCES:
                found.append((source, module.ids[value.words[2]]))
        value = source
    return found


def dynamic_accesses(module):
    """For each array of descriptors, by set and binding: whether its accesses are NonUniform.

    Vulkan wants that decoration on the very operand that an access takes.
    """
    found = defaultdict(set)
    for user, value, type in module.uses():
        is_image_access = (
            type.op in HANDLES and user.op.startswith("OpImage") and user.op != "OpImage"
        )
        is_memory_access = type.op == "OpTypePointer" and type.words[0] != "UniformConstant"
        if is_image_access or (is_memory_access and re.match("OpLoad|OpStore|OpAtomic", user.op)):
            for variable, index in _descriptor_index(module, value):
                if index.block:
                    binding = module.decorations[variable.id]
                    key = (*binding.get("DescriptorSet", ()), *binding.get("Binding", ()))
                    found[key].add("NonUniform" in module.decorations[value.id])
    return found


def newly_broken(before, after):
    """The rules that the module `after` breaks and `before` keeps. Both are spirv-dis's text."""
    old, new = Module(before), Module(after)
    broken = violations(new) - violations(old)
    had = dynamic_accesses(old)
    if any(had[key] == {True} and False in now for key, now in dynamic_accesses(new).items()):
        broken.add("an access is no longer NonUniform")
    return broken
