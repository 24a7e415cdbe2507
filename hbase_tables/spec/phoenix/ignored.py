"""A Phoenix entry's `ignore` list."""

from collections.abc import Collection

from hbase_tables.model.attributes import FAMILY_ATTRIBUTES
from hbase_tables.model.declaration import Path
from hbase_tables.model.phoenix.grammar import parse_name
from hbase_tables.model.phoenix.options import OPTIONS
from hbase_tables.problems import BadValue, did_you_mean
from hbase_tables.spec import ignored

_OWN = ("columns", "indexes", *map(str.lower, OPTIONS))


def parse_ignored(text: str, families: Collection[str]) -> Path:
    """The path that a line such as `ttl`, `m.compression` or `indexes.by_price` stands for."""
    head, dot, rest = text.strip().partition(".")
    if head.lower() == "indexes" and dot:
        return ("indexes", parse_name(rest).name)
    if head.lower() in _OWN and not dot:
        return (head.lower(),)
    if head.upper() in FAMILY_ATTRIBUTES and not dot:
        return ("families", "*", head.lower())
    family = next((name for name in (head, head.upper(), head.strip('"')) if name in families), head)
    path = ignored.parse_ignored(family + dot + rest, families)
    if path[0] == "families" and path[1:] and path[1] not in (*families, "*"):
        raise BadValue(f"there is no {text} to ignore", did_you_mean(text, [*_OWN, *map(str.lower, FAMILY_ATTRIBUTES)]))
    return path
