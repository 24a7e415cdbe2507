"""Plans Phoenix objects."""

from hbase_tables.model.declaration import Key
from hbase_tables.model.phoenix import PhoenixSpec
from hbase_tables.model.state import Live, Wanted
from hbase_tables.plan.result import ObjectPlan


def phoenix_needs(spec: PhoenixSpec, wanted: Wanted) -> tuple[Key, ...]:
    return ()


def plan_phoenix(live: Live, wanted: Wanted) -> list[ObjectPlan]:
    return [ObjectPlan(spec) for spec in wanted.phoenix.values()]


def assume_phoenix(live: Live, wanted: Wanted) -> Live:
    """`live`, with the Phoenix objects of `wanted` in place."""
    return live
