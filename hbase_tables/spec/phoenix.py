"""The `phoenix` section."""

from hbase_tables.model.phoenix import PhoenixSpec
from hbase_tables.spec import shapes
from hbase_tables.spec.entry import Context, Entry

DEFAULTS = shapes.record({})
SHAPE = shapes.declaration({**shapes.DESCRIPTION, **shapes.DROPPED}, shapes.APPROVE)


def build(entries: list[Entry], context: Context) -> list[PhoenixSpec]:
    return [PhoenixSpec(name=entry.name.upper(), **entry.common(context)) for entry in entries]
