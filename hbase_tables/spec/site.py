"""The `site` section."""

from hbase_tables.model.site import SiteSpec
from hbase_tables.spec import shapes
from hbase_tables.spec.entry import Context, Entry

SHAPE = shapes.declaration({**shapes.DESCRIPTION, "properties": shapes.free_form("The file's properties.")})


def build(entries: list[Entry], context: Context) -> list[SiteSpec]:
    return [
        SiteSpec(
            name=str(entry.name),
            properties=context.free_form(entry.body.get("properties")),
            **entry.common(context),
        )
        for entry in entries
    ]
