"""Quotes and expansions. tree-sitter finds the words, but misses expansions in heredocs, so they are read here."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hbase_tables.importers.bash import programs
from hbase_tables.importers.bash.arithmetic import calculate
from hbase_tables.importers.bash.variables import Variables, as_optional, settled
from hbase_tables.importers.limits import Budget
from hbase_tables.importers.passage import GAP, UNKNOWN, Passage

Word = list[tuple[str, int]]
"""Pieces of text, each with its line in the file."""

_SPECIAL = re.compile(r"""[\\$`'"\n]""")
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|[0-9#?@*$!-]")
_PARAMETER = re.compile(
    r"(#(?=.))?([A-Za-z_][A-Za-z0-9_]*|[0-9]+|[#?@*$!-])(?:\[([^]]*)\])?(:?[-=+?]|\^\^|,,|//?|)(.*)", re.DOTALL
)
_IN_BRACKETS = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+"|[(){}]""", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^`\\]|\\.)*+)`", re.DOTALL)
_ANSI = re.compile(r"\$'((?:[^'\\]|\\.)*+)'", re.DOTALL)
_SEQUENCE = re.compile(
    r"([\w:.-]*)\{(?:([0-9]{1,18})\.\.([0-9]{1,18})(?:\.\.([0-9]{1,18}))?|([a-zA-Z])\.\.([a-zA-Z])|([\w.:-]*(?:,[\w.:-]*)+))\}([\w:.-]*)"
)


class _Piece(NamedTuple):
    text: str
    line: int
    splits: bool = False
    """It is the result of an expansion outside quotes."""


def text_of(word: Iterable[tuple[str, int]]) -> str:
    return "".join(text for text, _ in word)


@dataclass
class Expander:
    variables: Variables
    budget: Budget
    output_of: Callable[[Passage], Word]

    def fields(self, source: Passage) -> list[Word]:
        """The arguments that one word of a command gives."""
        if (names := self._braces(source.text)) is not None:
            return [[(name, source.origin(0))] for name in names]
        if whole := re.fullmatch(r'"\$(?:(@)|\{(@)\}|\{(\w+)\[@\]\})"', source.text):
            items = self.variables.items("".join(filter(None, whole.groups()))) or []
            self.budget.items(len(items))
            return [[(item, source.origin(0))] for item in items]
        words: list[Word] = [[]]
        for piece in self._scan(source, 0, len(source.text), "bare"):
            first, *others = re.split(r"[ \t\n]+", piece.text) if piece.splits else [piece.text]
            words[-1] += [(first, piece.line)] if first or not piece.splits else []
            words += [[(other, piece.line)] if other else [] for other in others]
            self.budget.items(len(others))
        return [word for word in words if word]

    def word(self, source: Passage) -> Word:
        return [piece[:2] for piece in self._scan(source, 0, len(source.text), "bare")]

    def heredoc(self, source: Passage) -> Word:
        return [piece[:2] for piece in self._scan(source, 0, len(source.text), "heredoc")]

    def _braces(self, text: str) -> list[str] | None:
        if "{" not in text or not (found := _SEQUENCE.fullmatch(text)):
            return None
        before, first, last, step, low, high, listed, after = found.groups()
        if listed:
            names = listed.split(",")
        else:
            start, stop = (int(first), int(last)) if first else (ord(low), ord(high))
            stride = (int(step or 1) or 1) * (1 if start <= stop else -1)
            self.budget.items((stop - start) // stride + 1)
            width = max(len(first), len(last)) if first and re.search(r"\b0\d", f"{first} {last}") else 0
            numbers = range(start, stop + (1 if stride > 0 else -1), stride)
            names = [str(number).zfill(width) if first else chr(number) for number in numbers]
        self.budget.text(len(names) * len(before + after))
        return [before + name + after for name in names]

    def _scan(self, source: Passage, offset: int, end: int, mode: str) -> list[_Piece]:
        """`mode` is bare, heredoc, or default: the inside of ${a:-...} within quotes."""
        text, pieces, quoted = source.text, list[_Piece](), False
        self.budget.descend()
        while offset < end:
            line = source.origin(source.row_of(offset))
            found = _SPECIAL.search(text, offset, end)
            start = found.start() if found else end
            if start > offset:
                pieces.append(_Piece(text[offset:start], line))
            if not found:
                break
            self.budget.repeat()
            sign, offset, bare = found[0], start + 1, mode == "bare" and not quoted
            if sign == "\\":
                following = text[offset:end][:1] if offset + 1 >= end else text[offset]
                escapes = bare or following in ("\\", "$", "`", "\n") or (following == '"' and mode != "heredoc")
                pieces.append(_Piece(following.strip("\n") if escapes else "\\", line))
                offset += escapes
            elif sign == '"' and mode != "heredoc":
                quoted = not quoted
                pieces.append(_Piece("", line))
            elif sign == "'" and bare:
                close = text.find("'", offset, end) % (end + 1)
                for part in re.split(r"(?<=\n)", text[offset:close]):
                    pieces.append(_Piece(part, source.origin(source.row_of(offset))))
                    offset += len(part)
                offset += 1
            elif bare and (ansi := _ANSI.match(text, start, end)):
                pieces.append(_Piece(programs.unescape(ansi[1], quotes=True), line))
                offset = ansi.end()
            elif sign in "$`":
                value, offset = self._expansion(source, start, end, bare)
                self.budget.text(len(value))
                pieces.append(_Piece(value, line, bare))
            else:
                pieces.append(_Piece(sign, line))
        self.budget.depth -= 1
        return pieces

    def _expansion(self, source: Passage, start: int, end: int, bare: bool) -> tuple[str, int]:
        """Its value, and where it ends."""
        text = source.text
        if text[start] == "`":
            if not (found := _BACKTICKS.match(text, start, end)):
                return UNKNOWN, end
            return self._substitute(source, start, re.sub(r"\\([\\$`])", r"\1", found[1])), found.end()
        if name := _NAME.match(text, start + 1, end):
            items = self.variables.values["@"] if name[0] in "@*" else [self.variables.text(name[0])]
            return " ".join(items), name.end()
        if not text.startswith(("{", "("), start + 1, end):
            return "$", start + 1
        if (close := _closing(text, start + 1, end)) is None:
            return UNKNOWN, end
        if text[start + 1] == "{":
            return self._parameter(source, start + 2, close, bare), close + 1
        if text[start + 2] == "(" and text[close - 1] == ")":
            formula = "".join(piece.text for piece in self._scan(source, start + 3, close - 1, "default"))
            number = calculate(formula, self.variables, self.budget)
            return UNKNOWN if number is None else str(number), close + 1
        return self._substitute(source, start, text[start + 2 : close]), close + 1

    def _substitute(self, source: Passage, start: int, script: str) -> str:
        row = source.row_of(start)
        lines = [source.origin(row + index) for index in range(script.count("\n") + 1)]
        return text_of(self.output_of(Passage(source.file, script, lines))).rstrip("\n")

    def _parameter(self, source: Passage, start: int, end: int, bare: bool) -> str:
        if not (found := _PARAMETER.fullmatch(source.text, start, end)):
            return UNKNOWN
        counts, name, index, sign, rest = found.groups()

        def operand() -> str:
            return "".join(it.text for it in self._scan(source, found.start(5), end, "bare" if bare else "default"))

        items, value = self.variables.items(name), self.variables.text(name)
        if index in ("@", "*") or name in "@*":
            value = (
                UNKNOWN if counts and items == [UNKNOWN] else str(len(items or ())) if counts else " ".join(items or ())
            )
            counts = None
        elif index is not None:
            number = calculate(index.replace("$", ""), self.variables, self.budget)
            value = items[number] if items and number is not None and 0 <= number < len(items) else UNKNOWN
        plain = settled(value)
        if counts or not sign:
            return UNKNOWN if rest or (counts and plain is None) else str(len(plain or "")) if counts else value
        if sign[-1] in "-=+?":
            missing = not items or (sign[0] == ":" and plain == "")
            if sign[-1] == "+":
                return UNKNOWN if plain is None else "" if missing else operand()
            if missing and sign[-1] != "?":
                value = as_optional(operand())
                if sign[-1] == "=":
                    self.variables.values[name] = [value]
            return value
        if GAP in value:
            return value if plain == "" else UNKNOWN
        if sign in ("^^", ",,"):
            return UNKNOWN if rest else value.upper() if sign == "^^" else value.lower()
        old, _, new = operand().partition("/")
        if not old or re.search(r"[*?\[\\]|^[#%]", old) or "\\" in rest:
            return UNKNOWN
        self.budget.text(len(value) + value.count(old) * len(new))
        return value.replace(old, new, -1 if sign == "//" else 1)


def _closing(text: str, start: int, end: int) -> int | None:
    opening, depth = text[start], 0
    for found in _IN_BRACKETS.finditer(text, start, end):
        depth += (found[0] == opening) - (found[0] == {"(": ")", "{": "}"}[opening])
        if not depth:
            return found.start()
    return None
