"""Site files as resources, stack outputs and attributes of Schema."""

from collections.abc import Mapping

import pulumi

from hbase_tables.model.state import Wanted
from hbase_tables.plan.result import Plan


def declare_sites(
    component: pulumi.ComponentResource, schema: str, wanted: Wanted, plan: pulumi.Output[Plan]
) -> Mapping[str, object]:
    """`plan` resolves only when nothing is refused."""
    return {}
