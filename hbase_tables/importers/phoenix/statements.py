"""Cuts a file of SQL into statements, even where semicolons are missing or a quote is left open."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hbase_tables.importers import comments
from hbase_tables.importers.passage import Passage
from hbase_tables.problems import Position

_OBJECT = r"(?:CREATE|ALTER|DROP)\s{1,9}(?:TABLE|VIEW|INDEX|SEQUENCE|SCHEMA|IMMUTABLE|LOCAL|UNCOVERED|FUNCTION)\b"
_START = rf"[ \t]*(?:{_OBJECT}|UPSERT\s|DELETE\s+FROM|SELECT\s|GRANT\s|REVOKE\s|USE\s|UPDATE\s+STAT|EXPLAIN\s|!\w)"
_TOKEN = re.compile(
    r"(?P<comment>--.*|//.*|^[ \t]*#.*|/\*(?s:.*?)\*/)|(?P<open>/\*(?s:.*))|(?P<command>^[ \t]*![a-z]+.*)"
    rf"|(?P<end>;)|(?P<start>^(?={_START}))|'(?:[^'\\\n]|\\.|\n(?![ \t]*{_OBJECT}))*+'?|\"[^\"\n]*+\"|\w+|\S",
    re.IGNORECASE | re.MULTILINE,
)
_PROMPT = re.compile(r"[ \t]*(?:[0-9]+: jdbc:phoenix[^>\n]*|(?:\. ?){2,}[a-z)]*|sqlline)> ?")


@dataclass(frozen=True)
class Statement:
    passage: Passage
    start: int
    end: int
    description: str
    unended: bool = False
    """Another statement follows with no semicolon between them."""

    @property
    def text(self) -> str:
        return self.passage.text[self.start : self.end]

    def at(self, offset: int = 0, width: int = 6) -> Position:
        return self.passage.at_offset(self.start + offset, width)


def statements(passage: Passage) -> Iterator[Statement]:
    passage = _typed(passage)
    text, above = passage.text, list[str]()
    start: int | None = None
    last, last_word = 0, ""
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup
        breaks = kind == "command" or (kind == "start" and last_word not in ("AS", "(", "EXPLAIN"))
        if start is not None and (kind == "end" or breaks):
            yield Statement(passage, start, last, comments.description(above), unended=kind != "end")
            start, above = None, []
        if kind == "end":
            last = found.end()
        if kind in ("end", "start") or (kind == "comment" and start is not None):
            continue
        # Only the comments right above a statement are about it.
        if start is None and text.count("\n", last, found.start()) > 1:
            above = []
        if kind == "comment":
            above += [found[0]] if not last or "\n" in text[last : found.end()] else []
        elif kind != "command":
            start, last_word = found.start() if start is None else start, found[0].upper()
        last = found.end()
    if start is not None:
        yield Statement(passage, start, last, comments.description(above))


def _typed(passage: Passage) -> Passage:
    """Of a pasted sqlline session, what follows the prompts."""
    if not re.search(r"(?m)^[ \t]*(?:[0-9]+: jdbc:phoenix|sqlline>)", passage.text):
        return passage
    lines, goes_on = [], False
    for line in passage.lines:
        prompt = _PROMPT.match(line)
        typed = line[prompt.end() :] if prompt else line if goes_on else ""
        lines.append(typed)
        goes_on = bool(typed.strip()) and ";" not in typed and not typed.lstrip().startswith("!")
    return passage.rewritten("\n".join(lines))
