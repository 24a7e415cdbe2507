"""Reads files of any kind, in order, as if all were run on one empty cluster."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from hbase_tables.importers import comments
from hbase_tables.importers.bash.commands import CREATE, Commands
from hbase_tables.importers.bash.script import run_script
from hbase_tables.importers.bash.state import Script
from hbase_tables.importers.bash.variables import Variables
from hbase_tables.importers.bash.words import text_of
from hbase_tables.importers.findings import Findings
from hbase_tables.importers.kinds import COMMAND_LINE, Kind, kind_of
from hbase_tables.importers.limits import Budget, TooMuch, Unreadable
from hbase_tables.importers.markdown import code_blocks
from hbase_tables.importers.passage import Passage
from hbase_tables.importers.phoenix.catalog import Catalog
from hbase_tables.importers.phoenix.entries import add_entries
from hbase_tables.importers.phoenix.replay import replay_ddl
from hbase_tables.importers.ruby.evaluator import PROGRAM
from hbase_tables.importers.ruby.values import known
from hbase_tables.importers.shell.commands import starts_statement
from hbase_tables.importers.shell.region_splitter import CLASS, read_region_splitter
from hbase_tables.importers.shell.replay import Replay
from hbase_tables.importers.shell.script import ShellSession
from hbase_tables.importers.shell.transcript import read_transcript
from hbase_tables.importers.site import read_site
from hbase_tables.importers.syntax import overflow
from hbase_tables.model import secrets
from hbase_tables.model.names import DEFAULT_NAMESPACE
from hbase_tables.model.source import Source, text_at
from hbase_tables.model.table import NamespaceSpec, TableSpec
from hbase_tables.problems import BadValue, Position, Refusal, Report, SourceFile
from hbase_tables.spec.files import Folder, read_text

_COLOUR = re.compile("\x1b\\[[0-9;]{0,20}m")
"""In the log of a terminal."""
_MAKES_TABLES = re.compile(rf"{CREATE.pattern}|(?i:create_?table|\bcreate\s+table\b)")


def read_files(paths: Sequence[Path], variables: dict[str, str]) -> Findings:
    """Refuses if a file cannot be read at all, or passes a limit."""
    report, files = Report(), []
    for path in dict.fromkeys(paths):
        with report.at(None):
            files.append(read_text(path))
    report.refuse_errors()
    return read_sources(files, variables)


def read_sources(files: Sequence[SourceFile], variables: dict[str, str]) -> Findings:
    reader = _Reader(variables, {Path(file.name).name for file in files})
    for file in files:
        reader.file(file)
    return reader.finish()


class _Reader:
    def __init__(self, variables: dict[str, str], names: set[str]) -> None:
        self.variables, self.names, self.findings = variables, names, Findings()
        self.replay = Replay(self.findings, self._splits_file)
        self.catalog = Catalog(self.findings)
        self.commands: Commands | None = None

    def file(self, file: SourceFile) -> None:
        file = replace(file, text=_COLOUR.sub("", file.text))
        passage = Passage.whole(file)
        self.replay.budget = self.catalog.budget = Budget()
        self.commands = None
        session, script_variables = ShellSession(self.replay, self.variables), Variables.given(self.variables)
        kind = kind_of(file.text, Path(file.name).suffix.lstrip("."))
        try:
            if kind is not Kind.MARKDOWN:
                self._read(passage, kind, session, script_variables)
                return
            for block, language in code_blocks(passage, self.findings):
                block = block.rewritten(re.sub(r"(?m)^\$ ", "", block.text))
                if _matters(block, kind := kind_of(block.text, language), language):
                    self._read(block, kind, session, script_variables)
        except TooMuch as reason:
            raise overflow(reason, Position(file)) from None

    def _read(self, passage: Passage, kind: Kind, session: ShellSession, variables: Variables) -> None:
        if kind is Kind.BASH:
            self.commands = Commands(self, self.findings, self.replay.budget, self.names)
            run_script(Script(self.commands, self.replay, variables), passage)
        elif kind is Kind.SQL:
            self.sql(passage)
        elif kind is Kind.XML:
            self._site(passage)
        elif kind is Kind.PROGRAM:
            for offset in [it.start() for it in _MAKES_TABLES.finditer(passage.text)][:20] or [0]:
                at = passage.at(passage.row_of(offset))
                self.findings.report.error(at, "this is a program, and only a run can tell what it makes", PROGRAM)
        else:
            start = 0
            for row, line in enumerate([*passage.lines, "hbase shell"]):
                if "hbase" not in line or line.lstrip().startswith("#") or not (found := COMMAND_LINE.fullmatch(line)):
                    continue
                statements, start = passage.part(start, row), row + 1
                read_transcript(statements, session) if kind is Kind.TRANSCRIPT else session.run(statements)
                if CLASS in line:
                    while line.endswith("\\") and start < len(passage.lines):
                        line, start = passage.lines[start], start + 1
                    command = passage.part(row, start)
                    self._read(command.rewritten(command.text[found.start("command") :]), Kind.BASH, session, variables)

    def shell(self, passage: Passage) -> None:
        ShellSession(self.replay, self.variables).run(passage)

    def sql(self, passage: Passage) -> None:
        self.replay.budget.repeat(len(passage.text) >> 2)
        replay_ddl(self.catalog, passage)

    def region_splitter(self, words: list[str], at: Position) -> None:
        above = at.file.lines[max(at.line - 2, 0) : at.line - 1]
        with self.findings.report.at(at):
            description = comments.description(line for line in above if line.lstrip().startswith("#"))
            read_region_splitter(words, at, description, self.replay)

    def _site(self, passage: Passage) -> None:
        blank = "\n" * (passage.origin(0) - 1)
        text = blank + re.sub(r"^<\?xml[^>\n]*>", "", passage.text) if blank else passage.text
        try:
            read_site(replace(passage.file, text=text), self.findings)
        except Refusal as refusal:
            self.findings.report.add(*refusal.problems)

    def _splits_file(self, name: str, at: Position) -> str:
        """A path on another machine is looked for beside the script. Nothing outside its folder is read."""
        if self.commands and name in self.commands.files:
            return known(text_of(self.commands.files[name]))
        folder, path = Folder(Path(at.file.name).parent), PurePosixPath(name)
        for candidate in dict.fromkeys([path.name] if path.is_absolute() else [name, path.name]):
            try:
                text = folder.read(candidate).text if "\0" not in candidate and len(candidate) < 200 else None
            except BadValue:
                continue
            if text is not None:
                self.replay.budget.repeat(len(text) >> 4)
                if candidate != name:
                    self.findings.note(at, f"the split points are read from {folder.root / candidate}")
                return text
        raise Unreadable(f"there is no file {path.name[:200]} beside the script", "Copy the SPLITS_FILE there.")

    def finish(self) -> Findings:
        findings, replay = self.findings, self.replay
        maps = [*replay.namespaces.values(), *(draft.values for draft in replay.tables.values())]
        for family in (family for draft in replay.tables.values() for family in draft.families.values()):
            maps += [family.values, family.configuration]
        findings.variables = {name for each in maps for value in each.values() for name in secrets.variables(value)}
        for name, configuration in replay.namespaces.items():
            if configuration or name != DEFAULT_NAMESPACE:
                description = replay.namespace_descriptions.get(name, "")
                findings.namespaces[name] = NamespaceSpec(
                    name=name, configuration=configuration, description=description
                )
        for name, draft in replay.tables.items():
            table = draft.table()
            if not draft.faithful:
                findings.leave_out(draft.at, name, "not all that is done to it can be imported")
            elif any(coprocessor.is_phoenix for coprocessor in table.coprocessors.values()):
                findings.leave_out(
                    draft.at, name, "it belongs to Phoenix", "Import its DDL, or import from the cluster."
                )
            else:
                source = Source(text_at(name, draft.at))
                findings.tables[name] = TableSpec(
                    name=name, table=table, split=draft.split, description=draft.description, source=source
                )
                findings.family_descriptions[name] = {key: it.description for key, it in draft.families.items()}
        add_entries(self.catalog)
        return findings


def _matters(block: Passage, kind: Kind, language: str) -> bool:
    """Documents also have blocks of output, of settings and of other programs."""
    if kind is Kind.PROGRAM:
        return bool(_MAKES_TABLES.search(block.text))
    if kind is Kind.XML:
        return "<configuration" in block.text and "<property" in block.text
    if kind is Kind.RUBY:
        return language in ("ruby", "rb") or bool(CREATE.search(block.text)) or any(map(starts_statement, block.lines))
    if kind is Kind.BASH:
        return bool(re.search(r"(?im)hbase|sqlline|psql|create|^\s*(export\s+)?\w+=", block.text))
    return kind is not Kind.MARKDOWN
