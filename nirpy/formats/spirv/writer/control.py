"""Writes a function: one walk turns the tree into blocks, which `blocks.simplify` then thins."""

from __future__ import annotations

from typing import Final, final

from nirpy.analysis.jumps import AS_LOOP, AS_SWITCH, JumpPlan, needs_no_merge
from nirpy.formats.spirv import opcodes as Op
from nirpy.formats.spirv.grammar import CORE, table
from nirpy.formats.spirv.meanings import CARRIED_TERMINATORS
from nirpy.formats.spirv.writer.arithmetic import write_alu
from nirpy.formats.spirv.writer.binding_indices import with_early_indices
from nirpy.formats.spirv.writer.blocks import Block, Edge, simplify
from nirpy.formats.spirv.writer.carried import carried_operands
from nirpy.formats.spirv.writer.constants import initialize_by_code
from nirpy.formats.spirv.writer.debug import Lines
from nirpy.formats.spirv.writer.debug_values import DebugValues
from nirpy.formats.spirv.writer.declarations import (
    encode,
    literal_words,
    operand_id,
    scalar_id,
    type_id,
)
from nirpy.formats.spirv.writer.early_reads import EarlyReads, evaluate_now
from nirpy.formats.spirv.writer.images import HANDLE_KINDS, use_handle
from nirpy.formats.spirv.writer.intrinsics import write_intrinsic
from nirpy.formats.spirv.writer.limits import MAX_CASES, MAX_LOCALS, MAX_NESTING, check_limit
from nirpy.formats.spirv.writer.loop_phis import order_phis
from nirpy.formats.spirv.writer.operands import use, use_integer
from nirpy.formats.spirv.writer.output import unsupported
from nirpy.formats.spirv.writer.pending import bring_into_scope, can_hold, defer_deref
from nirpy.formats.spirv.writer.values import Values, integer_base, with_base
from nirpy.ir.control import HALT, RETURN, Body, Construct, Exit, If, Join, Jump, Loop, Phi, Switch
from nirpy.ir.instructions import Alu, Call, Deref, Instr, Intrinsic
from nirpy.ir.ops.intrinsics import CARRIED, MAY_EXIT
from nirpy.ir.types import B1, U32, VECTOR, Type
from nirpy.ir.values import ALU, DEREF, INTRINSIC, JUMP, LITERAL_KINDS, PHI, Value

_KILLS: Final = ("discard", "terminate", "discard_if", "terminate_if", "demote_if")


