"""A table's `ignore` list."""

from collections.abc import Collection

from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, TABLE_ATTRIBUTES
from hbase_tables.model.declaration import Path
from hbase_tables.problems import BadValue, did_you_mean, nearest

_FREE_FORM = ("configuration", "metadata")
_WHOLE = ("coprocessors", "families", "split", "health", *_FREE_FORM)
_TABLE_PARTS = (*_WHOLE, *(row.name for row in TABLE_ATTRIBUTES.values()))
_FAMILY_PARTS = (*_FREE_FORM, *(row.name for row in FAMILY_ATTRIBUTES.values()))


def parse_ignored(text: str, families: Collection[str]) -> Path:
    """The path that a line such as `cf1.ttl`, `coprocessors` or `configuration.a.b` stands for."""
    text = str(text).strip()
    if text in families:
        return ("families", text)
    for family in (*sorted(families, key=len, reverse=True), "*"):
        if text.startswith(f"{family}."):
            part = text[len(family) + 1 :]
            if not (path := _part(part, _FAMILY_PARTS)):
                raise BadValue(f"a family has no {part} to ignore", did_you_mean(part, _FAMILY_PARTS))
            return ("families", family, *path)
    if text.lower().startswith("families."):
        return ("families", text.partition(".")[2])
    if path := _part(text, _TABLE_PARTS):
        return path
    if text.lower() in _FAMILY_PARTS:
        raise BadValue(f"{text} belongs to a family", f"Write FAMILY.{text}, or '*.{text}' for all of them.")
    close = nearest(text, _TABLE_PARTS)
    if close or "." in text:
        hint = f"Did you mean {close}? " if close else ""
        raise BadValue(f"the table has no {text} to ignore", f"{hint}For a whole family, write families.{text}.")
    return ("families", text)


def _part(text: str, parts: Collection[str]) -> Path | None:
    head, _, key = text.partition(".")
    head = head.lower()
    if head not in parts or (key and head not in (*_FREE_FORM, "coprocessors")):
        return None
    head = "configuration" if head in _FREE_FORM else head
    return (head, key) if key else (head,)
