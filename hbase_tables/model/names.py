"""What HBase accepts as a name."""

import re

from hbase_tables.problems import BadValue

DEFAULT_NAMESPACE = "default"
MAX_NAME_BYTES = 200
"""Names become folder names, and snapshot names are made from them."""


def namespace_of(table: str) -> str:
    return table.partition(":")[0] if ":" in table else DEFAULT_NAMESPACE


def parse_namespace(name: str) -> str:
    if not re.fullmatch(r"\w+", name) or name == "zookeeper":
        raise BadValue(f"{name!r} is not a valid namespace", "Use letters, digits and _, and not `zookeeper`.")
    if name == "hbase":
        raise BadValue("the namespace hbase belongs to HBase itself", "Choose another namespace.")
    return _short_enough(name)


def parse_table_name(text: str) -> str:
    """The name as HBase reports it."""
    namespace, colon, table = text.rpartition(":")
    if colon:
        parse_namespace(namespace)
    if not re.fullmatch(r"\w[\w.-]*", table) or table == "zookeeper":
        raise BadValue(
            f"{text!r} is not a valid table name",
            "Use letters, digits and _, with - and . allowed after the first character.",
        )
    return _short_enough(table if namespace == DEFAULT_NAMESPACE else text)


def parse_family_name(name: str) -> str:
    if not re.fullmatch(r"(?!\.)[^\x00-\x1f\x7f:/\\]+", name) or name == "recovered.edits":
        raise BadValue(
            f"{name!r} is not a valid family name",
            "It cannot be empty, start with a dot, or contain : / \\ or a control character.",
        )
    if len(name.encode()) > 127:
        raise BadValue("a family name can have at most 127 bytes", "Shorten it: every cell stores it.")
    return str(name)


def _short_enough(name: str) -> str:
    if len(name.encode()) > MAX_NAME_BYTES:
        raise BadValue(f"a name can have at most {MAX_NAME_BYTES} bytes", "Shorten it.")
    return str(name)
