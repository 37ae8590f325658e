"""Look for a counterexample that the interpreter confirms.

The solver's model may rest on a value of an unknown function that no device gives. So it only
says what to put into the inputs, and the interpreter decides.
"""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from typing import Final

from nirpy.errors import LimitError, UnsupportedError
from nirpy.interp import interface
from nirpy.interp.comparison import Comparison, Pair, Round
from nirpy.interp.doubts import doubt
from nirpy.interp.faults import RunError
from nirpy.interp.generated import GeneratedInputs, Survey
from nirpy.ir.shader import EntryPoint, Shader
from nirpy.ir.specialization import Specialization
from nirpy.prover.bits import linear
from nirpy.prover.budget import Budget, ExhaustedError
from nirpy.prover.questions import Model
from nirpy.prover.terms import Term

_STEPS: Final = 30_000
_GENERATED_ROUNDS: Final = 8
_PLAIN_ROUNDS: Final = (0, 3)  # the second has one invocation and overlapping bindings
_LARGEST_OFFSET: Final = 1 << 32


class Replay:
    def __init__(
        self,
        shaders: tuple[Shader, Shader],
        entries: tuple[EntryPoint, EntryPoint],
        private_volatile: bool,
    ) -> None:
        self.shaders = shaders
        self.survey = Survey(shaders[0])
        self.pair = Pair(self.survey, entries[0], shaders[1], entries[1], _STEPS, Comparison())
        self.pair.private_volatile = private_volatile

    def generated(self, budget: Budget) -> str:
        """Try the inputs that `compare` would."""
        return self._first_problem(range(_GENERATED_ROUNDS), {}, budget)

    def modelled(self, model: Model, budget: Budget) -> str:
        return self._first_problem(_PLAIN_ROUNDS, model, budget)

    def _first_problem(self, rounds: Iterable[int], model: Model, budget: Budget) -> str:
        self.pair.before_run = budget.check
        with suppress(ExhaustedError):
            for number in rounds:
                budget.check()
                if problem := self._play(number, model):
                    return problem
        return ""

    def _play(self, number: int, model: Model) -> str:
        try:
            inputs = GeneratedInputs(self.survey, self.pair.entries[0].function, 0, number, None)
            _specialize(inputs, model)
            round = Round(self.pair, inputs, number)
            if model:
                _place(round, _fill(inputs, model))
            _, problem = round.judge(round.run_original())
        except (RunError, UnsupportedError, LimitError):
            return ""
        is_real = problem and not doubt(*self.shaders, *self.pair.keys)
        return problem + round.describe(0) if is_real else ""


def _named(model: Model, kind: str) -> list[Term]:
    inputs = [term for term in model if term.op == "apply" and isinstance(term.data, tuple)]
    return [term for term in inputs if term.data[0] == kind]


def _specialize(inputs: GeneratedInputs, model: Model) -> None:
    for term in _named(model, "specialization"):
        inputs.specialization[term.data[1]] = model[term]
    inputs.constants = Specialization(inputs.survey.shader, inputs.specialization)


def _argument(term: Term) -> str:
    """The name of the entry point's argument that the term is a lane of, or ""."""
    name = term.data[0] if term.op == "apply" and isinstance(term.data, tuple) else None
    is_argument = isinstance(name, tuple) and name[0] == "argument"
    return interface.argument_key(name[1]) if name and is_argument else ""


def _fill(inputs: GeneratedInputs, model: Model) -> dict[tuple[str, int], int]:
    """Put the model's values where the programs will find them. Returns them by memory and byte."""
    values: dict[tuple[str, int], int] = {}
    params = inputs.survey.shader.entry_points[0].function.params if _has_one(inputs) else []
    pointers = {interface.argument_key(n) for n, p in enumerate(params) if p.type.space.modes}
    for term, value in model.items():
        key, start = _argument(term), 0
        if key and key not in pointers:
            start = term.data[1] * (term.width >> 3)
            inputs.contents(key, params[int(key.split()[1])].type if params else None)
        elif term.op == "load":
            key, start = _source(term, model)
        else:
            continue
        if key and 0 <= start < _LARGEST_OFFSET:
            values[key, start] = value
            _put(inputs, inputs.memory_of(key), start, value, term.width >> 3)
    return values


def _has_one(inputs: GeneratedInputs) -> bool:
    return len(inputs.survey.shader.entry_points) == 1


def _source(load: Term, model: Model) -> tuple[str, int]:
    memory, root, offset = load.args
    while memory.op in ("store", "ite"):
        memory = memory.args[-1 if memory.op == "ite" else 0]
    if memory.op != "apply" or memory.data[0] != "memory":
        return "", 0
    if root.op == "apply":
        return ("", 0) if root.args else (root.data[1], model[offset])
    for atom in linear(offset)[1]:
        if _argument(atom) and atom in model and offset.width == atom.width:
            start = (model[offset] - model[atom]) % (1 << offset.width)
            return interface.target_key(_argument(atom)), start
    return memory.data[1], model[offset]


def _put(inputs: GeneratedInputs, key: str, start: int, value: int, size: int) -> None:
    contents = inputs.contents(key, None)
    contents.size = max(contents.size, start + size)
    for at, byte in enumerate(value.to_bytes(size, "little"), start):
        shift = (at & 3) * 8
        contents.words[at >> 2] = contents.word(at >> 2) & ~(0xFF << shift) | byte << shift


def _place(round: Round, values: dict[tuple[str, int], int]) -> None:
    """Run the one invocation that the model speaks of."""
    group, local = [], []
    for axis, size in enumerate(round.size):
        position, index = divmod(values.get(("input GlobalInvocationId", axis * 4), 0), size)
        group.append(values.get(("input WorkgroupId", axis * 4), position))
        local.append(values.get(("input LocalInvocationId", axis * 4), index) % size)
    if (flat := values.get(("input LocalInvocationIndex", 0))) is not None:
        width, height, depth = round.size
        local = [flat % width, flat // width % height, flat // (width * height) % depth]
    round.group, round.local_ids = tuple(group), [tuple(local)]
