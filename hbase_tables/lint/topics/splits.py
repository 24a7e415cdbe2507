"""Whether a table's regions suit its key, its size and the cluster."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from hbase_tables.keys.escape import show_key
from hbase_tables.keys.row_key import Part, RowKey
from hbase_tables.keys.shares import KeySpace, Share
from hbase_tables.keys.split import Split
from hbase_tables.lint.rule import Rule
from hbase_tables.model.attributes import DEFAULT_MAX_FILESIZE
from hbase_tables.model.declaration import Declaration
from hbase_tables.model.site import server_properties
from hbase_tables.model.split_policy import effective_policy
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.model.typed import typed
from hbase_tables.model.values import Size
from hbase_tables.plan.online_splits import normalizer_merges
from hbase_tables.problems import Problem, Severity

ALGORITHM = Rule(
    "split/algorithm",
    Severity.WARNING,
    "The algorithm cuts another kind of key than `row_key` starts with, so a few regions take most of the rows.",
)
UNREACHABLE = Rule(
    "split/unreachable",
    Severity.WARNING,
    "No key that fits `row_key` can fall into some of the regions. They stay empty while the others take their load.",
)
MISSING = Rule(
    "split/missing",
    Severity.WARNING,
    "A table with no `split` is built for load: its key starts with a hash, or `max_filesize` is above 10GiB. "
    "It starts as one region, on one server. `split: {regions: 1}` says that this is meant.",
)
REGION_SIZE = Rule(
    "split/region-size",
    Severity.WARNING,
    "`max_filesize` is below 1GiB or above 50GiB, far from the 8 to 10GiB that suits most tables. Small regions "
    "multiply until servers run out of memstore. Large ones compact slowly and balance badly.",
)
TOO_MANY = Rule(
    "split/too-many",
    Severity.WARNING,
    "The tables start with over 200 regions for each of `region_servers`, replicas included. They share the "
    "memstore, so each flushes small files. It is reported on the table with the most.",
)
NORMALIZER = Rule(
    "split/normalizer",
    Severity.WARNING,
    "The normalizer is on for a pre-split table. It merges small regions, and so undoes the split.",
)
RULES = (ALGORITHM, UNREACHABLE, MISSING, REGION_SIZE, TOO_MANY, NORMALIZER)

_GIB = 1024**3
_REGIONS_PER_SERVER = 200
_SKEWED = 1.25
"""Times a region's even share."""


def check(wanted: Wanted) -> Iterator[Problem]:
    site, servers = server_properties(wanted.sites), wanted.cluster.region_servers
    for spec in wanted.tables.values():
        if not spec.dropped and not spec.ignores("split"):
            if spec.row_key:
                yield from list(_algorithm(spec, spec.row_key)) or _unreachable(spec, spec.row_key)
            if servers != 1:
                yield from _missing(spec)
            yield from _normalizer(spec, site)
        yield from _region_size(spec, site)
    if servers:
        yield from _too_many(wanted, servers)


@lru_cache(maxsize=4096)
def _shares(keys: KeySpace, split: Split) -> list[Share]:
    return keys.shares(split.points())


def _algorithm(spec: TableSpec, key: RowKey) -> Iterator[Problem]:
    even, lead = spec.split.even, key.parts[0]
    if not even or even.algorithm is key.algorithm or not isinstance(lead, Part):
        return
    name, at = even.algorithm.name, ("split", "algorithm")
    if key.algorithm or key.salt_buckets:
        shares = _shares(KeySpace.of(key), spec.split)
        if (most := max(share.least for share in shares)) * len(shares) > _SKEWED:
            consequence = (
                f"{name} does not suit a key that starts with {lead.kind}: "
                f"one of {len(shares)} regions gets {most:.0%} of the rows"
            )
            fix = f"algorithm: {key.algorithm.name}" if key.algorithm else f"split: {{salt_buckets: {lead.size}}}"
            yield from ALGORITHM.found(spec, at, consequence, f"Use:  {fix}")
    elif not (even.first or even.last):
        consequence = f"{name} is for evenly spread keys, and {lead.name} is {lead.kind}, so regions may stay empty"
        remedy = "Start the key with a hash, or list `keys`: `hbase-tables regions --sample` finds them."
        yield from ALGORITHM.found(spec, at, consequence, remedy)


