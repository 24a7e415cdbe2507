"""Plans site files against what the last run remembered of them."""

from collections.abc import Mapping
from typing import Any

from hbase_tables.model.site import SiteSpec
from hbase_tables.model.state import Live, Wanted
from hbase_tables.plan.result import ObjectPlan


def plan_sites(live: Live, wanted: Wanted) -> list[ObjectPlan]:
    return [ObjectPlan(spec) for spec in wanted.sites.values()]


def site_details(spec: SiteSpec) -> Mapping[str, Any]:
    """What a successful run remembers of it."""
    return {}
