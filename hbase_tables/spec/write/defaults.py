"""Lifts what all the entries of a file share into its `defaults`."""

from collections.abc import Collection, Sequence
from typing import Any

from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, TABLE_ATTRIBUTES
from hbase_tables.spec.write.document import Block

_FREE_FORM = ("configuration", "metadata")
_FAMILY_KEYS = {*(row.name for row in FAMILY_ATTRIBUTES.values()), *_FREE_FORM}
_TABLE_KEYS = {*(row.name for row in TABLE_ATTRIBUTES.values()), *_FREE_FORM, "coprocessors"}


def lift_table_defaults(tables: Sequence[dict[str, Any]]) -> Block:
    """Changes the tables. Families that are left with no setting become a list of names."""
    defaults = {}
    if len(tables) > 1:
        families = [family for table in tables for family in table["families"].values()]
        defaults = {"family": lift(families, _FAMILY_KEYS), "table": lift(tables, _TABLE_KEYS)}
    for table in tables:
        if not any(table["families"].values()):
            table["families"] = list(table["families"])
    return Block((key, value) for key, value in defaults.items() if value)


def lift(bodies: Sequence[dict[str, Any]], keys: Collection[str]) -> dict[str, Any]:
    """Takes out of the bodies, and returns, those of `keys` that have one value in all of them."""
    shared = {}
    for key, value in list(bodies[0].items()):
        if key in keys and all(body.get(key) == value for body in bodies):
            shared[key] = value
            for body in bodies:
                del body[key]
        elif key in keys and key in _FREE_FORM and all(key in body for body in bodies):
            # A secret is a mapping too, so only the keys of a free-form map are looked into.
            maps = [body[key] for body in bodies]
            if common := lift(maps, value.keys() - _FREE_FORM):
                shared[key] = common
            for body in (body for body in bodies if not body[key]):
                del body[key]
    return shared
