"""Translate a subset of Python into a compute shader.

A kernel's first parameter is the invocation's number. The others are `int`, `float`, `list[int]`
or `list[float]`, all of 32 bits. A variable keeps the type of its first value. It may call
annotated functions of its module, and `abs`, `min`, `max`, `len`, `int`, `float` and `sqrt`.
`[0.0] * 16` makes a local array, and whole numbers of its module are constants. The functions of
`device.py` work across invocations.
"""

import ast
import inspect
import textwrap
from collections.abc import Callable

from floor_division import FLOOR_DIV

from nirpy import Shader, ShaderBuilder, UsageError
from nirpy.ir import Deref, Function, Type, Value, Variable, types
from nirpy.ir.types import B1, F32, I32, UNSIZED
from nirpy.ir.values import constant_int

WORKGROUP_SIZE = 64
MOST_UNROLLED = 16  # trips of a loop with constant bounds

SCALARS = {int: I32, float: F32}
ARRAYS = {list[int]: types.array(I32, UNSIZED), list[float]: types.array(F32, UNSIZED)}

# For integers, and for floats.
ARITHMETIC = {
    ast.Add: ("iadd", "fadd"),
    ast.Sub: ("isub", "fsub"),
    ast.Mult: ("imul", "fmul"),
    ast.Eq: ("ieq", "feq"),
    ast.NotEq: ("ine", "fneu"),
    ast.Lt: ("ilt", "flt"),
    ast.GtE: ("ige", "fge"),
    ast.USub: ("ineg", "fneg"),
    "abs": ("iabs", "fabs"),
    "min": ("imin", "fmin"),
    "max": ("imax", "fmax"),
}
SUBGROUP = {"subgroup_sum": ("iadd", "fadd"), "subgroup_min": ("imin", "fmin")}
MIRRORED = {ast.Gt: ast.Lt, ast.LtE: ast.GtE}


class CompileError(Exception):
    pass


def translate(kernel: Callable[..., None]) -> Shader:
    """Parameter `n` gets binding `n`. Binding 0 holds the number of invocations."""
    b = ShaderBuilder()
    index_name, *names = inspect.signature(kernel).parameters
    count = b.uniform("count", I32, binding=0)
    variables = {}
    for binding, name in enumerate(names, 1):
        annotation = kernel.__annotations__.get(name)
        if annotation in ARRAYS:
            # `launch` copies each array into a buffer of its own.
            variables[name] = b.buffer(name, ARRAYS[annotation], binding=binding, restrict=True)
        else:
            variables[name] = b.uniform(name, scalar_type(kernel, name), binding=binding)
    functions: dict[str, Function] = {}
    translate_callees(b, kernel, functions, [kernel.__name__])
    with b.entry_point("main", workgroup_size=(WORKGROUP_SIZE,)):
        body = Translator(b, kernel, functions, variables)
        index = b.bitcast(b.swizzle(b.load(b.builtin("GlobalInvocationId")), "x"), I32)
        with b.if_(b.op("ilt", index, b.load(count))):
            body.assign(index_name, index)
            body.run()
    return b.finish()


def translate_callees(
    b: ShaderBuilder, caller: Callable, functions: dict[str, Function], active: list[str]
) -> None:
    """The builder writes one function at a time, so callees go first."""
    for name in caller.__code__.co_names:
        callee = caller.__globals__.get(name)
        if name in active:
            raise CompileError(f"{name} is recursive")
        if not inspect.isfunction(callee) or name in functions or callee.__module__ == "device":
            continue
        translate_callees(b, callee, functions, [*active, name])
        params = {
            param: scalar_type(callee, param) for param in inspect.signature(callee).parameters
        }
        with b.function(name, params, scalar_type(callee, "return")) as function:
            body = Translator(b, callee, functions, {})
            for param in function.params:
                body.assign(param.name, param)
            body.run()
        functions[name] = function


def scalar_type(function: Callable, name: str) -> Type:
    if function.__annotations__.get(name) not in SCALARS:
        raise CompileError(f"{function.__name__}: {name} needs a type that a kernel can have")
    return SCALARS[function.__annotations__[name]]


def is_short(bounds: list[Value]) -> bool:
    """Unrolling such a loop makes its indices constant, so that local arrays become registers."""
    numbers = [constant_int(bound) for bound in bounds]
    is_range = 1 <= len(numbers) <= 3 and None not in numbers and numbers[2:] != [0]
    return is_range and len(range(*numbers)) <= MOST_UNROLLED


