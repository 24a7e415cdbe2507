"""A declaration as its spec has it, for when the form matters and not only the value."""

from typing import Any

from hbase_tables.model.declaration import Declaration


def typed(declaration: Declaration, *path: str) -> Any:
    """What the spec has at `path`, before it is parsed, or None."""
    node: Any = declaration.source.body
    for step in path:
        node = node.get(step) if isinstance(node, dict) else None
    return node
