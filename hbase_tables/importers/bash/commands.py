"""One command of a shell script, once its words are known: what it prints, or what it hands to HBase."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import PurePosixPath
from typing import NamedTuple, Protocol

from hbase_tables.importers.bash import programs
from hbase_tables.importers.bash.variables import OPTIONAL_GAPS
from hbase_tables.importers.bash.words import Word, text_of
from hbase_tables.importers.findings import Findings
from hbase_tables.importers.limits import Budget
from hbase_tables.importers.passage import GAP, UNKNOWN, Passage
from hbase_tables.importers.shell.region_splitter import CLASS
from hbase_tables.problems import Position

CREATE = re.compile(r"""\bcreate[ \t(]*\\?['"][^'"\n]{1,300}['"][ \t]*,""")
_HBASE = re.compile(rf"(?i)hbase[\w.-]*{GAP}?$|{GAP}$")
_HBASE_SHELL = re.compile(rf"(?i){GAP}\w*hbase_?shell\w*{GAP}")
_PHOENIX = re.compile(r"(?i)sqlline|psql\.py")


class Result(NamedTuple):
    holds: bool | None = None
    """Whether it succeeds. None if only a run can tell."""
    output: Word = []  # noqa: RUF012 - never changed


class Consumers(Protocol):
    def shell(self, passage: Passage) -> None: ...
    def sql(self, passage: Passage) -> None: ...
    def region_splitter(self, words: list[str], at: Position) -> None: ...


@dataclass
class Commands:
    consumers: Consumers
    findings: Findings
    budget: Budget
    others: Collection[str]
    """The names of the other files that are being imported."""
    files: dict[str, Word] = field(default_factory=dict)
    """Those that the script writes."""
    sent: set[str] = field(default_factory=set)
    strays: dict[str, Position] = field(default_factory=dict)
    """Creates that went somewhere else."""

    def run(self, words: list[Word], stdin: Word | None, at: Position) -> Result:
        name, *arguments = texts = [text_of(word) for word in words]
        line, given = at.line, UNKNOWN if stdin is None else text_of(stdin)
        self.budget.repeat(len(given) >> 6)
        printed = None
        match PurePosixPath(name).name:
            case "echo":
                return Result(True, _echo(words[1:], line))
            case ":" | "true" | "false":
                return Result(name != "false")
            case "test":
                return Result(programs.test(arguments))
            case "cat":
                parts = [stdin if it == "-" else self.read(it, at) for it in arguments or ["-"]]
                self.budget.text(sum(len(text) + 8 for part in parts for text, _ in part or ()))
                return Result(None, [piece for part in parts for piece in part or [(UNKNOWN, line)]])
            case "tee" if stdin is not None:
                for path in (it for it in arguments if it != "-a"):
                    self.write(path, stdin, append="-a" in arguments)
                return Result(None, stdin)
            case "sed" if stdin is not None and (edited := programs.sed(arguments, given, self.budget)) is not None:
                return Result(True, Passage.of_pieces(at.file, stdin).rewritten(edited).pieces())
            case "printf":
                printed = programs.printf(arguments, self.budget)
            case "seq":
                printed = programs.seq(arguments, self.budget)
            case "tr":
                printed = programs.tr(arguments, given)
            case _ if self._hand_over(" ".join(texts).split(), stdin, at):
                return Result(None, [(UNKNOWN, line)])
        if printed is not None:
            return Result(True, [(printed, line)])
        self.lose([*(piece for word in words for piece in (*word, (" ", line))), *(stdin or ())], at)
        return Result(None, [(UNKNOWN, line)])

    def read(self, path: str, at: Position) -> Word:
        if path in self.files:
            return self.files[path]
        # A file that is imported as well is read on its own.
        return [("\n" if PurePosixPath(path).name in self.others else UNKNOWN, at.line)]

    def write(self, path: str, text: Word, *, append: bool) -> None:
        if append:
            self.files.setdefault(path, []).extend(text)
        else:
            self.files[path] = list(text)

    def lose(self, text: Word, at: Position) -> None:
        passage = Passage.of_pieces(at.file, text)
        for found in CREATE.finditer(passage.text):
            self.strays.setdefault(found[0], passage.at(passage.row_of(found.start())))

    def _hand_over(self, words: list[str], stdin: Word | None, at: Position) -> bool:
        for index, word in enumerate(words):
            rest = words[index + 1 :]
            if word == CLASS:
                self.consumers.region_splitter([self._settled(it, at) for it in rest], at)
            elif (word == "shell" and any(map(_HBASE.search, words[:index][-6:]))) or _HBASE_SHELL.fullmatch(word):
                self._feed(self.consumers.shell, [it for it in rest if not it.startswith("-")], stdin, at)
            elif _PHOENIX.search(word) and (stdin is not None or rest):
                files = [it for it in rest if it in self.files or it.lower().endswith(".sql")]
                self._feed(self.consumers.sql, files, stdin, at)
            else:
                continue
            return True
        return False

    def _feed(self, consumer: Callable[[Passage], None], paths: list[str], stdin: Word | None, at: Position) -> None:
        for text in [self.read(path, at) for path in paths if path != "/dev/stdin"] + ([stdin] if stdin else []):
            passage = Passage.of_pieces(at.file, text)
            if passage.text.strip() == UNKNOWN:
                message = "this runs statements from another file, or from a command that cannot be followed"
                self.findings.report.error(at, message, "If they are in a file, import that file as well.")
                continue
            self.budget.repeat(20 + (len(passage.text) >> 4))
            self.sent.update(CREATE.findall(passage.text))
            lines = [self._settled(line, passage, row) for row, line in enumerate(passage.lines)]
            consumer(passage.rewritten("\n".join(lines)))

    def _settled(self, text: str, where: Position | Passage, row: int = 0) -> str:
        for name in OPTIONAL_GAPS.findall(text):
            at = where.at(row) if isinstance(where, Passage) else where
            self.findings.warn(at, f"${name} is not set, so it is taken as empty", f"To set it:  --var {name}=VALUE")
        return OPTIONAL_GAPS.sub("", text)


def _echo(words: list[Word], line: int) -> Word:
    flags = ""
    while words and re.fullmatch(r"-[neE]+", text_of(words[0])):
        flags, words = flags + text_of(words[0]), words[1:]
    pieces = [piece for word in words for piece in ((" ", word[0][1]), *word)][1:]
    if "e" in flags:
        # An escape can be in two pieces, but not on two lines.
        lines = groupby(pieces, key=lambda piece: piece[1])
        pieces = [(programs.unescape(text_of(group)), number) for number, group in lines]
    return pieces if "n" in flags else [*pieces, ("\n", pieces[-1][1] if pieces else line)]
