"""Phoenix objects, as a spec wants them and as SYSTEM.CATALOG has them."""

from dataclasses import dataclass
from typing import ClassVar

from hbase_tables.model.declaration import Declaration, Kind


@dataclass(frozen=True, kw_only=True)
class PhoenixSpec(Declaration):
    kind: ClassVar[Kind] = Kind.PHOENIX


@dataclass(frozen=True)
class Catalog:
    def owns(self, table: str) -> bool:
        """Whether this HBase table holds a Phoenix table or index."""
        return False
