"""Tells what a text is from what is in it: `.sh` files hold plain Ruby, and `.txt` files hold anything."""

import re
from enum import Enum, auto

from hbase_tables.importers.shell.commands import starts_statement
from hbase_tables.importers.shell.region_splitter import CLASS
from hbase_tables.importers.shell.transcript import is_transcript


class Kind(Enum):
    RUBY = auto()
    TRANSCRIPT = auto()
    BASH = auto()
    MARKDOWN = auto()
    SQL = auto()
    XML = auto()
    PROGRAM = auto()


COMMAND_LINE = re.compile(
    rf"(?:[^\n#$]{{0,80}}[$#] )?[ \t]*"
    rf"(?P<command>(?:[\w$./{{}}-]*/)?hbase[ \t]+(?:shell(?: +-\w+)*[ \t]*$|{CLASS} .*))"
)
"""In notes, among shell commands: the line that starts the shell, or RegionSplitter."""

_PROGRAMS = {"py", "python", "java", "scala", "kt", "kotlin", "groovy", "go", "js", "ts", "php", "pl", "cs", "clj"}
_SHEBANG = re.compile(r"\s*#!.*\b(?:(?P<shell>(?:ba|z|k|da)?sh)|python[\d.]*|perl)\b")
_FENCE = re.compile(r"(?m)^ {0,3}(```|~~~)[\w -]*$")
_SQL = re.compile(
    r"(?im)^[ \t]*(?:[0-9]+: jdbc:phoenix|(?:create|drop|alter)\s+(?:(?:immutable|local|uncovered)\s+)?"
    r"(?:table|view|index|sequence|schema)\s|upsert\s+into\s)"
)
_CALLS_A_CLIENT = re.compile(
    r"(?i)(?:hbase[\w.}\"']{0,40}|\$[\w{}\"]{1,40})[ \t]+shell\b|sqlline|psql\.py|hbase_?shell"
)


def kind_of(text: str, hint: str) -> Kind:
    """`hint` is the end of a file's name, or the language of a fenced block."""
    shebang, hint = _SHEBANG.match(text), hint.lower()
    if hint in _PROGRAMS or (shebang and not shebang["shell"]):
        return Kind.PROGRAM
    if hint in ("md", "markdown", "mdx") or (not shebang and _FENCE.search(text)):
        return Kind.MARKDOWN
    if hint == "xml" or re.match(r"\s*<(\?xml|!--|configuration)", text):
        return Kind.XML
    if not shebang and is_transcript(text):
        return Kind.TRANSCRIPT
    code = [
        line.partition(" # ")[0] for line in text.split("\n") if not line.lstrip().startswith(("#", "--", "/*", "*"))
    ]
    calls = [line for line in code if _CALLS_A_CLIENT.search(line) and not COMMAND_LINE.fullmatch(line)]
    is_script = bool(shebang) or hint in ("sh", "bash", "zsh", "ksh")
    if any(is_script or re.search(r"\||<|shell +[^-\s]", line) for line in calls if not starts_statement(line)):
        return Kind.BASH
    if _SQL.search(text):
        return Kind.SQL
    if any(starts_statement(line) and line.split()[0] != "exit" for line in code) and not (shebang and "<<" in text):
        return Kind.RUBY
    return Kind.BASH if is_script or CLASS in text else Kind.SQL if hint in ("sql", "ddl") else Kind.RUBY
