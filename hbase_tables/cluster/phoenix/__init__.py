"""Reads Phoenix's catalog and runs its statements."""

from hbase_tables.cluster.phoenix.reader import read_all, read_catalog
from hbase_tables.cluster.phoenix.statements import run_sql, turn_of

__all__ = ["read_all", "read_catalog", "run_sql", "turn_of"]
