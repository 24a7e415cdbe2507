"""A table's regions: where they begin, how keys are expected to fall into them, and when they split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hbase_tables.keys.escape import parse_key
from hbase_tables.keys.shares import KeySpace, Share
from hbase_tables.model.declaration import Declaration
from hbase_tables.model.site import server_properties
from hbase_tables.model.split_policy import SplitPolicy, effective_policy
from hbase_tables.model.state import Wanted
from hbase_tables.model.table import TableSpec
from hbase_tables.model.typed import typed
from hbase_tables.model.values import Integer
from hbase_tables.problems import BadValue


def _one_key(values: Sequence[str]) -> bytes:
    if len(values) != 1:
        raise BadValue("an HBase row key is one value", "Put it in quotes, with other bytes written as \\x80.")
    return parse_key(values[0])


@dataclass(frozen=True)
class Layout:
    table: str
    """Its name in HBase."""
    points: Sequence[bytes] | None
    """None where only the cluster knows them."""
    keys: KeySpace | None = None
    basis: str = ""
    """What `keys` rests on."""
    policy: SplitPolicy | None = None
    encode: Callable[[Sequence[str]], bytes] = _one_key
    """The row key for what a user typed."""

    def shares(self) -> list[Share] | None:
        """None if nothing is known of them."""
        shares = self.keys.shares(self.points) if self.keys and self.points else []
        return shares if any(share != (0, 1) for share in shares) else None


def layout_of(declaration: Declaration, wanted: Wanted) -> Layout | None:
    """None for what has no regions."""
    if isinstance(declaration, TableSpec) and not declaration.dropped:
        policy = effective_policy(declaration.table, server_properties(wanted.sites), wanted.cluster.hbase)
        points = None if declaration.split.custom else declaration.split.points()
        return Layout(declaration.name, points, *_key_space(declaration), policy)
    return None


def salt_of(spec: TableSpec) -> int | None:
    """The buckets of the salt that the application adds: 0 for none, and None if the spec does not say."""
    if spec.row_key and spec.row_key.salt_buckets:
        return spec.row_key.salt_buckets
    if buckets := typed(spec, "split", "salt_buckets"):
        return Integer().number(buckets)
    return 0 if spec.row_key else None


def _key_space(spec: TableSpec) -> tuple[KeySpace | None, str]:
    if spec.row_key:
        return KeySpace.of(spec.row_key), f"keys like {spec.row_key.pattern}"
    if buckets := salt_of(spec):
        return KeySpace.salted(buckets), f"keys that start with one of {buckets} salt bytes"
    if even := spec.split.even:
        return KeySpace.assumed_by(even), f"keys spread as {even.algorithm.name} assumes (`row_key` would check that)"
    return None, ""
