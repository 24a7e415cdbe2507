"""The JSON Schema of a spec file. `schemas/` has a copy for editors."""

from functools import cache
from typing import Any

from hbase_tables.spec import clusters, namespaces, phoenix, site, tables
from hbase_tables.spec.shapes import Shape, named, record


@cache
def spec_schema() -> Shape:
    defaults = {"family": tables.FAMILY, "table": tables.DEFAULTS, "phoenix": phoenix.DEFAULTS}
    return record(
        {
            "clusters": named(clusters.SHAPE, "A stack uses the cluster of its own name."),
            "defaults": record(defaults, "The lowest layer of every table in this file."),
            "namespaces": named(namespaces.SHAPE, "Namespaces whose settings are managed."),
            "tables": named(tables.SHAPE, "HBase tables."),
            "phoenix": named(phoenix.SHAPE, "Phoenix tables, views and sequences."),
            "site": named(site.SHAPE, "hbase-site.xml files."),
        }
    )


def editor_schema() -> Shape:
    """The same, where each known key may also be in upper case, as HBase writes it."""

    def widen(shape: Any) -> Any:
        if not isinstance(shape, dict):
            return shape
        wide = {
            key: widen(value) if key in ("additionalProperties", "items") else value for key, value in shape.items()
        }
        if "properties" in shape:
            wide["properties"] = {key: widen(value) for key, value in shape["properties"].items()}
            wide["patternProperties"] = {f"^({'|'.join(shape['properties']).upper()})$": {}}
        return wide

    header = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "hbase-tables spec"}
    return header | dict(widen(spec_schema()))
