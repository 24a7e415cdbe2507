"""The `row_key` pattern: `{name:kind}` parts between literal text."""

import re
from dataclasses import dataclass

from hbase_tables.keys.algorithms import DECIMAL, HEX, UNIFORM, Algorithm
from hbase_tables.keys.escape import parse_key
from hbase_tables.problems import BadValue, did_you_mean

EVEN_KINDS: dict[str, Algorithm | None] = {"hex": HEX, "digits": DECIMAL, "bytes": UNIFORM, "salt": None}
"""The evenly spread kinds, each with the algorithm that suits it."""
KINDS = (*EVEN_KINDS, "text", "counter", "timestamp", "reverse_timestamp")

_PART = re.compile(r"\s*([^{}:\s]+)\s*:\s*(\w+)\s*(?:\(\s*([0-9]{1,6})\s*\)\s*)?")


@dataclass(frozen=True)
class Part:
    name: str
    kind: str
    size: int | None
    """A length in bytes; for `salt`, the number of buckets."""


@dataclass(frozen=True)
class RowKey:
    pattern: str
    parts: tuple[Part | bytes, ...]

    @property
    def algorithm(self) -> Algorithm | None:
        lead = self.parts[0]
        return EVEN_KINDS.get(lead.kind) if isinstance(lead, Part) else None

    @property
    def salt_buckets(self) -> int | None:
        lead = self.parts[0]
        return lead.size if isinstance(lead, Part) and lead.kind == "salt" else None


def parse_row_key(pattern: str) -> RowKey:
    parts: list[Part | bytes] = []
    for index, piece in enumerate(re.split(r"\{([^{}]*)\}", pattern)):
        if index % 2:
            parts.append(_parse_part(piece))
        elif "{" in piece or "}" in piece:
            raise BadValue("row_key has an unmatched brace", "Write a literal brace as \\x7B or \\x7D.")
        elif piece:
            parts.append(parse_key(piece))
    if not any(isinstance(part, Part) for part in parts):
        raise BadValue("row_key has no {name:kind} part", 'For example:  row_key: "{hash:hex(4)}_{id:text}"')
    return RowKey(str(pattern), tuple(parts))


def _parse_part(text: str) -> Part:
    if not (match := _PART.fullmatch(text)):
        raise BadValue(f"{{{text}}} is not a row key part", "Write {name:kind} or {name:kind(length)}.")
    name, kind, size = match[1], match[2].lower(), int(match[3]) if match[3] else None
    if kind not in KINDS:
        raise BadValue(f"{kind} is not a kind of row key part", did_you_mean(kind, KINDS))
    if size == 0 or (size is None and kind in EVEN_KINDS):
        raise BadValue(f"{kind} needs a size of 1 or more", f"For example:  {{{name}:{kind}(4)}}")
    if kind == "salt" and size and size > 256:
        raise BadValue("a salt is one byte, so it has at most 256 buckets")
    return Part(name, kind, size)
