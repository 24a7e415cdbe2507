"""One entry of the `phoenix` section."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar

from hbase_tables.keys.algorithms import salt_points
from hbase_tables.keys.phoenix_rows import padded, row_key
from hbase_tables.keys.split import Split
from hbase_tables.model.declaration import Declaration, Kind, Path
from hbase_tables.model.phoenix.names import Name
from hbase_tables.model.phoenix.objects import Relation, Sequence
from hbase_tables.model.phoenix.storage import Storage
from hbase_tables.model.table import TableSpec


@dataclass(frozen=True, kw_only=True)
class PhoenixSpec(Declaration):
    """A table, a view or a sequence. One that is `dropped` may be none of them."""

    kind: ClassVar[Kind] = Kind.PHOENIX

    sql_name: Name
    relation: Relation | None = None
    sequence: Sequence | None = None
    storage: Storage = field(default_factory=Storage)
    index_storage: Mapping[str, Storage] = field(default_factory=dict)
    """Each global index's own options."""
    split: Split = field(default_factory=Split)
    """The points of SPLIT ON, before Phoenix pads them."""
    ignored: tuple[Path, ...] = ()
    dropped_views: tuple[str, ...] = ()
    """Its views whose entries say `dropped: true`. They go before it changes."""

    @property
    def table(self) -> Relation | None:
        """The relation, if it is a table that is to exist."""
        return self.relation if self.relation and not (self.relation.is_view or self.dropped) else None

    def ignores(self, *path: str) -> bool:
        return bool(self.ignored) and TableSpec(name=self.name, ignored=self.ignored).ignores(*path)

    def row_key(self, values: list[str | None]) -> bytes:
        """The HBase key, salt included, of the table's row with these values in its key columns."""
        assert self.relation
        return row_key(self.relation.slots, values, self.relation.salt_buckets)

    def as_hbase(self, namespace_mapping: bool) -> TableSpec:
        """The HBase table that creating this table makes, with its real region boundaries."""
        assert self.relation
        slots, buckets = self.relation.slots, self.relation.salt_buckets
        points = salt_points(buckets) if buckets else self.split.points()
        boundaries = tuple(sorted({padded(point, slots, bool(buckets)) for point in points}))
        return TableSpec(
            name=self.sql_name.physical(namespace_mapping),
            table=self.storage.table(self.relation.families()),
            split=replace(self.split, even=None, keys=boundaries),
            ignored=self.ignored,
            silenced=self.silenced,
            source=self.source,
        )
