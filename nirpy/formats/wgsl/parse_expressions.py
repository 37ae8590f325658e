"""The token cursor, the scopes of local names, and the grammar of expressions."""

from __future__ import annotations

from typing import Final, final

from nirpy.errors import LimitError
from nirpy.formats.wgsl.lexer import (
    END,
    HOPELESS_DEPTH,
    KEYWORDS,
    NAME,
    NUMBER,
    RESERVED,
    TEMPLATE_END,
    TEMPLATE_START,
    Tokens,
)
from nirpy.formats.wgsl.source import Fault
from nirpy.formats.wgsl.syntax import NO_NODES, Node
from nirpy.formats.wgsl.tree import Symbol
from nirpy.limits import MAX_EXPRESSION_DEPTH

# The standard demands parentheses around some mixtures, such as `a << b | c`. wgpu reads them
# with C's precedence, which agrees with the standard wherever that allows the mixture.
_LEVELS: Final = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE: Final = {op: rank + 1 for rank, ops in enumerate(_LEVELS) for op in ops.split()}
_PREFIXES: Final = frozenset("- ! ~ * &".split())
_SPELLINGS: Final = {TEMPLATE_START: "`<`", TEMPLATE_END: "`>`", NAME: NAME}


@final
class Cursor:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens
        self.index = 0
        self.kind = tokens.kinds[0]
        self.at = tokens.offsets[0]
        self.expression_depth = 0
        self.scopes: list[dict[str, Symbol | None]] = []  # for each name, what it hides
        self.visible: dict[str, Symbol | None] = {}
        self.mentions: list[Node] = []

    def advance(self) -> str:
        tokens = self.tokens
        text = tokens.texts[self.index]
        self.index += 1
        self.kind, self.at = tokens.kinds[self.index], tokens.offsets[self.index]
        return text

    def is_two_minuses(self) -> bool:
        """In an expression, as in `a--b`, the token `--` can only be two of `-`."""
        return self.kind == "--" and self.tokens.kinds[self.index + 1] not in (";", ")")

    def take_operator(self) -> str:
        if self.kind != "--":
            return self.advance()
        self.kind = self.tokens.texts[self.index] = "-"
        self.at += 1
        return "-"

    def take(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def expect(self, kind: str) -> str:
        if self.kind != kind:
            raise self.unexpected(_SPELLINGS.get(kind) or f"`{kind}`")
        return self.advance()

    def unexpected(self, wanted: str) -> Fault:
        text = self.tokens.texts[self.index]
        found = END if self.kind == END else f"`{text[:40]}`"
        if text in KEYWORDS and text != "_":
            found = f"the keyword {found}"
        elif text == "++" or text == "--":
            found += f", which is a statement of its own: `i{text};`"
        return Fault(self.at, f"expected {wanted}, found {found}")

    def new_name(self, kind: str) -> Node:
        """A declaration of `kind`, as far as its name."""
        node = Node(kind, self.at, self.expect(NAME))
        if node.text in RESERVED:
            raise Fault(node.at, f"`{node.text}` is a reserved word")
        if node.text.startswith("__"):
            raise Fault(node.at, "a name must not start with two underscores")
        node.symbol = Symbol(kind, node.text, node.at)
        return node

    def open_scope(self) -> None:
        self.scopes.append({})

    def close_scope(self) -> None:
        self.visible.update(self.scopes.pop())

    def declare(self, node: Node) -> None:
        scope = self.scopes[-1]
        if node.text in scope:
            raise Fault(node.at, f"`{node.text}` is already declared in this scope")
        scope[node.text] = self.visible.get(node.text)
        self.visible[node.text] = node.symbol


def parse_expression(cursor: Cursor) -> Node:
    cursor.expression_depth += 1
    if cursor.expression_depth > MAX_EXPRESSION_DEPTH:
        raise _too_deep(cursor.at)
    operand = parse_unary(cursor)
    if cursor.kind == "," or cursor.kind == ")" or cursor.kind == ";":  # as most are
        cursor.expression_depth -= 1
        return operand
    waiting: list[Node] = []  # operators that lack their right side, tightest last
    while True:
        rank = _PRECEDENCE.get("-" if cursor.is_two_minuses() else cursor.kind, 0)
        while waiting and _PRECEDENCE[waiting[-1].text] >= rank:
            node = waiting.pop()
            node.parts.append(operand)
            left = node.parts[0]
            operand = _raised(node, max(left.height - (left.kind == "binary"), operand.height))
        if rank == 0:
            cursor.expression_depth -= 1
            return operand
        waiting.append(Node("binary", cursor.at, cursor.take_operator(), [operand]))
        operand = parse_unary(cursor)


def _parse_prefixes(cursor: Cursor) -> list[Node]:
    prefixes: list[Node] = []
    while cursor.kind in _PREFIXES or cursor.is_two_minuses():
        prefixes.append(Node("unary", cursor.at, cursor.take_operator()))
        if len(prefixes) > HOPELESS_DEPTH:
            raise _too_deep(prefixes[MAX_EXPRESSION_DEPTH].at)
    return prefixes


def parse_unary(cursor: Cursor) -> Node:
    is_bare = cursor.kind == NAME or cursor.kind == NUMBER
    prefixes = NO_NODES if is_bare else _parse_prefixes(cursor)
    if cursor.kind == NAME:
        node = parse_name(cursor)
        if cursor.take("("):
            parts = parse_list(cursor, ")")
            parts.insert(0, node)
            node = _raised(Node("call", node.at, "", parts), _tallest(parts))
    elif cursor.kind == NUMBER or cursor.kind == "true" or cursor.kind == "false":
        node = Node("literal", cursor.at, cursor.advance())
    elif cursor.take("("):
        node = parse_expression(cursor)
        cursor.expect(")")
    else:
        raise cursor.unexpected("an expression")
    while cursor.kind == "." or cursor.kind == "[":
        if cursor.advance() == ".":
            node = Node("member", cursor.at, cursor.expect(NAME), [node])
        else:
            node = Node("index", cursor.at, "", [node, parse_expression(cursor)])
            cursor.expect("]")
        _raised(node, _tallest(node.parts))
    while prefixes:
        prefix = prefixes.pop()
        prefix.parts = [node]
        node = _raised(prefix, node.height)
    return node


def parse_name(cursor: Cursor) -> Node:
    """A name with its template list, if it has one. Types are written this way too."""
    node = Node("name", cursor.at, cursor.expect(NAME))
    node.symbol = cursor.visible.get(node.text)
    if node.symbol is None:
        cursor.mentions.append(node)
    if cursor.take(TEMPLATE_START):
        if cursor.kind == TEMPLATE_END:
            raise cursor.unexpected("a template argument")
        node.template = parse_list(cursor, TEMPLATE_END)
        _raised(node, _tallest(node.template))
    return node


def parse_list(cursor: Cursor, end: str) -> list[Node]:
    items: list[Node] = []
    while cursor.kind != end:
        items.append(parse_expression(cursor))
        if not cursor.take(","):
            break
    cursor.expect(end)
    return items


def _tallest(nodes: list[Node]) -> int:
    height = 0
    for node in nodes:
        height = max(height, node.height)
    return height


def _raised(node: Node, below: int) -> Node:
    node.height = below + 1
    if node.height > MAX_EXPRESSION_DEPTH:
        raise _too_deep(node.at)
    return node


def _too_deep(at: int) -> Fault:
    message = f"expressions nest deeper than the limit of {MAX_EXPRESSION_DEPTH}"
    return Fault(at, message, LimitError)
