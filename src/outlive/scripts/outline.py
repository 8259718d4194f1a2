"""A script's syntax tree, and edits that are made through it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser, Query, QueryCursor

FUNCTIONS = frozenset(
    {
        "arrow_function",
        "function_declaration",
        "function_expression",
        "generator_function",
        "generator_function_declaration",
        "method_definition",
    }
)
DECLARATIONS = ("lexical_declaration", "variable_declaration")
# Asking a node for its parent takes time in proportion to its depth, so what is deeper is left to the time limit.
_MAX_DEPTH = 300


class Edit(NamedTuple):
    """`text` goes in at the byte `at`, in place of `drops` bytes. At one place, the lowest `rank` goes first."""

    at: int
    rank: int
    text: str
    drops: int = 0


@cache
def _grammar() -> tuple[Language, Query]:
    language = Language(tree_sitter_javascript.language())
    return language, Query(language, Path(__file__).with_name("outline.scm").read_text(encoding="utf-8"))


class Outline:
    """`outline["loop"]` is each node that outline.scm captures under that name, in the order of the text."""

    def __init__(self, code: str) -> None:
        # QuickJS takes neither a NUL nor half a surrogate pair. Wherever one may stand, its escape means the same.
        self._source = code.replace("\0", "\\u0000").encode(errors="backslashreplace")
        self.code = self._source.decode()
        self.root = Parser(_grammar()[0]).parse(self._source).root_node

    @cached_property
    def _captures(self) -> Mapping[str, Sequence[Node]]:
        """Only on demand, since it is slow on a long run of nonsense."""
        cursor = QueryCursor(_grammar()[1])
        cursor.set_max_start_depth(_MAX_DEPTH)
        captures = cursor.captures(self.root).items()
        return {name: sorted(nodes, key=attrgetter("start_byte")) for name, nodes in captures}

    def __getitem__(self, capture: str) -> Sequence[Node]:
        return self._captures.get(capture, ())

    def by_text(self, capture: str) -> dict[str, list[Node]]:
        nodes: dict[str, list[Node]] = {}
        for node in self[capture]:
            nodes.setdefault(self._source[node.start_byte : node.end_byte].decode(), []).append(node)
        return nodes

    @cached_property
    def statements(self) -> list[Node]:
        return parts(self.root)

    @cached_property
    def top_names(self) -> Mapping[str, str]:
        """What the top level declares, each with the type of its statement."""
        names: dict[str, str] = {}
        hoisted = (
            each for each in self["var"] if not any(node.type in (*FUNCTIONS, "class_body") for node in ancestors(each))
        )
        for statement in (*hoisted, *self.statements):
            if statement.type in DECLARATIONS:
                patterns = [field(declarator, "name") for declarator in parts(statement)]
            else:
                patterns = [field(statement, "name")] if statement.type.endswith("_declaration") else []
            names |= {text(name): statement.type for pattern in patterns for name in _bound(pattern)}
        return names

    def edited(self, edits: Iterable[Edit], within: Node | None = None) -> str:
        """The code, or one node's, with the edits made."""
        at, end = within.byte_range if within else (0, len(self._source))
        pieces = []
        for edit in sorted(edit for edit in edits if not within or at < edit.at < end):
            pieces += [self._source[at : edit.at], edit.text.encode()]
            at = edit.at + edit.drops
        return b"".join([*pieces, self._source[at:end]]).decode()


def text(node: Node | None) -> str:
    return (node.text or b"").decode() if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra] if node else []


def parent_type(node: Node) -> str:
    return parent.type if (parent := node.parent) else ""


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def line_of(node: Node) -> int:
    return node.start_point[0] + 1


def end_of(node: Node) -> int:
    """Where its last token ends. A statement with no semicolon may take in the comment after it."""
    while last := node.child(node.child_count - 1) if node.child_count else None:
        while last.is_extra and last.prev_sibling:
            last = last.prev_sibling
        node = last
    return node.end_byte


def string_value(node: Node | None) -> str | None:
    return text(node)[1:-1] if node and node.type == "string" and "\\" not in text(node) else None


def _bound(pattern: Node | None) -> Iterator[Node]:
    waiting = [pattern] if pattern else []
    while waiting:
        node = waiting.pop()
        if node.type in ("identifier", "shorthand_property_identifier_pattern"):
            yield node
        elif inner := field(node, "value") or field(node, "left"):  # a key or a default binds nothing
            waiting.append(inner)
        else:
            waiting += reversed(parts(node))
