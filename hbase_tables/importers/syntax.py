"""Syntax trees of Ruby and shell scripts, from tree-sitter."""

import importlib
import re
import time
from bisect import bisect_right
from functools import cache, cached_property

from tree_sitter import Language, Node, Parser

from hbase_tables.importers import limits
from hbase_tables.importers.passage import Passage
from hbase_tables.problems import Position
from hbase_tables.spec.entry import Overflow

_CHUNK = 1024
_LONGEST_POINTED = 10_000
"""Counting the columns of a line takes as long as it is."""
_DEEP = re.compile(rb"(?:[\[({]\s*){%d}" % (4 * limits.NESTING))


@cache
def _language(name: str) -> Language:
    return Language(importlib.import_module(f"tree_sitter_{name}").language())


def overflow(reason: object, at: Position) -> Overflow:
    remedy = "Simplify the script, or run it and then import from the cluster."
    return Overflow(f"the script is too much to import: {reason}", remedy, at)


class Syntax:
    def __init__(self, language: str, passage: Passage) -> None:
        self.passage = passage
        self.source = source = (passage.text + "\n").encode(errors="surrogateescape")
        if len(self.source) > limits.SCRIPT_BYTES:
            raise overflow(f"it is over {limits.SCRIPT_BYTES >> 20} MiB", passage.at())
        if deep := _DEEP.search(self.source):
            raise overflow(f"this is nested over {limits.NESTING} deep", passage.at(self.row(deep.start())))
        # Recovery from syntax errors can take quadratic time. Sound text takes a quarter of this.
        deadline = time.thread_time() + 0.5 + 2 * len(self.source) / 1024**2

        def read(offset: int, _: object) -> bytes:
            # The tree keeps this function. If that held `self`, neither would ever be freed.
            return source[offset : offset + _CHUNK] if time.thread_time() < deadline else b""

        self.root = Parser(_language(language)).parse(read).root_node
        if time.thread_time() >= deadline:
            raise overflow("it is too tangled to parse", passage.at())

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer(b"\n", self.source))]

    def row(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def between(self, start: int, end: int) -> str:
        return self.source[start:end].decode(errors="surrogateescape")

    def text(self, node: Node | None) -> str:
        return self.between(node.start_byte, node.end_byte) if node else ""

    def at(self, node: Node) -> Position:
        row = self.row(node.start_byte)
        if node.start_byte - self._starts[row] > _LONGEST_POINTED:
            return Position(self.passage.file, self.passage.origin(row))
        column = len(self.between(self._starts[row], node.start_byte))
        return self.passage.at(
            row,
            column,
            len(self.between(node.start_byte, min(node.end_byte, node.start_byte + 200)).partition("\n")[0]),
        )


def parts(node: Node | None) -> list[Node]:
    """Its named children, without comments."""
    return [child for child in node.named_children if child.type != "comment"] if node else []


def first_error(node: Node) -> Node:
    while not node.is_error and (inner := next((it for it in node.children if it.has_error), None)):
        node = inner
    return node
