"""A table's entry under `tables`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from hbase_tables.model import attributes as rows
from hbase_tables.model import secrets
from hbase_tables.model.attributes import FAMILY_ATTRIBUTES, RESERVED, TABLE_ATTRIBUTES, Attribute
from hbase_tables.model.names import parse_family_name, parse_table_name
from hbase_tables.model.table import USER_PRIORITY, Coprocessor, Family, TableSpec
from hbase_tables.model.values import INT_MAX, TEXT, ClassName, Integer, ValueType
from hbase_tables.problems import BadValue
from hbase_tables.spec.write.document import Block, is_text, value_of
from hbase_tables.spec.write.splits import SideFile, split_body

_LONGEST_KEY = 200
"""YAML ends a key at 1,024 characters, and escapes take room."""


def table_body(spec: TableSpec, side_file: SideFile, family_descriptions: Mapping[str, str]) -> Block:
    """What a spec cannot hold is listed under `ignore`. Raises BadValue if that is a name."""
    table, writer = spec.table, _Writer()
    parse_table_name(spec.name)
    if not table.families or not all(map(is_text, table.families)):
        raise BadValue("the name of one of its families is not text" if table.families else "it has no family")
    families = Block(
        (parse_family_name(name), writer.family(name, family, family_descriptions.get(name, "")))
        for name, family in table.families.items()
    )
    settings = dict(table.settings)
    attributes: dict[str, Any] = writer.attributes("", table.attributes, TABLE_ATTRIBUTES)
    if policy := _policy(attributes.get("split_policy"), settings):
        attributes["split_policy"] = policy
    free = writer.free_form("", settings, TABLE_ATTRIBUTES)
    body = {
        "description": spec.description,
        "families": families,
        "split": split_body(spec.split, side_file),
        **attributes,
        "coprocessors": [body for it in table.coprocessors.values() if (body := writer.coprocessor(it))],
        # HBase keeps both in one map. Names with dots are settings, by custom.
        "configuration": {key: value for key, value in free.items() if "." in key},
        "metadata": {key: value for key, value in free.items() if "." not in key},
        "ignore": list(dict.fromkeys(writer.ignored)),
    }
    return Block((key, value) for key, value in body.items() if value)


def can_declare(key: str, value: str) -> bool:
    """Whether a free-form map of a spec can hold this pair."""
    secret = secrets.MARK.fullmatch(value)
    return _is_key(key) and bool(secret[1] if secret else value.strip() and is_text(value))


def _is_key(key: str) -> bool:
    return bool(key.strip()) and key.isprintable() and len(key) <= _LONGEST_KEY


def _reads_back(kind: ValueType, stored: str) -> bool:
    try:
        return is_text(stored) and kind.parse(kind.show(stored)) == stored
    except BadValue:
        return False


@dataclass
class _Writer:
    ignored: list[str] = field(default_factory=list)

    def family(self, name: str, family: Family, description: str) -> dict[str, Any]:
        prefix = f"{name}."
        in_force = {key: value for key, value in family.configuration.items() if key not in family.metadata}
        body = {
            "description": description,
            **self.attributes(prefix, family.attributes, FAMILY_ATTRIBUTES),
            "configuration": self.free_form(prefix, in_force, FAMILY_ATTRIBUTES),
            "metadata": self.free_form(prefix, family.metadata, FAMILY_ATTRIBUTES),
        }
        return {key: value for key, value in body.items() if value}

    def attributes(self, prefix: str, values: Mapping[str, str], known: Mapping[str, Attribute]) -> dict[str, str]:
        body = {}
        for row in (row for key, row in known.items() if key in values):
            if _reads_back(row.type, values[row.key]):
                body[row.name] = row.type.show(values[row.key])
            else:
                self.ignored.append(prefix + row.name)
        return body

    def free_form(self, prefix: str, values: Mapping[str, str], known: Mapping[str, Attribute]) -> dict[str, Any]:
        body = {}
        for key, value in values.items():
            if can_declare(key, value) and key not in known and not RESERVED.fullmatch(key):
                body[key] = value_of(value)
            else:
                nameable = _is_key(key) and key == key.strip()
                self.ignored.append(f"{prefix}configuration" + (f".{key}" if nameable else ""))
        return body

    def coprocessor(self, coprocessor: Coprocessor) -> dict[str, Any]:
        name, properties = coprocessor.class_name, coprocessor.properties
        if not (
            _reads_back(ClassName(), name)
            and is_text(coprocessor.jar)
            and coprocessor.priority <= INT_MAX
            and all(can_declare(key, value) for key, value in properties.items())
            and not {"\r", "\n"}.intersection(coprocessor.stored)
        ):
            self.ignored.append(f"coprocessors.{name}" if _is_key(name) else "coprocessors")
            return {}
        body = {
            "class": name,
            "jar": coprocessor.jar,
            "priority": "" if coprocessor.priority == USER_PRIORITY else str(coprocessor.priority),
            "properties": {key: value_of(value) for key, value in properties.items()},
        }
        return {key: value for key, value in body.items() if value}


def _policy(name: str | None, settings: dict[str, str]) -> dict[str, str] | None:
    """`split_policy` with its parameter, whose keys are then taken out of `settings`."""
    kind = settings.get(rows.RESTRICTION_TYPE)
    if name == "KeyPrefixRegionSplitPolicy":
        parameter, keys = "prefix_length", [rows.PREFIX_LENGTH]
    elif name == "DelimitedKeyPrefixRegionSplitPolicy":
        parameter, keys = "delimiter", [rows.DELIMITER]
    elif kind == "KeyPrefix":
        parameter, keys = "prefix_length", [rows.RESTRICTION_PREFIX_LENGTH, rows.RESTRICTION_TYPE]
    elif kind == "DelimitedKeyPrefix":
        parameter, keys = "delimiter", [rows.RESTRICTION_DELIMITER, rows.RESTRICTION_TYPE]
    else:
        return None
    value = settings.get(keys[0], "")
    if not _reads_back(Integer(1, 32767) if parameter == "prefix_length" else TEXT, value):
        return None
    for key in keys:
        del settings[key]
    return ({"name": name} if name else {}) | {parameter: value}