def _unreachable(spec: TableSpec, key: RowKey) -> Iterator[Problem]:
    shares = _shares(KeySpace.of(key), spec.split) if spec.split.even or spec.split.keys else []
    if empty := [index for index, share in enumerate(shares) if not share.most]:
        points = spec.split.points()
        first = f"from '{show_key(points[empty[0] - 1])}'" if empty[0] else f"before '{show_key(points[0])}'"
        consequence = f"no key can reach {len(empty)} of the {len(shares)} regions, such as the one {first}"
        remedy = "Choose points that start as the keys do. `hbase-tables regions` shows each region's share."
        yield from UNREACHABLE.found(spec, ("split",), consequence, remedy)


def _missing(spec: TableSpec) -> Iterator[Problem]:
    if spec.split.regions > 1 or typed(spec, "split") is not None:
        return
    consequence = "but the table starts as one region, on one server"
    if spec.row_key and spec.row_key.algorithm:
        remedy = "Add about one region for each server:  split: {regions: 16}"
        yield from MISSING.found(spec, ("row_key",), f"the key spreads the load, {consequence}", remedy)
    elif int(spec.table.attributes.get("MAX_FILESIZE", 0)) > DEFAULT_MAX_FILESIZE:
        remedy = "Add a `split`. `hbase-tables regions --sample` finds its keys."
        yield from MISSING.found(spec, ("max_filesize",), f"max_filesize is for much data, {consequence}", remedy)


def _region_size(spec: TableSpec, site: Mapping[str, str]) -> Iterator[Problem]:
    size = int(spec.table.attributes.get("MAX_FILESIZE", DEFAULT_MAX_FILESIZE))
    # Below 2MiB the master's own limit speaks.
    if (2 * 1024**2 <= size < _GIB or size > 50 * _GIB) and not effective_policy(spec.table, site).never:
        shown = Size().show(str(size))
        consequence = (
            f"regions of {shown} make {1024 * _GIB // size:,} of each TiB, and every one needs a memstore"
            if size < _GIB
            else f"regions of {shown} take hours to compact, and cannot be balanced finely"
        )
        yield from REGION_SIZE.found(spec, ("max_filesize",), consequence, "Aim for 8 to 10GiB.")


def _normalizer(spec: TableSpec, site: Mapping[str, str]) -> Iterator[Problem]:
    attributes = spec.table.attributes
    steered = "NORMALIZER_TARGET_REGION_COUNT" in attributes
    # With `enforce`, the plan itself refuses. The normalizer merges nothing below three regions.
    if normalizer_merges(attributes, site) and not steered and not spec.split.enforce and spec.split.regions >= 3:
        at = ("normalization_enabled",) if "NORMALIZATION_ENABLED" in attributes else ("split",)
        consequence = f"the normalizer merges small regions, and so undoes the split into {spec.split.regions}"
        yield from NORMALIZER.found(spec, at, consequence, "Add:  merge_enabled: false")


def _too_many(wanted: Wanted, servers: int) -> Iterator[Problem]:
    sized: list[tuple[Declaration, int, Mapping[str, str]]] = [
        *((it, it.split.regions, it.table.attributes) for it in wanted.tables.values() if not it.dropped),
        *(
            (it, it.table.salt_buckets or it.split.regions, it.storage.attributes)
            for it in wanted.phoenix.values()
            if it.table
        ),
    ]
    counts = [regions * int(attributes.get("REGION_REPLICATION", 1)) for _, regions, attributes in sized]
    if sum(counts) > _REGIONS_PER_SERVER * servers:
        consequence = (
            f"the tables start with {sum(counts):,} regions, which is {sum(counts) // servers:,} for each of "
            f"{servers} region servers, and this one has {max(counts):,}"
        )
        remedy = f"Stay under {_REGIONS_PER_SERVER} for each server. A small cluster can have fewer in `overrides`."
        yield from TOO_MANY.found(sized[counts.index(max(counts))][0], ("split",), consequence, remedy)
