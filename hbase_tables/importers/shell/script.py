"""Runs Ruby text statement by statement, so that one that cannot be imported does not hide the others."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

from tree_sitter import Node

from hbase_tables.importers.limits import TooMuch, Unreadable
from hbase_tables.importers.passage import Passage
from hbase_tables.importers.ruby.evaluator import Evaluator
from hbase_tables.importers.ruby.values import Hash, Opaque, known
from hbase_tables.importers.shell.replay import Exit, Replay
from hbase_tables.importers.syntax import Syntax, first_error, overflow, parts
from hbase_tables.problems import BadValue, Position, Refusal

_ALTERED = re.compile(r"\balter\w*[\s(]*['\"]([^'\"\n]{1,300})['\"]")
_CHANGED = re.compile(r"\b(\w++)\s*+(?:<<|\.push\b|\.append\b|[-+*|]{0,2}=(?![=>])|\[[^]]{0,99}\]\s*=|\.\w+!)")
_TEXT = re.compile(r"""'(?:[^'\\]|\\.)*+(')?|"(?:[^"\\]|\\.)*+(")?|#.*""")
_START = re.compile(r"(\s*)(?!(?:end|else|elsif|when|rescue|ensure)\b)(?:[a-z_]\w*\b(?!\s*=>)|[A-Z]\w*\s*=(?!>)|\()")
_TYPOGRAPHY = re.compile("[\u2018\u2019\u201c\u201d\uff0c\u00a0\u3000]")
_RETYPE = "It has curly quotes, or a comma or space that is not ASCII. Retype them."
_MOST_ERRORS = 200


@dataclass
class ShellSession:
    """One `hbase shell`. Its variables last from one passage to the next."""

    replay: Replay
    environment: Mapping[str, str]
    scope: dict[str, Any] = field(default_factory=dict)
    errors: int = 0

    def run(self, passage: Passage) -> None:
        statements = self._statements(_without_answers(passage))
        for syntax, node in statements:
            try:
                self._evaluate(syntax, node)
            except Exit:
                if rest := next(statements, None):
                    message = "the shell exits before this, so nothing from here on is imported"
                    self.replay.findings.warn(rest[0].at(rest[1]), message)
                return

    def _statements(self, passage: Passage) -> Iterator[tuple[Syntax, Node]]:
        whole = Syntax("ruby", passage)
        # After a stray quote the parser reads all the rest wrong, so then each statement is parsed alone.
        for syntax in (Syntax("ruby", piece) for piece in _pieces(passage)) if whole.root.has_error else [whole]:
            if syntax.root.has_error:
                self._syntax_error(syntax)
            else:
                yield from ((syntax, node) for node in parts(syntax.root) if node.type != "uninterpreted")

    def _syntax_error(self, syntax: Syntax) -> None:
        passage = syntax.passage
        unbalanced = (row for row, line in enumerate(passage.lines) if "'" in without_text(line))
        last = max((row for row, line in enumerate(passage.lines) if line.strip()), default=0)
        row = next(unbalanced, None)
        remedy = (
            "Check its commas and brackets. A statement goes on only after a comma."
            if row is None
            else "A quote is not closed."
        )
        if _TYPOGRAPHY.search(passage.text):
            remedy = _RETYPE
        row = min(syntax.row(first_error(syntax.root).start_byte), last) if row is None else row
        try:
            known(passage.text)
            self._fail(passage.at(row), "syntax error", remedy, passage.text)
        except Unreadable as unreadable:
            self._fail(passage.at(row), str(unreadable), unreadable.remedy, passage.text)

    def _evaluate(self, syntax: Syntax, node: Node) -> None:
        evaluator = Evaluator(syntax, self.replay, self.scope, self.environment, self.replay.budget)
        try:
            value = evaluator.value(node)
            if node.type in ("identifier", "string") and isinstance(value, str):
                known(value)
            if node.type == "hash" and isinstance(value, Hash):
                remedy = "End the line before it with a comma. With describe output, paste its first line too."
                raise BadValue("this hash belongs to no command", remedy)
        except TooMuch as reason:
            raise overflow(reason, syntax.at(evaluator.culprit or node)) from None
        except BadValue as bad:
            unreadable = isinstance(bad, Unreadable)
            remedy = _RETYPE if unreadable and _TYPOGRAPHY.search(syntax.text(evaluator.culprit)) else bad.remedy
            self._fail(syntax.at(evaluator.culprit or node), str(bad), remedy, syntax.text(node) * unreadable)
        except Refusal as refusal:
            self.replay.findings.report.add(*refusal.problems)
        else:
            return
        if node.type != "call" or node.child_by_field_name("receiver"):
            # It stopped half way, and may have been filling a list.
            for name in _CHANGED.findall(syntax.text(node)):
                self.scope[name] = Opaque("a statement that was not imported")

    def _fail(self, at: Position, message: str, remedy: str, text: str) -> None:
        self.replay.findings.report.error(at, message, remedy)
        for name in _ALTERED.findall(text):
            self.replay.distrust(name)
        self.errors += 1
        if self.errors > _MOST_ERRORS:
            raise overflow(f"over {_MOST_ERRORS} of its statements cannot be read", at)


def _without_answers(passage: Passage) -> Passage:
    """`drop_all` asks before it goes ahead, and scripts answer on the next line."""
    return passage.rewritten(re.sub(r"(?m)^([ \t]*\w+_all\b.*\n)[ \t]*y(?:es)?[ \t]*$", r"\1", passage.text))


def without_text(line: str) -> str:
    """A line of Ruby with `s` for each string, `'` for one that is not closed, and no comment."""
    return _TEXT.sub(lambda it: "" if it[0][0] == "#" else "s" if it[1] or it[2] else "'", line)


def _pieces(passage: Passage) -> Iterator[Passage]:
    """Each begins with the comments above a statement, and ends before those of the next."""
    found = [(row, len(it[1])) for row, line in enumerate(passage.lines) if (it := _START.match(line))]
    starts = [0]
    for row, indent in found[1:]:
        if indent <= found[0][1]:
            while passage.lines[row - 1].lstrip().startswith("#"):
                row -= 1
            starts.append(row)
    return (passage.part(start, stop) for start, stop in pairwise([*starts, len(passage.lines)]))
