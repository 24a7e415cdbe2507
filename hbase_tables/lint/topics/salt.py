"""Salt, whether the application adds it or Phoenix does."""

from collections.abc import Iterator

from hbase_tables.lint.rule import Rule
from hbase_tables.lint.stored import spelling
from hbase_tables.model.declaration import Declaration, Path
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.plan.layout import salt_of
from hbase_tables.problems import Problem, Severity

BUCKETS = Rule(
    "salt/buckets",
    Severity.WARNING,
    "The salt buckets are under half of `region_servers`, so most servers take no writes. Or they are over 16 and "
    "over four times as many, and every range scan has to read each bucket.",
)
CHANGED = Rule(
    "salt/changed",
    Severity.ERROR,
    "The salt that the application adds has changed. Readers compute another first byte, and miss the old rows. "
    "Only `plan --base` sees this, because HBase does not store it.",
)
RULES = (BUCKETS, CHANGED)

_MOST_BUCKETS = 256


def check(wanted: Wanted) -> Iterator[Problem]:
    if servers := wanted.cluster.region_servers:
        for spec in wanted.tables.values():
            if not spec.dropped:
                yield from _buckets(spec, _path(spec), salt_of(spec) or 0, servers)
        for phoenix in wanted.phoenix.values():
            if table := phoenix.table:
                yield from _buckets(phoenix, ("salt_buckets",), table.salt_buckets, servers)
                for name, index in table.indexes.items():
                    path = ("indexes", spelling(phoenix, "indexes", name), "salt_buckets")
                    yield from _buckets(phoenix, path, index.salt_buckets or 0, servers)


def check_change(before: Wanted, wanted: Wanted) -> Iterator[Problem]:
    for name, spec in wanted.tables.items():
        if (was := before.tables.get(name)) and not spec.dropped and not was.dropped:
            old, new = salt_of(was), salt_of(spec)
            if old is not None and new is not None and old != new:
                consequence = f"the salt of {name} goes from {old} to {new} buckets, so readers would miss its old rows"
                remedy = (
                    "Copy the rows to a new table with the new salt. "
                    f"If the table is empty, or this only corrects the spec, add:  silence: [{CHANGED.name}]"
                )
                yield from CHANGED.found(spec, _path(spec), consequence, remedy)


def _path(spec: TableSpec) -> Path:
    return ("row_key",) if spec.row_key else ("split", "salt_buckets")


def _buckets(spec: Declaration, path: Path, buckets: int, servers: int) -> Iterator[Problem]:
    best = min(servers, _MOST_BUCKETS)
    remedy = f"For a new table, use about {best}. One that has rows must keep its salt:  silence: [{BUCKETS.name}]"
    if 0 < 2 * buckets < best:
        consequence = f"{buckets} salt buckets spread new rows over at most {buckets} of {servers} region servers"
        yield from BUCKETS.found(spec, path, consequence, remedy)
    elif buckets > max(4 * servers, 16):
        consequence = f"every range scan has to read {buckets} salt buckets, and there are {servers} region servers"
        yield from BUCKETS.found(spec, path, consequence, remedy)
