"""An entry's Phoenix options and HBase attributes."""

from collections.abc import Collection, Mapping
from typing import Any

from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, Attribute
from hbase_tables.model.names import parse_family_name
from hbase_tables.model.phoenix.options import OPTIONS
from hbase_tables.model.phoenix.storage import PHOENIX_KEYS, Storage
from hbase_tables.problems import BadValue, did_you_mean
from hbase_tables.spec import tables
from hbase_tables.spec.entry import Context, Entry

_NOT_FREE = (*PHOENIX_KEYS, "TRANSACTIONAL", "TRANSACTION_PROVIDER", "PHOENIX_TTL", "SCHEMA_VERSION")


def build_options(body: Mapping[Any, Any], is_view: bool, context: Context) -> dict[str, str]:
    """A view keeps those at their defaults too, because it would otherwise take its parent's."""
    context.parse(body.get("default_column_family"), parse_family_name)
    values = _given(body, OPTIONS, context)
    return {key: value for key, value in values.items() if is_view or value != OPTIONS[key].default}


def build_storage(entry: Entry, families: Collection[str], context: Context) -> Storage:
    body, particular = entry.body, {}
    for text, settings in body.get("families", {}).items():
        if name := context.parse(text, lambda text: family_named(text, families)):
            particular[name] = _given(settings, FAMILY_ATTRIBUTES, context)
    for key in body.get("configuration", ()):
        if key in OPTIONS or key in FAMILY_ATTRIBUTES:
            context.report.error(key.at, f"{key} is an option", f"Move it up a level, as {key.lower()}.")
        elif key in _NOT_FREE or '"' in key:
            context.report.error(key.at, f"{key} cannot be declared as a free-form key", "Delete it.")
    attributes, settings = tables.table_attributes(entry, context)
    return Storage(_given(body, FAMILY_ATTRIBUTES, context), particular, attributes, settings)


def family_named(text: str, families: Collection[str]) -> str:
    """As HBase has it, or as SQL would read it."""
    for name in (text, text.upper(), text.strip('"')):
        if name in families:
            return str(name)
    raise BadValue(f"no column is in the family {text}", did_you_mean(text, families))


def _given(body: Mapping[Any, Any], rows: Mapping[str, Attribute], context: Context) -> dict[str, str]:
    known = ((rows[key.upper()], text) for key, text in body.items() if key.upper() in rows)
    return {row.key: value for row, text in known if (value := context.parse(text, row.type.parse)) is not None}