@final
class BodyWriter:
    def __init__(self, values: Values) -> None:
        self.values = values
        self.out = values.out
        self.lines = Lines(values)
        self.debug_values = DebugValues(values, self.lines)
        self.blocks = [values.entry]
        self.starts: dict[object, Block] = {}  # of each Join, and of each arm of an if
        self.edges: dict[tuple[Instr, Join], Edge] = {}
        self.phis: dict[Join, list[Phi]] = {}
        self.plan: JumpPlan | None = None
        self.header: Block | None = None  # of the innermost construct with a merge instruction
        self.outer_headers: dict[Construct, Block | None] = {}
        self.spare_continues: dict[Construct, Block] = {}
        self.open_blocks: list[Block] = []  # those of the bodies that the walk is in
        self.body_starts: list[int] = []  # where each of those bodies starts in that list
        self.has_ended = False  # an intrinsic has ended the block, so its `halt` need not

    def write(self) -> list[Block]:
        values, lines, checks_scopes = self.values, self.lines, self.out.suits_wgpu
        initialize_by_code(values)
        early_reads = None if self.out.is_kernel else EarlyReads(values.function)
        function, described = values.function, self.debug_values.before
        for instr in with_early_indices(function) if checks_scopes else function.instructions():
            kind, source = instr.kind, instr.source
            if source is not lines.source and source is not None and kind != PHI and kind != JUMP:
                lines.move_to(source)
            if described and instr in described:
                self.debug_values.hold_place(described[instr])
            if checks_scopes and kind != PHI and len(self.blocks) > 1:
                for src in instr.srcs:
                    if src.kind == DEREF:
                        bring_into_scope(values, src)
            if kind == DEREF and isinstance(instr, Deref):
                defer_deref(values, instr)
            elif kind == INTRINSIC and isinstance(instr, Intrinsic):
                if not (instr.op.flags & MAY_EXIT and self._write_kill(instr)):
                    write_intrinsic(values, instr)
                if early_reads is not None and early_reads.needs_copy(instr):
                    evaluate_now(values, instr)
            elif kind == ALU and isinstance(instr, Alu):
                write_alu(values, instr)
            elif isinstance(instr, Phi):
                if instr not in values.results:  # a loop's are added with its header
                    self._add_phi(instr)
            elif isinstance(instr, Call):
                self._write_call(instr)
            elif isinstance(instr, Construct):
                self._open(instr)
            else:
                self._end_body(instr)
        check_limit(len(values.function.locals), MAX_LOCALS, "variables in a function")
        depth = 0
        for block in self.blocks:
            depth = max(depth, block.depth)
        check_limit(depth, MAX_NESTING, "levels of control flow")
        for join, phis in self.phis.items():
            self._fill_phis(join, phis)
        kept = simplify(self.blocks, not self.out.is_kernel, self.out.suits_wgpu)
        for join, phis in self.phis.items():
            if not self.starts[join].is_gone:  # or their names would name nothing
                for phi, (_, id) in zip(phis, self.starts[join].phis):
                    values.describe(phi, values.results[phi].type, id, 0)
        self.debug_values.fill_places(kept, self.blocks)
        return kept

    def _start(self, block: Block) -> None:
        block.construct = self.header
        block.depth = 0 if self.header is None else self.header.depth + 1
        self.blocks.append(block)
        self.open_blocks.append(block)
        self.values.block = block
        self.lines.start_block()

    def _block_of(self, place: Join | Body) -> Block:
        found = self.starts.get(place)
        if found is None:
            found = self.starts[place] = Block()
        return found

    def _add_phi(self, phi: Phi) -> None:
        values = self.values
        if len(phi.srcs) == 1:
            values.results[phi] = values.result(phi.srcs[0])
            return
        type, id = self._phi_type(phi), self.out.new_id()
        values.block.phis.append((type_id(self.out, type), id))
        values.record(phi, type, id)
        self.phis.setdefault(phi.join, []).append(phi)

    def _phi_type(self, phi: Phi) -> Type:
        """That of its sources, if they agree; those along a back edge are not yet known."""
        found: Type | None = None
        for src in phi.srcs:
            if src.kind & LITERAL_KINDS:
                continue
            known = self.values.results.get(src)
            type = src.type if known is None else known.type
            if type.kind != VECTOR or (found is not None and type is not found):
                return phi.type
            found = type
        return found if found and can_hold(self.values, phi, found.base, phi.srcs) else phi.type

    def _fill_phis(self, join: Join, phis: list[Phi]) -> None:
        values = self.values
        for index, edge in enumerate(join.edges):
            ids = [use(values, phi.srcs[index], values.type_of(phi)) for phi in phis]
            self.edges[edge, join].values = ids
        onward = phis[-1].next
        if isinstance(onward, Jump):
            index = onward.join.edges.index(onward)
            passed = [phi.srcs[index] for phi in self.phis.get(onward.join, [])]
            self.starts[join].only_passes_on = all(p.use_count == passed.count(p) for p in phis)

    def _write_call(self, call: Call) -> None:
        values, callee = self.values, call.callee
        values.callees[callee] = None
        ids = [operand_id(self.out, callee)]
        for src, param in zip(call.srcs, callee.params):
            is_handle = param.type.kind in HANDLE_KINDS
            ids.append(use_handle(values, src) if is_handle else use(values, src, param.type))
        values.define(
            call, callee.return_type, values.emit(Op.FunctionCall, callee.return_type, ids)
        )

    def _condition(self, value: Value) -> int:
        if value.type.bit_size == 1:
            return use(self.values, value, B1)
        ids = [use_integer(self.values, value), scalar_id(self.out, U32, 0)]
        return self.values.emit(Op.INotEqual, B1, ids)

    def _write_kill(self, instr: Intrinsic) -> bool:
        """Write an intrinsic that ends its block in SPIR-V. False for any other."""
        name, block, after = instr.op.name, self.values.block, instr.next
        is_last = isinstance(after, Exit) and after.how != RETURN
        if name not in _KILLS:
            if CORE.numbers.get(name.removeprefix(CARRIED), 0) not in CARRIED_TERMINATORS:
                return False
            opcode, operands = carried_operands(self.values, instr, name)
        elif name.startswith("terminate") and not self.out.is_foreign:
            opcode, operands = Op.TerminateInvocation, []
        else:
            opcode, operands = Op.Kill, []
        if is_last and not name.endswith("_if"):
            block.opcode, block.operands, self.has_ended = opcode, operands, True
            return True
        condition = (
            self._condition(instr.srcs[0]) if name.endswith("_if") else scalar_id(self.out, B1, 1)
        )
        arm, merge = Block(), Block()
        block.opcode, block.operands = Op.BranchConditional, [condition]
        block.merge, merge.is_named = merge, True
        Edge(block, arm)
        Edge(block, merge)
        self._start(arm)
        arm.construct, arm.depth = block, block.depth + 1
        if name == "demote_if":
            self.values.effect(Op.DemoteToHelperInvocation, [])
            arm.branch(merge)
        else:
            arm.opcode, arm.operands = opcode, operands
        self._start(merge)
        return True

    def _open(self, construct: Construct) -> None:
        if self.plan is None and not self.out.is_kernel:
            self.plan = JumpPlan(self.values.function, switch_breaks=not self.out.suits_wgpu)
            if not self.plan.is_legal:
                raise unsupported(
                    "a jump leaves several loops or switches at once; run lower_jumps first"
                )
        self.outer_headers[construct] = self.header
        self.body_starts.append(len(self.open_blocks))
        if isinstance(construct, If):
            self._open_if(construct)
        elif isinstance(construct, Loop):
            header = self._block_of(construct.head)
            self.edges[construct, construct.head] = self.values.block.branch(header)
            self._open_loop(construct, header, self._block_of(construct.latch))
        elif isinstance(construct, Switch):
            self._open_switch(construct)
        elif self.plan is not None:
            self._open_scope(construct, self.plan.nestings[construct].form)

    def _merge_at(self, header: Block, join: Join, hinted: Construct, kind: str) -> None:
        """Give `header` a merge instruction. A kernel has one only to carry hints."""
        if not self.out.is_kernel:
            self.header = header
        elif not hinted.decorations or (isinstance(hinted, Loop) and len(hinted.head.edges) == 1):
            return
        header.merge = merge = self._block_of(join)
        merge.is_named = True
        rows = [(table(kind).named(hint.name), hint) for hint in hinted.decorations]
        hints = {row.number: hint for row, hint in rows if row is not None}
        if hints:
            numbers = [number for bit in sorted(hints) for number in hints[bit].operands]
            header.control = encode(self.out, [kind], (sum(hints), *numbers), [])

    def _open_if(self, construct: If) -> None:
        block = self.values.block
        block.opcode, block.operands = Op.BranchConditional, [self._condition(construct.srcs[0])]
        for body in construct.bodies:
            Edge(block, self._block_of(body))
        scope = None if self.plan is None else self.plan.selections.get(construct)
        if scope is not None:
            self._merge_at(block, scope.exit, construct, "SelectionControl")
            self.outer_headers[construct] = block
        elif not needs_no_merge(construct):
            self._merge_at(block, construct.exit, construct, "SelectionControl")
        self._start(self._block_of(construct.bodies[0]))

    def _open_loop(self, loop: Construct, header: Block, latch: Block) -> None:
        """The header holds the phis; the first block of the body may later join it."""
        self._start(header)
        self._merge_at(header, loop.exit, loop, "LoopControl")
        if header.merge is not None:
            header.continue_target, latch.is_named = latch, True
        phis = loop.head.phis() if isinstance(loop, Loop) else []
        to_copy: list[Phi] = []
        if not self.out.is_kernel:
            phis, to_copy = order_phis(loop, phis)
        for phi in phis:
            self._add_phi(phi)
        body = Block()
        header.branch(body)
        self._start(body)
        for phi in to_copy:
            evaluate_now(self.values, phi)

    def _open_switch(self, switch: Switch) -> None:
        values, block = self.values, self.values.block
        selector = values.type_of(switch.srcs[0])
        type = with_base(selector, integer_base(selector), 1)
        block.opcode, block.operands = Op.Switch, [use(values, switch.srcs[0], type)]
        self._merge_at(block, switch.exit, switch, "SelectionControl")
        for index, literals in enumerate(switch.cases):
            entry = switch.entry(index)
            edge = self.edges[switch, entry] = Edge(block, self._block_of(entry))
            if index == switch.default and self.out.suits_wgpu:
                literals = ()  # wgpu would run the next case for them
            edge.literals = [literal_words(self.out, type, literal) for literal in literals]
            edge.target.is_case = not self.out.is_kernel
        check_limit(sum([len(e.literals) for e in block.exits]), MAX_CASES, "values in a switch")
        block.default = switch.default
        self._start(self._block_of(switch.entry(0)))

    def _open_scope(self, scope: Construct, form: int) -> None:
        block = self.values.block
        if form == AS_SWITCH:
            block.opcode, block.operands = Op.Switch, [scalar_id(self.out, U32, 0)]
            self._merge_at(block, scope.exit, scope, "SelectionControl")
            self._start(Edge(block, Block()).target)
            self.values.block.is_case = True
        elif form == AS_LOOP:
            header = block.branch(Block()).target
            latch = self.spare_continues[scope] = Block()
            latch.branch(header)
            self._open_loop(scope, header, latch)

    def _end_body(self, end: Instr) -> None:
        body = end.body
        assert body is not None
        owner = body.owner
        if isinstance(end, Jump):
            self.edges[end, end.join] = self.values.block.branch(self._block_of(end.join))
        elif self.has_ended:
            self.has_ended = False
        elif isinstance(owner, Loop) and body is owner.bodies[1] and self.header is not None:
            self.values.block.branch(self._block_of(owner.head))  # even if it is never reached
        elif isinstance(end, Exit):
            self._write_exit(end)
        if owner is None:
            return
        while len(self.open_blocks) > self.body_starts[-1]:
            self.open_blocks.pop().has_ended = True
        if body.following is not None:
            self._start(self._block_of(body.following.entry or body.following))
            return
        self.body_starts.pop()
        if owner in self.spare_continues:
            self._start(self.spare_continues[owner])
        self.header = self.outer_headers[owner]
        self._start(self._block_of(owner.exit))

    def _write_exit(self, exit: Exit) -> None:
        block, function = self.values.block, self.values.function
        if exit.how == RETURN and exit.srcs:
            block.opcode = Op.ReturnValue
            block.operands = [use(self.values, exit.srcs[0], function.return_type)]
        elif exit.how == RETURN:
            block.opcode = Op.Return
        elif exit.how == HALT:
            if function not in self.out.entry_functions:
                raise unsupported(f"{function.name} ends the invocation: inline it first")
            block.opcode = Op.Return
