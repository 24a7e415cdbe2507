"""A table's regions as plain data. `regions --format json` prints it, and `chart` draws it."""

from bisect import bisect_right
from collections.abc import Sequence

from hbase_tables.keys.escape import show_key
from hbase_tables.keys.sample import Sample
from hbase_tables.model.load import RegionLoad
from hbase_tables.model.split_policy import SplitPolicy
from hbase_tables.plan.layout import Layout
from hbase_tables.render.view import FORMAT, View

_MIB = 1024**2


def regions_view(layout: Layout, loads: Sequence[RegionLoad] = ()) -> View:
    edges = [b"", *(layout.points or ()), b""]
    shares = layout.shares()
    regions: list[View] = [
        {
            "number": number,
            "start": show_key(edges[number - 1]),
            "end": show_key(edges[number]),
            "share": shares and shares[number - 1].value,
            "share_at_most": shares and shares[number - 1].most,
        }
        for number in range(1, len(edges))
    ]
    servers: dict[str | None, View] = {}
    for region, load in zip(regions, loads, strict=False):
        figures = {"bytes": load.mebibytes * _MIB, "reads": load.reads, "writes": load.writes}
        region |= {"server": load.server, **figures}
        totals = servers.setdefault(load.server, {"server": load.server})
        for name, value in {"regions": 1, **figures}.items():
            totals[name] = totals.get(name, 0) + value
    return {
        "format": FORMAT,
        "table": layout.table,
        "basis": layout.basis if shares else None,
        "split_policy": layout.policy and _policy(layout.policy),
        "regions": regions,
        "servers": sorted(servers.values(), key=lambda it: it["server"] or "") if loads else None,
        "key": None,
        "sample": None,
    }


def with_key(view: View, layout: Layout, key: bytes) -> View:
    return view | {"key": {"bytes": show_key(key), "region": bisect_right(layout.points or (), key) + 1}}


def with_sample(view: View, layout: Layout, sample: Sample, regions: int) -> View:
    """Proposes points for this many regions, where a spec can choose them."""
    total = sum(sample.counts)
    points = [layout.as_point(point) for point in sample.balanced(regions)] if layout.as_point else []
    return view | {
        "regions": [it | {"sampled": count} for it, count in zip(view["regions"], sample.counts, strict=True)],
        "sample": {
            "count": total,
            "fullest": max(sample.counts) / total,
            "empty": sample.counts.count(0),
            "regions_asked": regions if layout.as_point else None,
            # Two braces would open a template in the spec that these are pasted into.
            "balanced": [show_key(point).replace("{{", "\\x7B\\x7B") for point in points],
            "balanced_fullest": max(sample.shares(points)) if points else None,
        },
    }


def _policy(policy: SplitPolicy) -> View:
    return {
        "name": policy.name.value,
        "origin": str(policy.name.origin),
        "summary": policy.summary,
        "sizes": list(policy.sizes),
        "max_filesize_origin": str(policy.max_filesize.origin),
        "jitter": policy.jitter.value,
        "whole_region": policy.whole_region.value,
    }
