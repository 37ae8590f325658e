"""The grammar of directives, declarations and statements."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import LimitError
from nirpy.formats.wgsl.lexer import (
    ASSIGNMENTS,
    END,
    KEYWORDS,
    NAME,
    TEMPLATE_END,
    TEMPLATE_START,
    tokenize,
)
from nirpy.formats.wgsl.parse_expressions import (
    Cursor,
    parse_expression,
    parse_list,
    parse_name,
    parse_unary,
)
from nirpy.formats.wgsl.source import Fault, SourceText
from nirpy.formats.wgsl.syntax import NO_NODES, Node, Unit
from nirpy.limits import MAX_CONTROL_DEPTH, MAX_EXPRESSION_DEPTH

MAX_BRACE_DEPTH: Final = 127  # the standard's own limit

_DIRECTIVES: Final = ("enable", "requires", "diagnostic")
_TAKE_WORDS: Final = ("builtin", "interpolate", "diagnostic")  # their arguments name nothing
_SEVERITIES: Final = ("error", "warning", "info", "off")
_COMPOUND: Final = frozenset("{ if switch loop for while".split())


def parse(source: SourceText) -> Unit:
    cursor = Cursor(tokenize(source))
    try:
        return _Parser(cursor).unit()
    except RecursionError:
        raise Fault(cursor.at, "statements and expressions nest too deeply", LimitError) from None


@final
class _Parser:
    def __init__(self, cursor: Cursor) -> None:
        self.cursor = cursor
        self.braces = 0
        self.else_ifs = 0  # each nests one level deeper in the IR

    def unit(self) -> Unit:
        cursor, unit = self.cursor, Unit()
        while cursor.kind in _DIRECTIVES:
            directive = Node(cursor.kind, cursor.at)
            if cursor.advance() == "diagnostic":
                cursor.expect("(")
                directive.parts = self.words(")")
                _check_diagnostic(directive)
                cursor.expect(";")
            else:
                directive.parts = self.words(";")
            unit.directives.append(directive)
        while cursor.kind != END:
            if not cursor.take(";"):
                cursor.mentions = []
                unit.declarations.append(self.declaration())
                unit.mentions.append(cursor.mentions)
        return unit

    def words(self, end: str) -> list[Node]:
        cursor = self.cursor
        words: list[Node] = []
        while not words or cursor.kind != end:
            word = Node("name", cursor.at, cursor.expect(NAME))
            if cursor.take("."):
                word.text += "." + cursor.expect(NAME)
            words.append(word)
            if not cursor.take(","):
                break
        cursor.expect(end)
        return words

    def attributes(self) -> list[Node]:
        cursor = self.cursor
        if cursor.kind != "@":
            return NO_NODES
        found: list[Node] = []
        while cursor.take("@"):
            if cursor.kind != NAME and cursor.kind not in KEYWORDS:
                raise cursor.unexpected("the name of an attribute")
            node = Node("attribute", cursor.at, cursor.advance())
            if cursor.take("("):
                if cursor.kind == ")":
                    raise Fault(cursor.at, f"the parentheses of @{node.text} have no argument")
                takes_words = node.text in _TAKE_WORDS
                node.parts = self.words(")") if takes_words else parse_list(cursor, ")")
            if node.text == "diagnostic":
                _check_diagnostic(node)
            found.append(node)
        return found

    # Declarations

    def declaration(self) -> Node:
        cursor = self.cursor
        attributes = self.attributes()
        kind = cursor.kind
        if kind == "fn":
            node = self.function()
        elif kind == "struct":
            cursor.advance()
            node = cursor.new_name(kind)
            cursor.expect("{")
            node.parts = self.fields("field", "}")
        else:
            node = self.simple_declaration()
            cursor.expect(";")
        node.attributes = attributes
        return node

    def simple_declaration(self) -> Node:
        cursor = self.cursor
        kind = cursor.kind
        if kind == "var" or kind == "const" or kind == "override":
            return self.variable()
        if kind == "const_assert":
            return self.keyword_and_value()
        if cursor.take("alias"):
            node = cursor.new_name(kind)
            cursor.expect("=")
            node.annotation = parse_name(cursor)
            return node
        if kind == "let":
            raise Fault(cursor.at, "`let` is for functions: at module scope, write `const`")
        if kind in _DIRECTIVES:
            raise Fault(cursor.at, f"`{kind}` must come before all declarations")
        raise cursor.unexpected("a declaration")

    def variable(self) -> Node:
        cursor = self.cursor
        kind = cursor.advance()
        template = NO_NODES
        if kind == "var" and cursor.take(TEMPLATE_START):
            if cursor.kind == TEMPLATE_END:
                raise cursor.unexpected("an address space")
            template = parse_list(cursor, TEMPLATE_END)
        node = cursor.new_name(kind)
        node.template = template
        if cursor.take(":"):
            node.annotation = parse_name(cursor)
        if cursor.take("="):
            node.value = parse_expression(cursor)
        elif kind == "const" or kind == "let":
            raise cursor.unexpected(f"`=` and the initializer of this `{kind}`")
        elif node.annotation is None:
            raise Fault(node.at, f"`{node.text}` needs a type or an initializer")
        return node

    def fields(self, kind: str, end: str) -> list[Node]:
        cursor = self.cursor
        found: list[Node] = []
        while not cursor.take(end):
            attributes = self.attributes()
            node = cursor.new_name(kind)
            cursor.expect(":")
            node.attributes, node.annotation = attributes, parse_name(cursor)
            found.append(node)
            if cursor.kind != end and not cursor.take(","):
                raise cursor.unexpected(f"`,` or `{end}`")
        return found

    def function(self) -> Node:
        cursor = self.cursor
        cursor.advance()
        node = cursor.new_name("fn")
        cursor.expect("(")
        node.parts = self.fields("param", ")")
        if cursor.take("->"):
            attributes = self.attributes()
            node.annotation = parse_name(cursor)
            node.annotation.attributes = attributes
        cursor.open_scope()
        for param in node.parts:
            cursor.declare(param)
        node.parts.append(self.block(False))
        cursor.close_scope()
        return node

    # Statements

    def open_brace(self) -> int:
        cursor = self.cursor
        _only_diagnostics(self.attributes())
        at = cursor.at
        cursor.expect("{")
        self.braces += 1
        if self.braces > MAX_BRACE_DEPTH:
            raise Fault(at, f"braces nest deeper than the limit of {MAX_BRACE_DEPTH}", LimitError)
        return at

    def close_brace(self) -> None:
        self.cursor.expect("}")
        self.braces -= 1

    def block(self, own_scope: bool = True, loop: Node | None = None) -> Node:
        """The body of a `loop` may end in a continuing block, which sees its names."""
        cursor = self.cursor
        node = Node("block", self.open_brace(), "", [])
        if own_scope:
            cursor.open_scope()
        while cursor.kind != "}":
            if cursor.kind == END:
                raise Fault(node.at, "this `{` is never closed")
            if loop is not None and cursor.take("continuing"):
                loop.parts.append(self.block())
                break
            if not cursor.take(";"):
                node.parts.append(self.statement())
        if own_scope:
            cursor.close_scope()
        self.close_brace()
        return node

    def statement(self) -> Node:
        cursor = self.cursor
        attributes = self.attributes()
        kind = cursor.kind
        if kind not in _COMPOUND:
            if attributes:
                raise Fault(attributes[0].at, "this statement takes no attribute")
            node = self.simple_statement()
            cursor.expect(";")
            return node
        _only_diagnostics(attributes)
        if kind == "{":
            return self.block()
        node = Node("for" if kind == "while" else kind, cursor.at, cursor.advance(), [])
        if kind == "if":
            self.branches(node)
        elif kind == "switch":
            self.cases(node)
        elif kind == "loop":
            node.parts.insert(0, self.block(True, node))
        elif kind == "while":
            node.value = parse_expression(cursor)
            node.parts = [Node("block", node.at), self.block(), Node("block", node.at)]
        else:
            self.for_loop(node)
        return node

    def simple_statement(self) -> Node:
        cursor = self.cursor
        kind = cursor.kind
        if kind == "const_assert":
            return self.keyword_and_value()
        if kind == "continuing":
            raise Fault(cursor.at, "`continuing` belongs at the end of the body of a `loop`")
        if kind != "return" and kind != "break" and kind != "continue" and kind != "discard":
            return self.declaration_or_update()
        node = Node(kind, cursor.at, cursor.advance())
        if kind == "break" and cursor.take("if"):
            node.kind, node.value = "break if", parse_expression(cursor)
        elif kind == "return" and cursor.kind != ";":
            node.value = parse_expression(cursor)
        return node

    def keyword_and_value(self) -> Node:
        cursor = self.cursor
        node = Node(cursor.kind, cursor.at, cursor.advance())
        node.value = parse_expression(cursor)
        return node

    def declaration_or_update(self) -> Node:
        cursor = self.cursor
        if cursor.kind != "let" and cursor.kind != "var" and cursor.kind != "const":
            return self.update()
        node = self.variable()
        cursor.declare(node)
        return node

    def update(self) -> Node:
        """An assignment, an increment or a call."""
        cursor = self.cursor
        at = cursor.at
        if cursor.take("_"):
            return Node("assign", at, cursor.expect("="), [parse_expression(cursor)])
        if cursor.kind not in (NAME, "(", "*", "&"):
            raise cursor.unexpected("a statement")
        target = parse_unary(cursor)
        if cursor.kind in ASSIGNMENTS:
            return Node("assign", at, cursor.advance(), [target, parse_expression(cursor)])
        if cursor.kind == "++" or cursor.kind == "--":
            return Node("assign", at, cursor.advance(), [target, Node("literal", at, "1")])
        if target.kind != "call" or target.at != at:
            raise cursor.unexpected("an assignment or a call")
        return target

    def branches(self, node: Node) -> None:
        cursor, outer = self.cursor, self.else_ifs
        while True:
            node.parts += [parse_expression(cursor), self.block()]
            if not cursor.take("else"):
                break
            if not cursor.take("if"):
                node.parts.append(self.block())
                break
            self.else_ifs += 1
            if self.else_ifs > MAX_CONTROL_DEPTH - 2 * MAX_EXPRESSION_DEPTH:
                message = f"`else if` nests close to the limit of {MAX_CONTROL_DEPTH} levels"
                raise Fault(cursor.at, message, LimitError)
        self.else_ifs = outer

    def cases(self, node: Node) -> None:
        cursor = self.cursor
        node.value = parse_expression(cursor)
        self.open_brace()
        while cursor.kind != "}":
            case = Node("case", cursor.at, "", [])
            if cursor.kind == "default":
                case.parts.append(Node("default", cursor.at, cursor.advance()))
            elif not cursor.take("case"):
                raise cursor.unexpected("`case`, `default` or `}`")
            else:
                self.selectors(case)
            cursor.take(":")
            case.parts.append(self.block())
            node.parts.append(case)
        self.close_brace()

    def selectors(self, case: Node) -> None:
        cursor = self.cursor
        while not case.parts or (cursor.take(",") and cursor.kind not in (":", "{", "@")):
            if cursor.kind == "default":
                case.parts.append(Node("default", cursor.at, cursor.advance()))
            else:
                case.parts.append(parse_expression(cursor))

    def for_loop(self, node: Node) -> None:
        cursor = self.cursor
        cursor.expect("(")
        cursor.open_scope()
        first = [] if cursor.kind == ";" else [self.declaration_or_update()]
        cursor.expect(";")
        if cursor.kind != ";":
            node.value = parse_expression(cursor)
        cursor.expect(";")
        update = [] if cursor.kind == ")" else [self.update()]
        cursor.expect(")")
        body = self.block()
        node.parts = [Node("block", node.at, "", first), body, Node("block", node.at, "", update)]
        cursor.close_scope()


def _only_diagnostics(attributes: list[Node]) -> None:
    for attribute in attributes:
        if attribute.text != "diagnostic":
            raise Fault(attribute.at, f"@{attribute.text} is not allowed on a statement")


def _check_diagnostic(node: Node) -> None:
    if len(node.parts) != 2 or node.parts[0].text not in _SEVERITIES:
        raise Fault(node.at, "diagnostic takes a severity (error, warning, info, off) and a rule")
