"""The names of Phoenix objects and columns, and of the HBase tables behind them."""

import re
from typing import NamedTuple


def spelled(identifier: str) -> str:
    """As a spec has it: in quotes only where it needs them."""
    return identifier if re.fullmatch(r"[A-Z][A-Z0-9_]*", identifier) else f'"{identifier}"'


class Name(NamedTuple):
    schema: str
    """Empty for none."""
    name: str

    def __str__(self) -> str:
        return ".".join(spelled(part) for part in self if part)

    def physical(self, namespace_mapping: bool) -> str:
        return (":" if namespace_mapping else ".").join(part for part in self if part)

    @classmethod
    def of_physical(cls, table: str) -> "Name":
        """The name under which Phoenix knows an HBase table."""
        schema, separator, name = table.partition(":" if ":" in table else ".")
        return cls(schema, name) if separator else cls("", table)


class ColumnName(NamedTuple):
    family: str
    """Empty for a key column, and where a reference leaves it out."""
    name: str

    def __str__(self) -> str:
        return ".".join(spelled(part) for part in self if part)


def view_index_table(table: str) -> str:
    """The HBase table that holds the indexes of all the views over this one."""
    namespace, colon, name = table.rpartition(":")
    return f"{namespace}{colon}_IDX_{name}"
