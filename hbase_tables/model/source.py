"""Where the parts of a declaration were written."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hbase_tables.problems import Position


class Text(str):
    """A scalar as it was typed, with its place."""

    __slots__ = ("at", "quoted")
    at: Position
    quoted: bool

    def like(self, value: str) -> "Text":
        """Other text in the same place."""
        return text_at(value, self.at, self.quoted)


def text_at(value: str, at: Position, quoted: bool = False) -> Text:
    text = Text(value)
    text.at, text.quoted = at, quoted
    return text


@dataclass(frozen=True)
class Source:
    name: Text | None = None
    body: Mapping[Text, Any] | None = None

    def at(self, *path: str) -> Position | None:
        """The place of the key or list item at `path`, or of the nearest thing that encloses it."""
        position = self.name.at if self.name is not None else None
        node: Any = self.body
        for step in path:
            if not isinstance(node, dict | list):
                break
            found = next((key for key in node if isinstance(key, Text) and key == step), None)
            if found is None:
                break
            position, node = found.at, node[found] if isinstance(node, dict) else None
            if isinstance(node, Text) and node.at[:2] == position[:2] and node.at.column > position.column:
                position = position._replace(width=node.at.column + node.at.width - position.column)
        return position

    def __reduce__(self) -> tuple[type["Source"], tuple[()]]:
        # The provider needs no positions, and each one would bring its whole file along.
        return (Source, ())
