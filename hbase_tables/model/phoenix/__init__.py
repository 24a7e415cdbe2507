"""Phoenix objects, as a spec wants them and as SYSTEM.CATALOG has them."""

from hbase_tables.model.phoenix.catalog import Catalog
from hbase_tables.model.phoenix.spec import PhoenixSpec

__all__ = ["Catalog", "PhoenixSpec"]
