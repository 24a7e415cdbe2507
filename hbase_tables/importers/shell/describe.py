"""What `describe` prints. It looks like Ruby, but nothing in it is escaped, and terminals wrap it anywhere."""

import re
from typing import Any

from hbase_tables.importers.passage import Passage
from hbase_tables.importers.shell.descriptor import Draft, FamilyDraft, stored_value
from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, SELF_ADDED, TABLE_ATTRIBUTES, Attribute
from hbase_tables.model.names import parse_table_name
from hbase_tables.problems import BadValue

HEADING = re.compile(r"(?m)^[ \t]*Table (\S+) is (?:ENABLED|DISABLED)[ \t]*$")
_FAMILIES = "COLUMN FAMILIES DESCRIPTION"
_END = re.compile(r"\s*(?:([0-9]+) row\(s\)|Quota is|QUOTAS|Took [0-9]|Table \S+ is [DE])")
_NEXT_KEY = r"(?:'[^'\n]{1,300}'|[\w$]+)\s*=>"
_KEY = re.compile(r"\s*,?\s*(?:'([^\n]{1,300}?)'|([\w$]+))\s*=>\s*")
_VALUE = re.compile(rf"'(.*?)'(?=\s*,\s*{_NEXT_KEY}|\s*\}}[\s}}]*(?:\Z|,\s*{_NEXT_KEY}|,?\s*\{{\s*NAME))", re.DOTALL)
_OPEN, _CLOSE = re.compile(r"\s*,?\s*\{"), re.compile(r"\s*(?:\}|\Z)")
_CUT_OFF = "Paste all of it, from `Table ... is ENABLED` to the last family."


def extent(lines: list[str], start: int) -> int:
    """The line after the output that begins at `start`. What follows its last family is not part of it."""
    in_families, closed = False, False
    for row in range(start + 1, len(lines)):
        line = lines[row].strip()
        if end := _END.match(line):
            return row + bool(end[1])
        if in_families and closed and line and not line.startswith(("{", "}", ",")):
            return row
        closed = (line.endswith("}") or line == _FAMILIES) if line else closed
        in_families |= line == _FAMILIES
    return len(lines)


def read_describe(passage: Passage) -> tuple[str, Draft]:
    first, *lines = passage.lines
    name, indent = first.split()[1], len(first) - len(first.lstrip())
    end = _END.match(lines[-1]) if lines else None
    lines = [line.removeprefix(first[:indent]) for line in lines[: -1 if end else None]]
    # Old shells pad each line with spaces. Otherwise a space at the end of one is part of the text.
    text = "".join(line.rstrip() if line.endswith("  ") else line for line in lines)
    head, found, tail = text.partition(_FAMILIES)
    if not found or not head.startswith(name):
        raise BadValue(f"the describe output of {name} is not complete", _CUT_OFF)
    draft = Draft(passage.at())
    if head := head.removeprefix(name).strip():
        table = _Reader(head, closed=False).mapping().get("TABLE_ATTRIBUTES", {})
        draft.values = _stored(table, TABLE_ATTRIBUTES) | _section(table, "CONFIGURATION")
    reader = _Reader(tail.strip(), closed=True)
    while reader.offset < len(reader.text):
        family = reader.mapping()
        if not isinstance(family_name := family.pop("NAME", None), str):
            raise BadValue(f"a family of {name} has no NAME", _CUT_OFF)
        draft.families[family_name] = FamilyDraft(_stored(family, FAMILY_ATTRIBUTES), _section(family, "CONFIGURATION"))
    if not draft.families or (end and end[1] != str(len(draft.families))):
        raise BadValue(f"the describe output of {name} lacks a family", _CUT_OFF)
    return parse_table_name(name), draft


def _section(mapping: dict[str, Any], key: str) -> dict[str, str]:
    section = mapping.get(key, {})
    if not isinstance(section, dict) or not all(isinstance(value, str) for value in section.values()):
        raise BadValue(f"{key} is not as describe prints it", _CUT_OFF)
    return {key: value for key, value in section.items() if key not in SELF_ADDED}


def _stored(mapping: Any, rows: dict[str, Attribute]) -> dict[str, str]:
    if not isinstance(mapping, dict):
        raise BadValue("this is not as describe prints it", _CUT_OFF)
    shown = {key: value for key, value in mapping.items() if isinstance(value, str)} | _section(mapping, "METADATA")
    shown.pop("ENCRYPTION_KEY", None)
    values = {_decoded(key): _decoded(value) for key, value in shown.items()}
    return {key: stored_value(rows[key], value) if key in rows else value for key, value in values.items()}


def _decoded(shown: str) -> str:
    """Undoes `Bytes.toStringBinary`."""
    raw = re.sub(rb"\\x([0-9A-F]{2})", lambda it: bytes([int(it[1], 16)]), shown.encode(errors="surrogateescape"))
    # A NUL would pass for the mark of a secret. As a byte that is not UTF-8, it is refused just as well.
    return raw.replace(b"\0", b"\xff").decode(errors="surrogateescape")


class _Reader:
    def __init__(self, text: str, closed: bool) -> None:
        """Some versions print one brace too few after a table's attributes: those are not `closed`."""
        self.text, self.closed, self.offset = text, closed, 0

    def mapping(self, depth: int = 0) -> dict[str, Any]:
        result: dict[str, Any] = {}
        self._expect(_OPEN if depth < 3 else _CLOSE)
        while not (close := _CLOSE.match(self.text, self.offset)):
            key = self._expect(_KEY)
            nested = self.text.startswith("{", self.offset)
            result[key[1] or key[2]] = self.mapping(depth + 1) if nested else self._expect(_VALUE)[1]
        if self.closed and not close[0].endswith("}"):
            raise BadValue("the describe output is cut off", _CUT_OFF)
        self.offset = close.end()
        return result

    def _expect(self, pattern: re.Pattern[str]) -> re.Match[str]:
        if not (found := pattern.match(self.text, self.offset)):
            raise BadValue("the describe output is cut off, or has been edited", _CUT_OFF)
        self.offset = found.end()
        return found
