"""The keys of an entry, and which kind of object takes which."""

from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, TABLE_ATTRIBUTES
from hbase_tables.model.phoenix.options import OF_VIEWS, OPTIONS, SYNCED
from hbase_tables.spec import shapes, splits, tables
from hbase_tables.spec.shapes import flag, named, record, scalar, scalars

_OPTIONS = shapes.attributes(OPTIONS)
_FAMILY = shapes.attributes({key: row for key, row in FAMILY_ATTRIBUTES.items() if key not in SYNCED})
_TABLE = {
    **{row.name: tables.DEFAULTS["properties"][row.name] for row in TABLE_ATTRIBUTES.values()},
    "configuration": named(scalar(), "Free-form keys of the HBase table."),
}
_ANY_INDEX = {
    **shapes.DESCRIPTION,
    "key": scalars("Columns or expressions, as in  price DESC, UPPER(name)."),
    "include": scalars("Columns that the index also holds."),
    "local": flag("Keep it in the table's own regions."),
    "async": flag("Create it empty, for IndexTool to build."),
}
_GLOBAL_INDEX = {
    "salt_buckets": scalar("By default, the table's. 0 for none."),
    **_FAMILY,
    **{name: shape for name, shape in _TABLE.items() if name != "priority"},
}
_SEQUENCE = {
    "start": scalar("The first value."),
    "increment": scalar("Default: 1."),
    "cache": scalar("How many values a client takes at a time. Default: 100."),
    "minvalue": scalar("The lowest value."),
    "maxvalue": scalar("The highest value."),
    "cycle": flag("Start again after the last value."),
}
_ANY_RELATION = {
    "columns": scalars("One to a line, as in  m.amount DECIMAL(10,2) DEFAULT 0."),
    "primary_key": scalars("Its columns, as in  id, created DESC."),
    "indexes": named(record({**_ANY_INDEX, **_GLOBAL_INDEX}), "Secondary indexes."),
    "ignore": scalars("Parts that are left as they are on the cluster, such as ttl."),
}
_STORAGE = {
    "split": splits.SHAPE,
    **shapes.attributes(FAMILY_ATTRIBUTES),
    "families": named(record(_FAMILY), "What differs in one column family."),
    **_TABLE,
}
_KINDS = {
    "view_of": scalar("Makes this a view of a Phoenix table or view, or of the HBase table of its own name."),
    "where": scalar("Which of its parent's rows a view has."),
    "sequence": record(_SEQUENCE, "Makes this a sequence."),
}
_ANY = {**shapes.DESCRIPTION, **shapes.SILENCE}

DEFAULTS = record({**_ANY, **_ANY_RELATION, **_OPTIONS, **_STORAGE})
SHAPE = shapes.declaration({**DEFAULTS["properties"], **_KINDS, **shapes.DROPPED}, shapes.APPROVE)

_EVERY = {*_ANY, *shapes.DROPPED, *shapes.APPROVE}
_VIEW = {*_EVERY, *_ANY_RELATION, "view_of", *map(str.lower, OF_VIEWS)}
FIELDS = {
    "table": {*_EVERY, *DEFAULTS["properties"]},
    "view of a Phoenix table": {*_VIEW, "where"},
    "view of an HBase table": _VIEW,
    "sequence": {*_EVERY, "sequence"},
}
ANY_INDEX = set(_ANY_INDEX)
