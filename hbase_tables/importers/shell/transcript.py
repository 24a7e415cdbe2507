"""A pasted session: commands after prompts, and what the shell printed between them."""

import re

from hbase_tables.importers.passage import Passage
from hbase_tables.importers.shell import describe
from hbase_tables.importers.shell.commands import starts_statement
from hbase_tables.importers.shell.descriptor import Draft
from hbase_tables.importers.shell.script import ShellSession, without_text

PROMPT = re.compile(r"(?m)^[ \t]*hbase(?:\(main\))?(?::[0-9]+:[0-9]+(?P<sign>[>*'\"\]])| ?>) ?")
_FAILED = re.compile(r"\s*(ERROR\b|(Syntax|Name|NoMethod|Argument)Error\b|Traceback \(most recent)")
_HEADLESS = re.compile(r"\s*(COLUMN FAMILIES DESCRIPTION|DESCRIPTION\s+ENABLED)\s*$")
_OPENS = re.compile(r"[\[({]|\bdo\b|^\s*(?:if|unless)\b")
_CLOSES = re.compile(r"[\])}]|\bend\b")
_CREATE = re.compile(r"\s*(\w+\s*=\s*)?(create|alter)\w*[\s(]+['\"]")


def is_transcript(text: str) -> bool:
    return bool(PROMPT.search(text) or describe.HEADING.search(text))


def read_transcript(passage: Passage, session: ShellSession) -> None:
    bare = passage.rewritten(PROMPT.sub("", passage.text))
    has_prompts, findings, row = bare.text != passage.text, session.replay.findings, 0
    while row < len(bare.lines):
        line, end = bare.lines[row], row + 1
        if describe.HEADING.match(line):
            end = describe.extent(bare.lines, row)
            _described(bare.part(row, end), session)
        elif _HEADLESS.match(line):
            message = "this describe output lacks its first line, or is of a shell before 0.98"
            findings.report.error(passage.at(row), message, "Run describe again, and paste it all.")
        elif not _is_comment(line) and (
            PROMPT.match(passage.lines[row]) or (_CREATE.match(line) if has_prompts else starts_statement(line))
        ):
            start, end = row, _statement_end(passage, bare, row)
            while start and _is_comment(bare.lines[start - 1]):
                start -= 1
            if not _fails(passage.lines, end):
                session.run(bare.part(start, end))
            elif line.strip():
                findings.warn(passage.at(row), "this command failed, so it is not imported")
        row = end


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")


def _statement_end(passage: Passage, bare: Passage, start: int) -> int:
    """A statement goes on after a comma, inside brackets and blocks, and where the prompt says so."""
    depth = 0
    for row in range(start, len(bare.lines)):
        code = without_text(bare.lines[row])
        depth += len(_OPENS.findall(code)) - len(_CLOSES.findall(code))
        following = "".join(passage.lines[row + 1 : row + 2])
        prompt = PROMPT.match(following)
        is_open = depth > 0 or code.rstrip().endswith((",", "\\", "=>", "+"))
        if prompt and prompt["sign"] not in (">", None):
            continue
        if not is_open or _FAILED.match(following):
            return row + 1
    return len(bare.lines)


def _fails(lines: list[str], row: int) -> bool:
    printed = next((line for line in lines[row : row + 3] if line.strip()), "")
    return bool(_FAILED.match(printed))


def _described(passage: Passage, session: ShellSession) -> None:
    findings, tables = session.replay.findings, session.replay.tables
    with findings.report.at(passage.at()):
        name, draft = describe.read_describe(passage)
        if name in tables:
            _keep_what_describe_lacks(draft, tables.pop(name))
        else:
            findings.note(passage.at(), f"describe does not show regions, so {name} is imported without a split")
        session.replay.add(name, draft)


def _keep_what_describe_lacks(draft: Draft, earlier: Draft) -> None:
    draft.split, draft.description, draft.enabled = earlier.split, earlier.description, earlier.enabled
    for name in draft.families.keys() & earlier.families.keys():
        draft.families[name].description = earlier.families[name].description
