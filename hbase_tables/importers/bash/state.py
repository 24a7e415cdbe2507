"""Where a shell script has got to: its variables, its functions, and what it reads and prints."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tree_sitter import Node

from hbase_tables.importers.bash.commands import Commands, Result
from hbase_tables.importers.bash.variables import Variables
from hbase_tables.importers.bash.words import Word
from hbase_tables.importers.shell.replay import Replay
from hbase_tables.importers.syntax import Syntax


class Jump(Exception):
    """break, continue, return or exit."""


@dataclass
class Script:
    commands: Commands
    replay: Replay
    variables: Variables
    functions: dict[str, tuple[Syntax, Node]] = field(default_factory=dict)
    reached: set[int] = field(default_factory=set)
    """Lines of the file."""
    output: Word = field(default_factory=list)
    stdin: Word | None = None
    certain_from: int = 0
    """How deep in guesses the innermost loop or function began. A jump from deeper down may not happen."""
    guesses: int = 0
    doubts: int = 0
    """Jumps that may or may not have happened."""
    hidden: list[dict[str, list[str] | None]] = field(default_factory=list)
    """For each running function, the values that its locals hide."""

    def captured(self, work: Callable[[], Result], stdin: Word | None) -> Result:
        """Runs something with its own standard input, and takes what it prints."""
        outer = self.output, self.stdin
        self.output, self.stdin = [], stdin
        try:
            return Result(work().holds, self.output)
        finally:
            self.output, self.stdin = outer

    def subshell(self, work: Callable[[], Result]) -> Result:
        before = dict(self.variables.values)
        self.replay.budget.spend(len(before) >> 7)
        try:
            return work()
        except Jump:
            return Result()
        finally:
            self.variables.values = before

    def guess(self, branches: Iterable[Callable[[], object]]) -> Result:
        before, outcomes = self.variables.values, []
        self.replay.guessing += 1
        self.guesses += 1
        try:
            for branch in branches:
                self.replay.budget.spend(len(before) >> 4)
                self.variables.values = dict(before)
                branch()
                outcomes.append(self.variables.values)
        finally:
            self.replay.guessing -= 1
        self.variables.agreed(outcomes)
        return Result()

    @contextmanager
    def repeating(self) -> Iterator[None]:
        outer, self.certain_from = self.certain_from, self.replay.guessing
        try:
            with self.replay.budget.looping():
                yield
        finally:
            self.certain_from = outer
