"""What Phoenix has on a cluster, as far as it was read."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hbase_tables.model.phoenix.names import Name
from hbase_tables.model.phoenix.objects import Relation, Sequence


@dataclass(frozen=True)
class Catalog:
    relations: Mapping[Name, Relation] = field(default_factory=dict)
    sequences: Mapping[Name, Sequence] = field(default_factory=dict)
    schemas: frozenset[str] = frozenset()
    tenant_views: Mapping[Name, tuple[str, ...]] = field(default_factory=dict)
    """For each table or view, the views that tenants have made of it."""
    held: frozenset[str] = frozenset()
    """The HBase tables that hold Phoenix's tables and indexes."""
    namespace_mapping: bool | None = None
    """None where no cluster was asked."""
    bare: bool = False
    """The cluster is known to have no SYSTEM tables."""
    driver_missing: bool = False

    def owns(self, table: str) -> bool:
        """Whether this HBase table holds a Phoenix table or index."""
        return table in self.held
