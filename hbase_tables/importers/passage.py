"""Text taken from a file, such as a heredoc or a fenced block, that still knows its lines."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from hbase_tables.problems import Position, SourceFile

GAP = "\U0010fffd"
"""Two of these, around a variable's name or nothing, stand for text that only a run could tell.

It is a private character that Ruby takes in a name as well as in a string.
"""
GAPS = re.compile(f"{GAP}(\\w*){GAP}")
UNKNOWN = GAP + GAP


def gap(variable: str) -> str:
    return f"{GAP}{variable}{GAP}"


@dataclass(frozen=True)
class Passage:
    file: SourceFile
    text: str
    origins: Sequence[int]
    """For each line of the text, its line in the file."""

    @classmethod
    def whole(cls, file: SourceFile) -> "Passage":
        return cls(file, file.text, range(1, len(file.lines) + 1))

    @classmethod
    def of_pieces(cls, file: SourceFile, pieces: Iterable[tuple[str, int]]) -> "Passage":
        """Each piece of text comes with the line that it is from."""
        texts, origins, line = [], [], 1
        begun = False
        for text, line in pieces:
            if text:
                texts.append(text)
                ends_line = text.endswith("\n")
                origins += [line] * (text.count("\n") - ends_line + (not begun))
                begun = not ends_line
        return cls(file, "".join(texts), origins if begun else [*origins, line])

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]

    def part(self, start: int, stop: int | None = None) -> "Passage":
        """Some of its lines, counted from 0."""
        return Passage(self.file, "\n".join(self.lines[start:stop]), self.origins[start:stop] or self.origins[-1:])

    def rewritten(self, text: str) -> "Passage":
        """Other text with the same lines."""
        return Passage(self.file, text, self.origins)

    def pieces(self) -> list[tuple[str, int]]:
        last = len(self.lines) - 1
        return [(line + "\n" * (row < last), self.origin(row)) for row, line in enumerate(self.lines)]

    def origin(self, row: int) -> int:
        return self.origins[min(row, len(self.origins) - 1)]

    def row_of(self, offset: int) -> int:
        return bisect_right(self._starts, offset) - 1

    def at(self, row: int = 0, column: int | None = None, width: int | None = None) -> Position:
        """A place in the file. Where the line was rewritten on the way, it is the whole line."""
        number, own = self.origin(row), "".join(self.lines[row : row + 1])
        line = "".join(self.file.lines[number - 1 : number])
        if column is None or not line.endswith(own):
            return Position(self.file, number, len(line) - len(line.lstrip()) + 1, max(len(line.strip()), 1))
        return Position(self.file, number, len(line) - len(own) + column + 1, width or 1)

    def at_offset(self, offset: int, width: int = 1) -> Position:
        row = self.row_of(offset)
        return self.at(row, offset - self._starts[row], width)
