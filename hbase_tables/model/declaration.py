"""What every managed object has, whatever its kind."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import ClassVar, NamedTuple

from hbase_tables.model.source import Source

Path = tuple[str, ...]
"""Keys that lead from a declaration to one of its parts, such as ("families", "cf1", "ttl")."""


class Kind(StrEnum):
    NAMESPACE = "namespace"
    TABLE = "table"
    PHOENIX = "phoenix"
    SITE = "site"


class Key(NamedTuple):
    kind: Kind
    name: str


@dataclass(frozen=True, kw_only=True)
class Declaration:
    kind: ClassVar[Kind]

    name: str
    description: str = ""
    dropped: bool = False
    approvals: tuple[str, ...] = ()
    """The `approve` lines for this cluster."""
    silenced: frozenset[str] = frozenset()
    """Lint rules that do not apply here."""
    source: Source = field(default=Source(), compare=False, repr=False)

    @property
    def key(self) -> Key:
        return Key(self.kind, self.name)
