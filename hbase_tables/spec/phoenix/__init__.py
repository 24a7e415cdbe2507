"""The `phoenix` section."""

from hbase_tables.spec.phoenix.entries import build
from hbase_tables.spec.phoenix.fields import DEFAULTS, SHAPE

__all__ = ["DEFAULTS", "SHAPE", "build"]
