"""A table's or a view's `indexes`."""

from collections.abc import Mapping
from typing import Any

from hbase_tables.model.names import parse_table_name
from hbase_tables.model.phoenix.grammar import parse_name, read_column_name, read_index_part
from hbase_tables.model.phoenix.names import Name
from hbase_tables.model.phoenix.objects import Index, Relation
from hbase_tables.model.phoenix.options import OPTIONS
from hbase_tables.model.phoenix.storage import Storage
from hbase_tables.model.source import Text
from hbase_tables.problems import BadValue, Refusal
from hbase_tables.spec.entry import Context, Entry
from hbase_tables.spec.phoenix.fields import ANY_INDEX
from hbase_tables.spec.phoenix.options import build_storage
from hbase_tables.spec.phoenix.sql_text import read_many


def build_indexes(
    relation: Relation, bodies: Mapping[Text, Any], context: Context
) -> tuple[dict[str, Index], dict[str, Storage]]:
    indexes: dict[str, Index] = {}
    storages: dict[str, Storage] = {}
    for text, body in bodies.items():
        with context.report.at(text.at):
            index = _index(text, body, relation, context)
            if index.name.name in indexes:
                raise BadValue(f"the index {index.name} is declared twice", "Keep one of them.")
            indexes[index.name.name] = index
            storages[index.name.name] = build_storage(Entry(text, body), (), context)
    return indexes, storages


def _index(text: Text, body: dict[Any, Any], relation: Relation, context: Context) -> Index:
    schema, name = parse_name(text)
    if schema not in ("", relation.name.schema):
        raise BadValue("an index is in the schema of its table", f"Write just {name}.")
    parse_table_name(Name(relation.name.schema, name).physical(False))
    key = read_many(body.get("key", ()), read_index_part, context)
    include = read_many(body.get("include", ()), read_column_name, context)
    if key is None or include is None:
        raise Refusal(())
    if not key:
        raise BadValue(f"the index {text} has no key", "Add one:  key: a_column")
    local = context.flag(body.get("local"))
    if local and relation.is_view:
        raise BadValue("local indexes of views are not supported", "Make it global, or put it on the table.")
    for option in body if local or relation.is_view else ():
        if option not in ANY_INDEX:
            kind = "a local index" if local else "an index of a view"
            context.report.error(option.at, f"{kind} shares its HBase table, so it takes no {option}", "Delete it.")
    buckets = context.parse(body.get("salt_buckets"), OPTIONS["SALT_BUCKETS"].type.parse)
    return Index(
        Name(relation.name.schema, name),
        tuple(part for part, _ in key),
        tuple(column for column, _ in include),
        local,
        context.flag(body.get("async")),
        None if buckets is None else int(buckets),
    )
