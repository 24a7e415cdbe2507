"""HBase and Phoenix schemas as code."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Schema"]

if TYPE_CHECKING:
    from hbase_tables.resources.schema import Schema


def __getattr__(name: str) -> object:
    # Importing Pulumi takes longer than a whole offline command.
    if name == "Schema":
        from hbase_tables.resources.schema import Schema

        return Schema
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
