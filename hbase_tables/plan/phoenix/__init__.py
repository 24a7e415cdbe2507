"""Plans Phoenix objects."""

from hbase_tables.plan.phoenix.assume import assume_phoenix
from hbase_tables.plan.phoenix.planner import phoenix_needs, plan_phoenix

__all__ = ["assume_phoenix", "phoenix_needs", "plan_phoenix"]