class Translator:
    def __init__(
        self,
        b: ShaderBuilder,
        source: Callable,
        functions: dict[str, Function],
        variables: dict[str, Variable],
    ) -> None:
        self.b = b
        self.source = source
        self.functions = functions
        self.variables = variables

    def run(self) -> None:
        self.block(ast.parse(textwrap.dedent(inspect.getsource(self.source))).body[0].body)

    def block(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            code = self.source.__code__
            line = code.co_firstlineno + node.lineno - 1
            self.b.position(code.co_filename, line)
            try:
                self.statement(node)
            except UsageError as error:  # the builder's checks are this compiler's type checker
                raise CompileError(f"{code.co_filename}:{line}: {error}") from None

    def statement(self, node: ast.stmt) -> None:
        b = self.b
        match node:
            case ast.Assign([ast.Name(name)], ast.BinOp(ast.List([first]), ast.Mult(), count)):
                element, length = self.value(first), self.value(count)
                array = self.variables[name] = b.local(name, b.array(element.type, length))
                with b.for_(length, unroll=True) as index:
                    b.store(b.at(array, index), element)
            case ast.Assign([ast.Name(name)], value):
                self.assign(name, self.value(value))
            case ast.Assign([target], value):
                self.store(self.address(target), self.value(value))
            case ast.AugAssign(target, op, value):
                address = self.address(target)
                self.store(address, self.binary(type(op), b.load(address), self.value(value)))
            case ast.If(test, body, orelse):
                with b.if_(self.value(test)):
                    self.block(body)
                with b.else_():
                    self.block(orelse)
            case ast.While(test, body, []):
                with b.while_(lambda: self.value(test)):
                    self.block(body)
            case ast.For(ast.Name(name), ast.Call(ast.Name("range"), args, []), body, []):
                bounds = [self.value(arg) for arg in args]
                with b.for_(*bounds, unroll=is_short(bounds) or None) as counter:
                    self.assign(name, counter)
                    self.block(body)
            case ast.Expr(ast.Call(ast.Name("atomic_add"), [array, index, value], [])):
                address, amount = b.at(self.address(array), self.value(index)), self.value(value)
                b.atomic("fadd" if amount.type.is_float else "iadd", address, amount)
            case ast.Break():
                b.break_()
            case ast.Continue():
                b.continue_()
            case ast.Return(None):
                b.return_()
            case ast.Return(value):
                returned = SCALARS.get(self.source.__annotations__.get("return"))
                b.return_(self.widened(self.value(value), returned))
            case ast.Pass() | ast.Expr(ast.Constant()):
                pass
            case _:
                raise UsageError(f"a kernel cannot have `{ast.unparse(node).splitlines()[0]}`")

    def assign(self, name: str, value: Value) -> None:
        if name not in self.variables:
            self.variables[name] = self.b.local(name, value.type)
        self.store(self.b.at(self.variables[name]), value)

    def store(self, address: Deref, value: Value) -> None:
        self.b.store(address, self.widened(value, address.pointee))

    def address(self, node: ast.expr) -> Deref:
        match node:
            case ast.Name(name) if name in self.variables:
                return self.b.at(self.variables[name])
            case ast.Subscript(array, index):
                return self.b.at(self.address(array), self.value(index))
        raise UsageError(f"`{ast.unparse(node)}` is no variable")

    def value(self, node: ast.expr) -> Value:
        b = self.b
        match node:
            case ast.Constant(bool() as truth):
                return b.constant(truth, B1)
            case ast.Constant(int() | float() as number):
                return b.constant(number, SCALARS[type(number)])
            case ast.Name(name) if name not in self.variables and type(self.known(name)) is int:
                return b.constant(self.known(name), I32)
            case ast.UnaryOp(ast.USub(), ast.Constant(int() as number)):
                return b.constant(-number, I32)
            case ast.Name() | ast.Subscript():
                return b.load(self.address(node))
            case ast.BinOp(left, op, right) | ast.Compare(left, [op], [right]):
                return self.binary(type(op), self.value(left), self.value(right))
            case ast.UnaryOp(ast.Not(), operand):
                return b.op("ieq", self.value(operand), False)
            case ast.UnaryOp(ast.USub(), operand):
                return self.arithmetic(ast.USub, self.value(operand))
            case ast.BoolOp(op, [first, *rest]):
                result = b.local("test", B1)
                b.store(result, self.value(first))
                for operand in rest:
                    with b.if_(b.op("ieq", b.load(result), isinstance(op, ast.And))):
                        b.store(result, self.value(operand))
                return b.load(result)
            case ast.Call(ast.Name("len"), [array], []):
                return b.bitcast(b.length(self.address(array)), I32)
            case ast.Call(ast.Name(name), args, []):
                return self.call(name, [self.value(arg) for arg in args])
        raise UsageError(f"a kernel cannot have `{ast.unparse(node)}`")

    def known(self, name: str) -> object:
        return self.source.__globals__.get(name)

    def call(self, name: str, args: list[Value]) -> Value:
        match name, args:
            case _ if name in self.functions:
                callee = self.functions[name]
                for index, param in enumerate(callee.params[: len(args)]):
                    args[index] = self.widened(args[index], param.type)
                return self.b.call(callee, *args)
            case _, [number] if name in SUBGROUP:
                return self.b.subgroup("reduce", number, op=SUBGROUP[name][number.type.is_float])
            case "float", [number]:
                return self.widened(number, F32)
            case "int", [number]:
                return self.b.op("f2i32", number) if number.type is F32 else number
            case "sqrt", [number]:
                return self.b.op("fsqrt", self.widened(number, F32))
        return self.arithmetic(name, *args)

    def binary(self, op: type, left: Value, right: Value) -> Value:
        b = self.b
        if op is ast.Div:
            return b.op("fdiv", self.widened(left, F32), self.widened(right, F32))
        if op in (ast.FloorDiv, ast.Mod):
            if left.type is not I32 or right.type is not I32:
                raise UsageError("`//` and `%` take integers")
            quotient = b.intrinsic(FLOOR_DIV, left, right, type=I32)
            return b.op("isub", left, b.op("imul", quotient, right)) if op is ast.Mod else quotient
        if op in MIRRORED:
            return self.arithmetic(MIRRORED[op], right, left)
        return self.arithmetic(op, left, right)

    def arithmetic(self, op: type | str, *operands: Value) -> Value:
        if op not in ARITHMETIC:
            raise UsageError(f"a kernel cannot use {getattr(op, '__name__', op)}")
        if any(operand.type is F32 for operand in operands):
            return self.b.op(ARITHMETIC[op][1], *(self.widened(x, F32) for x in operands))
        return self.b.op(ARITHMETIC[op][0], *operands)

    def widened(self, value: Value, wanted: Type | None) -> Value:
        return self.b.op("i2f32", value) if wanted is F32 and value.type is I32 else value
