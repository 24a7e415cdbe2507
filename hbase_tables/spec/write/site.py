"""A site file's entry under `site`."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from hbase_tables.model.site_keys import SITE_KEYS, stored_value
from hbase_tables.problems import BadValue
from hbase_tables.spec.write.document import Block, value_of


def site_body(properties: Mapping[str, str], final: Collection[str]) -> Block:
    body: dict[str, Any] = {"properties": Block((key, _shown(key, value)) for key, value in properties.items())}
    return Block(body | ({"final": sorted(final)} if final else {}))


def _shown(key: str, value: str) -> Any:
    """With a unit or a short class name, where that gives the very same text again."""
    with suppress(BadValue):
        if key in SITE_KEYS and stored_value(key, shown := SITE_KEYS[key].type.show(value)) == value:
            return value_of(shown)
    return value_of(value)
